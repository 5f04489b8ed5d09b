//! Has the linker put the code of a server's start in one place.
//!
//! Linux maps a program in runs of 64 KB or more. Left scattered, the 3 MB that a start runs would
//! bring in 17, which is most of a small server's memory. `scripts/order-code` writes the order.

use std::env::var;
use std::io::{Error, Result, Write, stdout};

fn main() -> Result<()> {
    let is = |name, wanted| var(name).is_ok_and(|value| value == wanted);
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    // Some other linkers cannot read such a script.
    let has_own_linker =
        var("RUSTC_LINKER").is_ok() || flags.contains("linker") || flags.contains("fuse-ld");
    let mut cargo = stdout();
    if is("PROFILE", "release") && is("TARGET", "x86_64-unknown-linux-gnu") && !has_own_linker {
        let folder = var("CARGO_MANIFEST_DIR").map_err(Error::other)?;
        writeln!(cargo, "cargo::rustc-link-arg-bins=-T{folder}/start.ld")?;
    }
    writeln!(cargo, "cargo::rerun-if-changed=start.ld")
}
