//! Settings for fetching a description and its remote references.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toolkiln_base::Diagnostic;
use toolkiln_fetch::{AllowedHost, Limits, Progress, Settings};

use super::{HeaderName, HeaderSource, Seconds};

/// How a description that is a URL, and remote references, are fetched. Calls to the API use none of it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Fetch {
    /// Sent to the origin of the description's URL, and to no other.
    pub headers: BTreeMap<HeaderName, HeaderSource>,
    /// Private hosts that references may lead to.
    pub allow_hosts: Vec<AllowedHost>,
    /// For all that one command fetches. The default is 120.
    pub timeout_seconds: Option<Seconds>,
    /// Of all documents together, after decompression. The default is 128 MiB.
    pub max_bytes: Option<NonZeroU64>,
    /// The default is 1,000.
    pub max_documents: Option<NonZeroUsize>,
    #[serde(skip)]
    pub progress: Option<Progress>,
}

impl Fetch {
    /// Variables are read only `with_headers`, so a command that sends none needs none set.
    pub(crate) fn settings(&self, with_headers: bool) -> Result<Settings, Diagnostic> {
        let default = Limits::default();
        let headers = self.headers.iter().filter(|_| with_headers);
        Ok(Settings {
            headers: headers
                .map(|(name, source)| header(name, source))
                .collect::<Result<_, _>>()?,
            allow_hosts: self.allow_hosts.clone(),
            limits: Limits {
                bytes: self.max_bytes.map_or(default.bytes, u64::from),
                documents: self.max_documents.map_or(default.documents, usize::from),
                time: self.timeout_seconds.map_or(default.time, Duration::from),
            },
            cache: Some(crate::state_dir().join("descriptions")),
            progress: self.progress,
        })
    }
}

fn header(name: &HeaderName, source: &HeaderSource) -> Result<(String, String), Diagnostic> {
    let name = name.as_str();
    let value = match source {
        HeaderSource::Literal(text) => text.clone(),
        HeaderSource::Variable(variable) => {
            let variable = variable.as_str();
            std::env::var(variable).ok().filter(|value| !value.trim().is_empty()).ok_or_else(
                || {
                    Diagnostic::error("usage::fetch_header", format!("{variable} is not set"))
                        .help(format!("set it to the whole value of the `{name}` header"))
                },
            )?
        }
    };
    Ok((name.to_owned(), value))
}
