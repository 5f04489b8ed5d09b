//! The flags for a description on the network, and `vendor-refs`.

use std::path::PathBuf;

use clap::Args;
use toolkiln::base::{Diagnostic, text};
use toolkiln::config::{Config, HeaderName, HeaderSource, Variable};
use toolkiln::fetch::{Mode, Spec};

use super::args::{Source, invalid};
use super::{Exit, Outcome, terminal};

/// How many failures are shown in full.
const MAX_SHOWN: usize = 20;

#[derive(Args, Clone)]
pub(super) struct Remote {
    /// Read remote references from this lock, which vendor-refs writes
    #[arg(long, value_name = "FILE", help_heading = "Sources")]
    refs_lock: Option<PathBuf>,
    /// Send this header when fetching SPEC, to its own origin only
    #[arg(long, value_name = "NAME: VALUE", help_heading = "Fetching")]
    fetch_header: Vec<String>,
    /// The same, with the value in an environment variable
    #[arg(long, value_name = "NAME: VAR", help_heading = "Fetching")]
    fetch_header_env: Vec<String>,
    /// Let references and redirects lead to this private host
    #[arg(long, value_name = "HOST[:PORT]", help_heading = "Fetching")]
    allow_host: Vec<String>,
}

impl Remote {
    pub(super) fn lay_over(&self, config: &mut Config) -> Result<(), Diagnostic> {
        config.refs_lock = self.refs_lock.clone().or(config.refs_lock.take());
        let fetch = &mut config.fetch;
        fetch.progress = Some(terminal::say);
        for host in &self.allow_host {
            fetch.allow_hosts.push(host.clone().try_into().map_err(invalid("--allow-host"))?);
        }
        for header in &self.fetch_header {
            let parsed = split(header, "write it as 'Name: value'")
                .and_then(|(name, value)| Ok((name, serde_json::Value::from(value).try_into()?)));
            fetch.headers.extend([parsed.map_err(invalid("--fetch-header"))?]);
        }
        for header in &self.fetch_header_env {
            let parsed =
                split(header, "write it as 'Name: VARIABLE'").and_then(|(name, variable)| {
                    Ok((name, HeaderSource::Variable(Variable::typed(variable)?)))
                });
            fetch.headers.extend([parsed.map_err(invalid("--fetch-header-env"))?]);
        }
        Ok(())
    }

    /// These flags for a suggested command, without the headers whose value was typed.
    pub(super) fn words(&self) -> Vec<String> {
        let lock = self.refs_lock.iter().map(|path| ("--refs-lock", path.display().to_string()));
        let headers = self.fetch_header_env.iter().map(|it| ("--fetch-header-env", it.clone()));
        let hosts = self.allow_host.iter().map(|host| ("--allow-host", host.clone()));
        lock.chain(headers)
            .chain(hosts)
            .flat_map(|(flag, value)| [flag.to_owned(), value])
            .collect()
    }
}

fn split<'a>(header: &'a str, form: &'static str) -> Result<(HeaderName, &'a str), &'static str> {
    let (name, rest) = header.split_once(':').ok_or(form)?;
    Ok((name.trim().to_owned().try_into()?, rest.trim()))
}

#[derive(Args)]
pub(super) struct VendorRefs {
    /// The lock; the pinned files go in FILE.files beside it
    #[arg(long, value_name = "FILE", conflicts_with = "refs_lock")]
    lock: Option<PathBuf>,
    /// Also fetch and pin what the lock does not name yet
    #[arg(long)]
    record: bool,
    /// Fetch and pin everything anew, and drop what is no longer referred to
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    source: Source,
}

pub(super) fn vendor_refs(args: &VendorRefs) -> Outcome {
    let mut source = args.source.clone();
    source.remote.refs_lock = args.lock.clone().or(source.remote.refs_lock);
    let config = source.config()?;
    if !config.fetch.headers.is_empty() && !config.spec.as_deref().is_some_and(Spec::is_url) {
        terminal::say(
            "warning: fetch headers go only to the origin of a SPEC that is a URL, so none is sent",
        );
    }
    let mode = match (args.update, args.record) {
        (true, _) => Mode::Update,
        (false, true) => Mode::Record,
        (false, false) => Mode::Restore,
    };
    let done = config.vendor_refs(mode)?;

    let news = [
        ("added", &done.added),
        ("changed", &done.changed),
        ("restored", &done.restored),
        ("dropped", &done.dropped),
    ];
    for (verb, names) in news {
        names.iter().for_each(|name| terminal::say(&format!("{verb} {}", name.url())));
    }
    done.failures.iter().take(MAX_SHOWN).for_each(terminal::report);
    let count = done.added.len() + done.changed.len() + done.restored.len() + done.unchanged.len();
    let pinned = text::counted(count, "remote document");
    if !done.failures.is_empty() {
        let (failed, kept) = (done.failures.len(), done.kept.len());
        let all = text::counted(count + failed, "remote document");
        let kept = if kept > 0 { format!(", {kept} left as pinned before") } else { String::new() };
        terminal::say(&format!("{failed} of {all} failed; {count} pinned{kept}"));
        return Ok(Exit::Failed);
    }
    if count == 0 {
        terminal::say("the description needs no remote document");
        return Ok(Exit::Done);
    }
    terminal::say(&format!("{pinned} pinned; commit the lock and the folder beside it"));
    let mut findings = done.api.iter().flat_map(|api| &api.findings);
    let is_broken = |code: &str| code.starts_with("reference::") || code == "path::unresolved";
    terminal::say(&if findings.any(|finding| is_broken(finding.code)) {
        format!(
            "warning: some references still lead nowhere; see\n  {}",
            source.command("validate", &[])
        )
    } else {
        format!("Next:\n  {}", source.command("inspect", &[]))
    });
    Ok(Exit::Done)
}
