//! The files that may keep tools or callers out. Emitting again without one would let those back in.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::Diagnostic;
use toolkiln_surface::Prefix;

use crate::{Api, Emitted, Inputs, Manifest};

/// The names of the files that may keep tools or callers out. Emitting again without one would let those back in.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restrictions {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlay: Option<String>,
    /// Those of the mounts, by their prefixes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub overlays: BTreeMap<Prefix, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// The file of a team that asks callers for a key or a token. It may be the config.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
}

impl Inputs {
    pub(crate) fn restrictions(&self) -> Restrictions {
        let team = self.team_file.clone().or(self.config.clone());
        let team = team.filter(|_| self.team.authenticates());
        let mut all = Restrictions { config: self.config.clone(), team, ..Restrictions::default() };
        for Api { prefix, overlay, .. } in &self.apis {
            match prefix {
                None => all.overlay.clone_from(overlay),
                Some(prefix) => all.overlays.extend(overlay.clone().map(|it| (prefix.clone(), it))),
            }
        }
        all
    }

    pub(crate) fn refuse_dropped(&self, earlier: &Manifest) -> Result<(), Diagnostic> {
        let Restrictions { overlay, overlays, config, team } = &earlier.emitted_with;
        let remedy = |kind| format!("add --{kind} as the project's README shows");
        if let Some(name) = overlay.as_ref().filter(|_| self.lost_overlay(None, earlier)) {
            return Err(dropped(&format!("overlay `{name}`"), &remedy("overlay"), "overlay"));
        }
        if let Some((prefix, name)) =
            overlays.iter().find(|(prefix, _)| self.lost_overlay(Some(prefix), earlier))
        {
            let prefix = prefix.as_str();
            return Err(dropped(
                &format!("overlay `{name}` for the mount `{prefix}`"),
                "set `overlay` in that API's config",
                &format!("overlays.{prefix}"),
            ));
        }
        if let (Some(name), None) = (config, &self.config) {
            return Err(dropped(&format!("config `{name}`"), &remedy("config"), "config"));
        }
        let Some(name) = team else { return Ok(()) };
        // A config's own team would take the place of a forgotten flag's, with other roles.
        let remedy = match team != config && self.team_file.is_none() {
            true => remedy("team"),
            false if self.team.authenticates() => return Ok(()),
            false => "give the team `api_keys` or `oauth`".to_owned(),
        };
        Err(dropped(&format!("team in `{name}`"), &remedy, "team"))
    }

    /// If no API has this prefix any more, each new one may be the same API under another.
    fn lost_overlay(&self, prefix: Option<&Prefix>, earlier: &Manifest) -> bool {
        let is_new = |api: &&Api| !earlier.prefixes().contains(&api.prefix.as_ref());
        match self.apis.iter().find(|api| api.prefix.as_ref() == prefix) {
            Some(same) => same.overlay.is_none(),
            None => self.apis.iter().filter(is_new).any(|api| api.overlay.is_none()),
        }
    }
}

fn dropped(file: &str, remedy: &str, key: &str) -> Diagnostic {
    let message = format!(
        "the project was emitted with the {file}, and without it what that kept out would be offered"
    );
    Diagnostic::error("emit::dropped", message).help(format!(
        "nothing was changed; {remedy}, or, to do without, delete `{key}` under `emitted_with` in {}",
        Emitted::MANIFEST
    ))
}
