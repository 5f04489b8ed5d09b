//! Finds the lock file that emitted projects start from, so that they build with tested versions.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |variable| env::var_os(variable).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    // A packaged crate has a lock file of its own. In a checkout it is the workspace's.
    let own = folder("CARGO_MANIFEST_DIR")?;
    let mut locks = own.ancestors().map(|folder| folder.join("Cargo.lock"));
    let lock = locks.find(|lock| lock.exists()).ok_or(io::ErrorKind::NotFound)?;
    println!("cargo::rerun-if-changed={}", lock.display());
    fs::copy(lock, folder("OUT_DIR")?.join("Cargo.lock")).map(drop)
}
