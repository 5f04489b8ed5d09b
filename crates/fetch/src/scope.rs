//! Tells the internet's addresses from those of a machine or its network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// What kind of address this is, unless it is a public one.
pub(crate) fn non_public(address: IpAddr) -> Option<&'static str> {
    match address.to_canonical() {
        IpAddr::V4(address) => of_v4(address),
        IpAddr::V6(address) => of_v6(address),
    }
}

fn of_v4(address: Ipv4Addr) -> Option<&'static str> {
    match address.octets() {
        [127, ..] => Some("loopback"),
        [169, 254, ..] => Some("link-local"),
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Some("private"),
        // Azure's host agent has an address that looks public.
        [168, 63, 129, 16] => Some("private"),
        [0, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..] => Some("reserved"),
        // Tests need a public address at which nothing is.
        #[cfg(test)]
        [203, 0, 113, 7] => None,
        // For documentation and 6to4 relays, and so free for a private network to use.
        [192, 0, 2, _] | [198, 51, 100, _] | [203, 0, 113, _] | [192, 88, 99, _] => {
            Some("reserved")
        }
        _ => None,
    }
}

fn of_v6(address: Ipv6Addr) -> Option<&'static str> {
    let embedded = |high: u16, low: u16| of_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        _ if address.is_loopback() => Some("loopback"),
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        [0xfe80..=0xfebf, ..] => Some("link-local"),
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Some("private"),
        // Teredo, and the other protocol assignments.
        [0x2001, 0..=0x1ff, ..] => Some("reserved"),
        // For documentation.
        [0x2001, 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Some("reserved"),
        [0x2000..=0x3fff, ..] => None,
        _ => Some("reserved"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_range_is_told_from_its_neighbours() {
        let kinds = [
            (Some("loopback"), "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 2002:7f00:1::"),
            (Some("link-local"), "169.254.0.1 fe80::1 febf::1 64:ff9b::a9fe:1"),
            (Some("private"), "10.0.0.1 172.16.0.1 172.31.255.255 192.168.0.1 100.64.0.1 fd00::1"),
            (Some("reserved"), "0.0.0.0 :: ::7f00:1 224.0.0.1 255.255.255.255 ff02::1 2001::1"),
            (Some("reserved"), "192.0.2.1 198.51.100.1 203.0.113.8 192.88.99.1 2002:c000:201::"),
            (
                Some("reserved"),
                "2001:db8::1 3fff:fff::1 64:ff9b:1::1 100::1 5f00::1 ::ffff:0:a00:1",
            ),
            (None, "203.0.113.7 172.15.0.1 172.32.0.1 100.128.0.1 2001:db9::1 64:ff9b::cb00:7107"),
        ];
        for (kind, addresses) in kinds {
            for address in addresses.split(' ') {
                assert_eq!(non_public(address.parse().unwrap()), kind, "{address}");
            }
        }
    }
}
