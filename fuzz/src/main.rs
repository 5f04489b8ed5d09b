//! One fuzzer for every target, since linking is slow. `FUZZ_TARGET` picks among them.

#![no_main]

mod checks;
mod input;
mod mutate;
mod targets;

// The codecs are private to the runtime and do no I/O. Compiling their sources here reaches them
// without a hole in its interface, and without its HTTP client and its stores.
#[allow(dead_code, unused_imports)]
#[path = "../../crates/runtime/src/arguments/mod.rs"]
mod arguments;
#[allow(dead_code)]
#[path = "../../crates/runtime/src/error.rs"]
mod error;
#[allow(dead_code, unused_imports)]
#[path = "../../crates/runtime/src/http/mod.rs"]
mod http;
#[allow(dead_code)]
#[path = "../../crates/runtime/src/json_text.rs"]
mod json_text;
#[allow(dead_code)]
#[path = "../../crates/runtime/src/random.rs"]
mod random;
#[allow(dead_code)]
#[path = "../../crates/runtime/src/routes.rs"]
mod routes;
#[allow(dead_code, unused_imports)]
#[path = "../../crates/runtime/src/soap/mod.rs"]
mod soap;
mod credentials {
    pub(crate) const MASK: &str = "[credential]";
}

use libfuzzer_sys::{Corpus, fuzz_crossover, fuzz_mutator, fuzz_target, fuzzer_mutate};

use crate::error::CallError;
use crate::targets::CHOSEN;

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if (CHOSEN.run)(bytes) { Corpus::Keep } else { Corpus::Reject }
});

fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let given = &bytes[..size];
    match CHOSEN.has_trees.then(|| mutate::mutated(given, given, seed)).flatten() {
        Some(new) if new.len() <= most => written(&new, bytes),
        _ => fuzzer_mutate(bytes, size, most),
    }
});

fuzz_crossover!(|own: &[u8], other: &[u8], out: &mut [u8], seed: u32| {
    let new = CHOSEN.has_trees.then(|| mutate::mutated(own, other, seed)).flatten();
    written(&new.unwrap_or_else(|| mutate::spliced(own, other, seed)), out)
});

fn written(new: &[u8], out: &mut [u8]) -> usize {
    let size = new.len().min(out.len());
    out[..size].copy_from_slice(&new[..size]);
    size
}
