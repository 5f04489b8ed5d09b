//! Descriptions and records. The same seed gives the same bytes.

mod openapi;
pub(crate) mod records;
mod resource;
mod schemas;
mod split;
mod words;
mod wsdl;
mod yaml;

use std::fs;
use std::path::Path;

pub(crate) use self::resource::Resource;
use self::words::Words;
use crate::Result;

pub(crate) const OPERATIONS_OF_A_RESOURCE: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Json,
    Yaml,
    /// JSON, with a file for each path and each schema.
    Files,
    Wsdl,
}

/// How the schemas that resources share refer to each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// One for every three resources, in a few layers.
    Layered,
    /// A chain of this length under each resource. Each link refers to the next one twice.
    Deep(usize),
    /// Three for each resource, in one cyclic graph, all of which every resource reaches.
    Tangled,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub(crate) format: Format,
    pub(crate) shape: Shape,
    pub(crate) resources: usize,
}

impl Recipe {
    pub(crate) fn operations(self) -> usize {
        self.resources * OPERATIONS_OF_A_RESOURCE
    }

    /// Tells it from every other recipe, as a folder's name.
    pub(crate) fn name(self) -> String {
        let shape = match self.shape {
            Shape::Layered => String::new(),
            Shape::Deep(depth) => format!("-deep{depth}"),
            Shape::Tangled => "-tangled".to_owned(),
        };
        format!("{:?}{shape}-{}", self.format, self.operations()).to_lowercase()
    }

    pub(crate) fn file(self) -> &'static str {
        match self.format {
            Format::Json | Format::Files => "openapi.json",
            Format::Yaml => "openapi.yaml",
            Format::Wsdl => "service.wsdl",
        }
    }

    pub(crate) fn write(self, folder: &Path, seed: u64) -> Result {
        let words = &mut Words::new(seed);
        let text = match self.format {
            Format::Json => serde_json::to_string(&openapi::document(self, words))?,
            Format::Yaml => yaml::text(&openapi::document(self, words)),
            Format::Files => split::write_parts(openapi::document(self, words), folder)?,
            Format::Wsdl => wsdl::text(self.resources, words),
        };
        Ok(fs::write(folder.join(self.file()), text)?)
    }

    /// The next release of a JSON description, in which the input of every create and update differs.
    pub(crate) fn next_release(text: &str) -> String {
        let limit = |length| format!(r#""maxLength":{length}"#);
        text.replace(&limit(schemas::NAME_LENGTH), &limit(schemas::NAME_LENGTH - 1))
    }
}
