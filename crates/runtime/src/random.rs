use std::io;

/// `bytes` bytes in hex that nobody can guess.
pub fn secret_id(bytes: usize) -> io::Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(random))
}

/// Bytes that need only never repeat, and so can be made even where the system has no randomness.
pub(crate) fn unique_bytes() -> [u8; 16] {
    let mut bytes = fastrand::u128(..).to_be_bytes();
    let _ = getrandom::fill(&mut bytes);
    bytes
}

/// A version 4 UUID.
pub(crate) fn uuid() -> String {
    let hex = hex::encode(unique_bytes());
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
