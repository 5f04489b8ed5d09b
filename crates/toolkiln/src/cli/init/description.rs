//! Asks for the description, and for what it takes to read it: a header, or a folder of other files.

use std::path::Path;

use toolkiln::Project;
use toolkiln::base::{Diagnostic, text};
use toolkiln::config::HeaderName;

use super::{Init, auth, prompt, settings};
use crate::cli::{client, home, terminal};

pub(super) fn open(init: &mut Init) -> Result<Project, Diagnostic> {
    if init.spec.is_some() {
        return open_with_references(init);
    }
    terminal::say("\nWhere is the API's description? It may be OpenAPI, Swagger or WSDL.");
    prompt::line("File or URL", None, |answer| {
        init.spec = Some(as_a_shell_would(answer));
        match open_with_references(init) {
            Err(error) if error.code != "init::stopped" => {
                terminal::report(&error);
                Err(String::new())
            }
            opened => Ok(opened),
        }
    })?
}

fn open_with_references(init: &mut Init) -> Result<Project, Diagnostic> {
    let spec = init.spec.clone().unwrap_or_default();
    client::refuse_in_url(&spec)?;
    let opened = Project::open(settings::config(init)?);
    if let Err(refusal) = &opened
        && !init.yes
        && refusal.help.as_ref().is_some_and(|help| help.contains("--fetch-header-env"))
    {
        terminal::say(&text::one_line(&refusal.message));
        return open_with_header(init);
    }
    let is_outside = |message: &str| message.contains("--allow-dir");
    let refers_outside = match &opened {
        Ok(project) => project.api.findings.iter().any(|finding| is_outside(&finding.message)),
        Err(error) => is_outside(&error.message),
    };
    if init.yes || !refers_outside || !init.allow_dir.is_empty() || client::is_url(&spec) {
        return opened;
    }
    let folder = Path::new(&spec).parent().and_then(Path::to_str).filter(|it| !it.is_empty());
    terminal::say("\nIt refers to other files, which are read only from a folder that you name.");
    let chosen = prompt::line("Folder, or `none`", Some(folder.unwrap_or(".")), |answer| {
        match as_a_shell_would(answer) {
            _ if answer == "none" => Ok(None),
            folder if Path::new(&folder).is_dir() => Ok(Some(folder)),
            _ => Err("that is not a folder".to_owned()),
        }
    })?;
    let Some(chosen) = chosen else { return opened };
    init.allow_dir.push(chosen);
    Project::open(settings::config(init)?).inspect_err(|_| init.allow_dir.clear())
}

fn open_with_header(init: &mut Init) -> Result<Project, Diagnostic> {
    terminal::say("\nFetching it takes a header, whose whole value must be in a variable already.");
    let header = prompt::line("The header's name", Some("Authorization"), |name| {
        HeaderName::try_from(name.to_owned()).map(|_| name.to_owned()).map_err(str::to_owned)
    })?;
    let variable = prompt::line("The variable's name", None, auth::variable)?;
    init.fetch_header_env.push(format!("{header}: {variable}"));
    // A header that did not work must not follow the person to the next URL that they try.
    Project::open(settings::config(init)?).inspect_err(|_| drop(init.fetch_header_env.pop()))
}

/// A path that was dragged in has quotes, and a typed one may start with `~`. All else passes as it is.
pub(super) fn as_a_shell_would(answer: &str) -> String {
    if client::is_url(answer) || Path::new(answer).exists() {
        return answer.to_owned();
    }
    let word = match shlex::split(answer).as_deref() {
        Some([word]) => word.clone(),
        _ => answer.to_owned(),
    };
    let at_home = home::expand(Path::new(&word)).into_os_string().into_string().ok();
    let at_home = at_home.filter(|path| *path != word);
    let is_meant = |word: &String| client::is_url(word) || Path::new(word).exists();
    at_home.or(Some(word).filter(is_meant)).unwrap_or_else(|| answer.to_owned())
}
