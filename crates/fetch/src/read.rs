//! Reads a description from a file or a URL.

use std::collections::HashSet;
use std::path::Path;

use toolkiln_base::{Diagnostic, Digest};
use toolkiln_document::Source;
use toolkiln_ingest::{Entry, Options, Pins, Wanted, address, with_pins};
use toolkiln_ir::Api;
use url::Url;

use crate::fetcher::{Failure, Fetched, Fetcher};
use crate::{Lock, Settings, Spec, store};

/// Reads `spec`, with the remote documents that the `lock` pins.
///
/// A file never causes a request. A URL is fetched, with what it refers to on its own origin.
pub fn read(
    spec: &Spec<'_>,
    lock: Option<&Path>,
    options: &Options,
    settings: &Settings,
) -> Result<Api, Diagnostic> {
    let pins = lock.map(|path| Lock::read(path).map(|lock| lock.pins(path))).transpose()?;
    let mut pins = pins.unwrap_or_default();
    let url = match spec {
        Spec::File(path) => return with_pins(Entry::File(Source::read(path)?), options, &pins).api,
        Spec::Url(url) => url,
    };
    let mut fetcher = Fetcher::new(settings);
    let base = pin_description(url, &mut fetcher, &mut pins, settings)?;
    let mut to_keep = Vec::new();
    let api = until_complete(&Entry::Url(url.clone()), options, &mut pins, |wanted, pins| {
        if ![url.origin(), base.origin()].contains(&wanted.url.origin()) {
            return Ok(());
        }
        match fetcher.reference(wanted) {
            Ok(fetched) => {
                to_keep.extend(settings.cache.is_some().then(|| fetched.bytes.clone()));
                pins.insert(&wanted.url, fetched.into());
            }
            Err(Failure::Document(error)) => {
                let help = error.help.map(|help| format!("; {help}")).unwrap_or_default();
                settings.say(&format!("warning: {}{help}", error.message));
                pins.explain(&wanted.url, error.message);
            }
            Err(Failure::Limit(error)) => return Err(error),
        }
        Ok(())
    });
    if let Some(cache) = &settings.cache {
        // Keeping the description has already warned of a cache that cannot be written.
        let _ = store::keep(cache, &to_keep);
    }
    api
}

/// Fetches the description at `url`, keeps it, pins it for this command, and says where it was.
pub(crate) fn pin_description(
    url: &Url,
    fetcher: &mut Fetcher<'_>,
    pins: &mut Pins,
    settings: &Settings,
) -> Result<Url, Diagnostic> {
    let fetched = fetcher.description(url)?;
    let Fetched { base, bytes } = &fetched;
    let keep =
        |cache| store::keep(cache, &[bytes]).map(|()| store::path(cache, &Digest::of(bytes)));
    match settings.cache.as_deref().map(keep) {
        Some(Ok(path)) => {
            settings.say(&format!("kept {} bytes as {}", bytes.len(), path.display()))
        }
        // A server in a read-only container must still start.
        Some(Err(error)) => settings.say(&format!("warning: no copy is kept: {error}")),
        None => {}
    }
    let base = base.clone();
    pins.insert(&address::public(url), fetched.into());
    Ok(base)
}

/// Reads `entry` again and again, until `supply` has had its chance at every missing document.
pub(crate) fn until_complete(
    entry: &Entry,
    options: &Options,
    pins: &mut Pins,
    mut supply: impl FnMut(&Wanted, &mut Pins) -> Result<(), Diagnostic>,
) -> Result<Api, Diagnostic> {
    let mut asked = HashSet::new();
    loop {
        let mut reading = with_pins(entry.clone(), options, pins);
        // What one origin may not name, another may.
        reading.wanted.retain(|wanted| {
            asked.insert((address::name(&wanted.url), wanted.named_by.as_ref().map(Url::origin)))
        });
        if reading.wanted.is_empty() {
            return reading.api;
        }
        for wanted in &reading.wanted {
            if pins.get(&wanted.url).is_none() {
                supply(wanted, pins)?;
            }
        }
    }
}
