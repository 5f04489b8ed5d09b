//! Turns a model's advice on tools into proposals that code has checked. It does no I/O: the caller
//! puts each [`Question`] to a model, keeps the answers in a [`Curation`], and has them [`vet`]ted.

mod budget;
mod mentions;
mod merges;
mod question;
mod stored;
mod vet;

pub use question::{Question, Reading};
pub use stored::{Advice, Curation};
pub use vet::{Refusal, Vetted, vet};
