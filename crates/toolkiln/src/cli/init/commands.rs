//! The commands that do what the answers did, and those that come next.

use std::path::Path;

use clap::ValueEnum;
use toolkiln::base::Diagnostic;

use super::Init;
use super::steps::Step;
use crate::cli::client::{self, Client};

pub(super) fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
}

pub(super) fn all(init: &Init, steps: &[Step], config: &Path) -> Result<String, Diagnostic> {
    let config = client::flag("config", client::utf8(config.as_os_str())?);
    let mut lines = vec![
        "# The same set-up, with no questions:".to_owned(),
        line(&["init"], &[flags(init)?]),
        "\n# The decisions in it, which make the same overlay from this config:".to_owned(),
    ];
    lines.extend(steps.iter().map(|step| {
        let (verb, words) = step.words();
        line(&[verb], &[config.clone(), words])
    }));
    let clients: Vec<_> = Client::value_variants().iter().map(name_of).collect();
    lines.extend([
        "\n# Next, add the server to your client, which is one of:".to_owned(),
        format!("# {}", clients.join(", ")),
        line(&["client", &name_of(&Client::ClaudeCode)], &[config, vec!["--write".to_owned()]]),
    ]);
    Ok(lines.join("\n"))
}

fn flags(init: &Init) -> Result<Vec<String>, Diagnostic> {
    let dir = init.dir.as_ref().map(|dir| client::utf8(dir.as_os_str())).transpose()?;
    let valued: [(&str, Vec<String>); 14] = [
        ("dir", dir.map(str::to_owned).into_iter().collect()),
        ("allow-dir", init.allow_dir.clone()),
        ("refs-lock", init.refs_lock.iter().cloned().collect()),
        ("fetch-header-env", init.fetch_header_env.clone()),
        ("port", init.port.iter().cloned().collect()),
        ("tag", init.tag.clone()),
        ("class", init.class.iter().map(|(tool, risk)| format!("{tool}={risk}")).collect()),
        ("access", init.access.iter().map(name_of).collect()),
        ("allow", init.allow.iter().map(ToString::to_string).collect()),
        ("auth", init.auth.kind.iter().map(name_of).collect()),
        ("auth-env", init.auth.variable.iter().cloned().collect()),
        ("key-name", init.auth.key_name.iter().cloned().collect()),
        ("key-in", init.auth.key_in.iter().map(name_of).collect()),
        ("base-url", init.base_url.iter().cloned().collect()),
    ];
    let mut words: Vec<_> = valued
        .iter()
        .flat_map(|(name, values)| values.iter().flat_map(|value| client::flag(name, value)))
        .collect();
    let switches =
        [("--accept-classes", init.accept_classes), ("--force", init.force), ("--yes", true)];
    words.extend(switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned()));
    match init.spec.clone() {
        Some(spec) if spec.starts_with('-') => words.extend(["--".to_owned(), spec]),
        spec => drop(words.splice(0..0, spec)),
    }
    Ok(words)
}

fn line(verb: &[&str], words: &[Vec<String>]) -> String {
    let words = words.iter().flatten().map(String::as_str);
    shlex::try_join(["toolkiln"].into_iter().chain(verb.iter().copied()).chain(words))
        .unwrap_or_default()
}
