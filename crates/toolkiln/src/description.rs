//! Reads the description that a config names, from a file or a URL.

use std::path::Path;

use toolkiln_base::Diagnostic;
use toolkiln_fetch::{Mode, Spec, Vendored};
use toolkiln_ir::Api;

use crate::config::Config;

impl Config {
    /// The description. If it is a URL, each call fetches it.
    pub fn read_description(&self) -> Result<Api, Diagnostic> {
        self.read_spec(&self.own_spec()?)
    }

    /// Another version of the description, from a file or a URL, with the same settings.
    pub fn read_other_description(&self, other: &Path) -> Result<Api, Diagnostic> {
        self.read_spec(&spec_at(other)?)
    }

    /// Fetches the description's remote references into `refs_lock`.
    pub fn vendor_refs(&self, mode: Mode) -> Result<Vendored, Diagnostic> {
        let spec = self.own_spec()?;
        let lock = self.refs_lock.as_deref().ok_or_else(|| {
            Diagnostic::error("usage::lock", "pinned references need a file to go in")
                .help("add --lock FILE; --record creates it")
        })?;
        let settings = self.fetch.settings(self.is_own_origin(&spec))?;
        toolkiln_fetch::vendor(&spec, lock, mode, &self.ingest_options(), &settings)
    }

    fn read_spec(&self, spec: &Spec<'_>) -> Result<Api, Diagnostic> {
        let settings = self.fetch.settings(self.is_own_origin(spec))?;
        toolkiln_fetch::read(spec, self.refs_lock.as_deref(), &self.ingest_options(), &settings)
    }

    fn own_spec(&self) -> Result<Spec<'_>, Diagnostic> {
        self.refuse_mounts()?;
        spec_at(self.spec.as_deref().ok_or_else(|| {
            Diagnostic::error("usage::spec", "no API description was given")
                .help("name an OpenAPI, Swagger or WSDL file or URL, or a --config that has `spec`")
        })?)
    }

    fn is_own_origin(&self, spec: &Spec<'_>) -> bool {
        matches!((self.own_spec(), spec), (Ok(Spec::Url(own)), Spec::Url(url)) if own.origin() == url.origin())
    }
}

fn spec_at(given: &Path) -> Result<Spec<'_>, Diagnostic> {
    if !given.is_dir() {
        return Spec::parse(given);
    }
    let (what, help) = match toolkiln_emit::is_project(given) {
        true => (
            "an emitted project, which holds no description",
            "name the description that it was emitted from, as its README does; only `serve`, `client`, `login` and `logout` take a project",
        ),
        false => ("a folder", "name the OpenAPI, Swagger or WSDL file in it"),
    };
    Err(Diagnostic::error("usage::spec", format!("`{}` is {what}", given.display())).help(help))
}
