//! The lock file, and the folder of pinned files beside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Diagnostic, Digest, Version};
use toolkiln_disk::{Kind, write_own, write_whole};
use toolkiln_document::{Document, Source};
use toolkiln_ingest::{Content, Pin, Pins, address};
use url::Url;

use crate::store;

const GIT_ATTRIBUTES: &str =
    "# A digest covers every byte of each file here, so Git must not change line ends.\n* -text\n";

/// The remote documents of a description. Each one's bytes are in the folder named as this file
/// with `.files` added, under the hex digits of their digest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub version: Version<1>,
    /// For editors; toolkiln does not read it.
    #[serde(rename = "$schema", default, skip_serializing_if = "Option::is_none")]
    pub json_schema: Option<String>,
    /// By URL, with no user name, password or secret query value.
    #[serde(default)]
    pub references: BTreeMap<PublicUrl, Locked>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    pub digest: Digest,
    /// Where redirects led. The document's relative references start there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirected_to: Option<PublicUrl>,
}

/// An `http` or `https` URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct PublicUrl(#[schemars(with = "String")] Url);

impl PublicUrl {
    pub(crate) fn of(url: &Url) -> Self {
        Self(address::name(url))
    }

    pub fn url(&self) -> &Url {
        &self.0
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(address::is_web);
        url.as_ref().map(Self::of).ok_or("a lock holds only http and https URLs")
    }
}

impl From<PublicUrl> for String {
    fn from(url: PublicUrl) -> Self {
        url.0.into()
    }
}

impl Lock {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        if !path.exists() {
            let message = format!("the lock `{}` does not exist", path.display());
            return Err(Diagnostic::error("lock::missing", message)
                .help("`toolkiln vendor-refs SPEC --lock FILE --record` creates it"));
        }
        Document::parse(Source::read(path)?)?.deserialize("lock::invalid")
    }

    /// What this lock, stored at `path`, pins.
    pub fn pins(&self, path: &Path) -> Pins {
        let (mut pins, folder) = (Pins::default(), folder_of(path));
        for (name, locked) in &self.references {
            pins.insert(name.url(), locked.pin(name, &folder));
        }
        pins
    }

    pub(crate) fn write(&self, path: &Path) -> Result<(), Diagnostic> {
        // A lock is text, numbers and maps with text keys, which always serialize.
        let text = serde_json::to_string_pretty(self).unwrap_or_default() + "\n";
        write_whole(path, text)
    }
}

impl Locked {
    pub(crate) fn pin(&self, name: &PublicUrl, folder: &Path) -> Pin {
        Pin {
            base: self.redirected_to.as_ref().unwrap_or(name).0.clone(),
            content: Content::File(store::path(folder, &self.digest), self.digest),
        }
    }
}

/// Where the files of the lock at `path` are.
pub(crate) fn folder_of(path: &Path) -> PathBuf {
    let mut folder = real(path).into_os_string();
    folder.push(".files");
    folder.into()
}

/// Replacing a lock keeps a link to it, and its files are beside the lock itself.
fn real(path: &Path) -> PathBuf {
    toolkiln_disk::behind_links(path).unwrap_or_else(|| path.to_owned())
}

pub(crate) fn add_files(folder: &Path, documents: &[impl AsRef<[u8]>]) -> Result<(), Diagnostic> {
    store::add(folder, documents, Kind::Shared)?;
    let attributes = folder.join(".gitattributes");
    if !documents.is_empty() && fs::symlink_metadata(&attributes).is_err() {
        write_own(&attributes, GIT_ATTRIBUTES.as_bytes(), Kind::Shared)?;
    }
    Ok(())
}
