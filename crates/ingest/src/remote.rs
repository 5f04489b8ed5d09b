//! Resolves references to URLs against the pins, and notes what they lack.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use toolkiln_base::Diagnostic;
use toolkiln_document::Source;
use url::Url;

use crate::access::Unresolved;
use crate::address;
use crate::pins::{Pins, Wanted};

pub(crate) struct Remote<'p> {
    pins: &'p Pins,
    wanted: RefCell<BTreeSet<Wanted>>,
    /// A pinned file that is not what the lock says. It fails the whole reading.
    mismatch: OnceCell<Diagnostic>,
}

impl<'p> Remote<'p> {
    pub(crate) fn new(pins: &'p Pins) -> Self {
        Self { pins, wanted: RefCell::default(), mismatch: OnceCell::new() }
    }

    /// What references in the document called `name` are relative to.
    pub(crate) fn base<'a>(&'a self, name: &'a Url) -> &'a Url {
        self.pins.get(name).map_or(name, |pin| &pin.base)
    }

    /// The URL that `target` means in the remote document `from`, or else in a local file.
    /// None if it is a path on this machine, which it never is in a remote document.
    pub(crate) fn url(&self, from: Option<&Url>, target: &str) -> Option<Result<Url, Unresolved>> {
        let parsed = match from {
            Some(from) => self.base(from).join(target),
            None if target.starts_with("//") => Url::parse(&format!("https:{target}")),
            None => Ok(Url::parse(target).ok()?),
        };
        let refused = |cause: &str, help| Unresolved {
            code: "reference::not_allowed",
            cause: cause.to_owned(),
            help,
        };
        Some(match parsed {
            Ok(url) if address::is_web(&url) => Ok(url),
            Ok(_) if from.is_some() => Err(refused(
                "is not an http or https URL, and a fetched document cannot refer to a local file",
                None,
            )),
            Ok(_) => Err(refused(
                "is neither a path nor an http or https URL",
                Some("refer to a copy by its relative path, and pass --allow-dir"),
            )),
            Err(error) => Err(Unresolved::dangling(format!("is not a URL: {error}"))),
        })
    }

    /// The name under which `url` is pinned.
    pub(crate) fn locate(&self, url: &Url) -> Result<Url, Unresolved> {
        let name = address::name(url);
        if self.pins.get(&name).is_some() {
            return Ok(name);
        }
        Err(match self.pins.failure(&name) {
            Some(cause) => Unresolved {
                code: "reference::unfetched",
                cause: format!("could not be had: {cause}"),
                help: None,
            },
            None => Unresolved {
                code: "reference::remote",
                cause: "is remote and not pinned (see vendor-refs and --refs-lock)".to_owned(),
                help: Some(
                    "run `toolkiln vendor-refs SPEC --lock FILE --record`, then pass --refs-lock FILE",
                ),
            },
        })
    }

    pub(crate) fn want(&self, url: Url, from: Option<&Url>) {
        if self.pins.get(&url).is_none() {
            let named_by = from.map(|from| self.base(from).clone());
            self.wanted.borrow_mut().insert(Wanted { url, named_by });
        }
    }

    pub(crate) fn read(&self, name: &Url) -> Result<Source, Diagnostic> {
        let pin = self.pins.get(name).ok_or_else(|| {
            Diagnostic::error("input::unreadable", format!("`{name}` has not been fetched"))
        })?;
        let bytes = pin.bytes(name).inspect_err(|error| _ = self.mismatch.set(error.clone()))?;
        Source::decode(name.to_string(), bytes)
    }

    pub(crate) fn finish(self) -> (Vec<Wanted>, Option<Diagnostic>) {
        (self.wanted.into_inner().into_iter().collect(), self.mismatch.into_inner())
    }
}
