//! Which of the runnable tools a caller gets.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use toolkiln_base::{Diagnostic, Risk, is_default, text};
use toolkiln_mcp::Menu;
use toolkiln_surface::Tool;
use wildmatch::WildMatch;

use super::Team;

const AGENT: &str = "agent";
const READER: &str = "reader";
pub(crate) const APPROVER: &str = "approver";
pub(crate) const MONITOR: &str = "monitor";
pub(super) const BUILT_IN: [&str; 4] = [AGENT, READER, APPROVER, MONITOR];
/// The group of the tools that a project's owner wrote.
const CUSTOM: &str = "custom";

pub(crate) type Roles = BTreeSet<String>;

/// Those of the one caller of a server that asks nobody who they are.
pub(crate) fn sole_caller(_: &Team) -> Roles {
    [AGENT.to_owned()].into()
}

/// It gives the tools that meet every list that it has. With no list, it gives none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Role {
    /// Names, with `*` for any text.
    #[serde(deserialize_with = "list", skip_serializing_if = "is_default")]
    pub tools: Option<Vec<String>>,
    /// The same for groups.
    #[serde(deserialize_with = "list", skip_serializing_if = "is_default")]
    pub groups: Option<Vec<String>>,
    #[serde(deserialize_with = "list", skip_serializing_if = "is_default")]
    pub risks: Option<Vec<Risk>>,
    /// The caller's client is never asked to confirm: each such call waits for an approver.
    #[serde(skip_serializing_if = "is_default")]
    pub four_eyes: bool,
}

/// A list whose lines are all commented out is null, and must go on narrowing.
fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    given: D,
) -> Result<Option<Vec<T>>, D::Error> {
    Option::deserialize(given).map(|list| Some(list.unwrap_or_default()))
}

impl Role {
    fn everything() -> Self {
        Self { tools: Some(vec!["*".to_owned()]), ..Self::default() }
    }

    fn gives_all(&self) -> bool {
        self.tools == Self::everything().tools && self.groups.is_none() && self.risks.is_none()
    }

    fn has_list(&self) -> bool {
        self.tools.is_some() || self.groups.is_some() || self.risks.is_some()
    }

    fn gives(&self, name: &str, group: &str, risk: Risk) -> bool {
        let fits = |patterns: &Option<Vec<String>>, text: &str| {
            patterns
                .as_ref()
                .is_none_or(|all| all.iter().any(|it| WildMatch::new(it).matches(text)))
        };
        fits(&self.tools, name)
            && fits(&self.groups, group)
            && self.risks.as_ref().is_none_or(|risks| risks.contains(&risk))
    }

    fn gives_tool(&self, tool: &Tool) -> bool {
        let mut names = [&tool.name].into_iter().chain(&tool.merged_into);
        names.any(|name| self.gives(name.as_str(), &tool.group, tool.risk))
    }
}

impl Team {
    /// Those of `names` that give tools.
    pub(crate) fn calling_roles(&self, names: &Roles) -> Vec<Role> {
        let role = |name: &String| match name.as_str() {
            AGENT => Some(Role::everything()),
            READER => Some(Role { risks: Some(vec![Risk::Read]), ..Role::default() }),
            _ => self.roles.get(name).cloned(),
        };
        names.iter().filter_map(role).filter(Role::has_list).collect()
    }

    pub(crate) fn is_unattended(&self, names: &Roles) -> bool {
        names.iter().filter_map(|name| self.roles.get(name)).any(|role| role.four_eyes)
    }

    /// A warning for each pattern of a role that fits no runnable tool.
    pub(crate) fn idle_patterns(&self, whole: &Menu) -> Vec<Diagnostic> {
        let tools = || whole.mounts().flat_map(|it| &it.runtime.surface().tools);
        let names = tools().flat_map(|it| [&it.name].into_iter().chain(&it.merged_into));
        let custom = whole.custom_tools().iter();
        let names: Vec<_> =
            names.map(|it| it.as_str()).chain(custom.clone().map(|it| it.name())).collect();
        let groups: Vec<_> =
            tools().map(|it| it.group.as_str()).chain(custom.map(|_| CUSTOM)).collect();
        let mut warnings = Vec::new();
        for (role, Role { tools, groups: of_groups, .. }) in &self.roles {
            for (kind, patterns, known) in [("tool", tools, &names), ("group", of_groups, &groups)]
            {
                let is_idle = |pattern: &&String| {
                    let pattern = WildMatch::new(pattern);
                    !known.iter().any(|it| pattern.matches(it))
                };
                warnings.extend(patterns.iter().flatten().filter(is_idle).map(|pattern| {
                    let message =
                        format!("in the role `{role}`, `{pattern}` fits no runnable {kind}");
                    let mounted = known.iter().copied().find(|it| it.ends_with(pattern.as_str()));
                    let meant = mounted.or_else(|| text::nearest(pattern, known.iter().copied()));
                    let warning = Diagnostic::warning("team::idle_pattern", message);
                    meant
                        .into_iter()
                        .fold(warning, |it, meant| it.help(format!("did you mean `{meant}`?")))
                }));
            }
        }
        warnings
    }

    /// The part of `whole` that any of these roles gives.
    pub(crate) fn menu_for(&self, names: &Roles, whole: &Arc<Menu>) -> Arc<Menu> {
        let roles = self.calling_roles(names);
        if roles.iter().any(Role::gives_all) {
            return whole.clone();
        }
        whole.narrowed(
            |surface| surface.narrowed(|tool| roles.iter().any(|role| role.gives_tool(tool))),
            |tool| roles.iter().any(|role| role.gives(tool.name(), CUSTOM, tool.risk())),
        )
    }
}
