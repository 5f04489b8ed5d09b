use toolkiln_base::{Diagnostic, Risk, text, words};

use crate::{Compilation, Verdict};

/// The tools that a command is about. Values of one kind add up, and different kinds narrow.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub risks: Vec<Risk>,
    pub groups: Vec<String>,
    /// Tool names, or operations such as `POST /notes`.
    pub names: Vec<String>,
}

fn unknown<'a>(what: &str, given: &str, known: impl Iterator<Item = &'a str>) -> Diagnostic {
    let help = match text::nearest(given, known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`toolkiln inspect` lists the tools and their groups".to_owned(),
    };
    Diagnostic::error("usage::selection", format!("there is no {what} `{given}`")).help(help)
}

impl Compilation<'_> {
    /// The place of the tool or operation called `name`.
    pub fn position(&self, name: &str) -> Result<usize, Diagnostic> {
        let found = self.verdicts.iter().position(|verdict| {
            [verdict.name.as_str(), verdict.stable_name.as_str(), verdict.operation.as_str()]
                .contains(&name)
        });
        found.ok_or_else(|| {
            if let Some(compound) = self.compounds().iter().find(|it| it.name.as_str() == name) {
                let steps: Vec<_> = compound.steps.iter().map(|step| step.as_str()).collect();
                let message = format!("`{name}` is made of other tools, and stands as they do");
                return Diagnostic::error("usage::selection", message)
                    .help(format!("name one of {}", steps.join(", ")));
            }
            unknown("tool", name, self.verdicts.iter().map(|verdict| verdict.name.as_str()))
        })
    }
}

impl Selection {
    /// A misspelt name or group is an error even when others match, and so is matching nothing.
    pub fn apply<'c>(
        &self,
        compilation: &'c Compilation<'_>,
    ) -> Result<Vec<&'c Verdict>, Diagnostic> {
        let verdicts = compilation.verdicts();
        let named: foldhash::HashSet<_> =
            self.names.iter().map(|name| compilation.position(name)).collect::<Result<_, _>>()?;
        let groups: Vec<_> = self.groups.iter().map(|group| words::snake(group)).collect();
        let known_groups = || verdicts.iter().map(|verdict| verdict.group.as_str());
        if let Some(group) =
            groups.iter().find(|group| !known_groups().any(|known| known == *group))
        {
            return Err(unknown("group", group, known_groups()));
        }
        let is_selected = |(index, verdict): &(usize, &Verdict)| {
            (self.risks.is_empty() || self.risks.contains(&verdict.risk))
                && (groups.is_empty() || groups.contains(&verdict.group))
                && (named.is_empty() || named.contains(index))
        };
        let selected: Vec<_> =
            verdicts.iter().enumerate().filter(is_selected).map(|(_, verdict)| verdict).collect();
        if selected.is_empty() {
            let error = Diagnostic::error("usage::selection", "the selection matches no tool");
            return Err(error.help(
                "a tool must match one --risk, one --group and one --name, of those that are given",
            ));
        }
        Ok(selected)
    }
}
