//! A surface with fewer tools, or with other names. Neither makes anything runnable.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Digest, ToolName, own_tool};

use crate::{Closed, Compound, Steps, Surface, Tool};

/// What sets one API's tools apart from another's. It has no `_`, so no name has two prefixes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Prefix(String);

impl TryFrom<String> for Prefix {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_word = text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        let prefix = Self(text);
        if !is_word || prefix.0.len() > 12 {
            Err("a prefix is a lower-case letter, then up to 11 of a-z and 0-9")
        } else if own_tool::ALL.iter().any(|own| prefix.starts(own)) {
            Err("the server's own tools start with this prefix")
        } else {
            Ok(prefix)
        }
    }
}

impl Prefix {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn starts(&self, name: &str) -> bool {
        name.strip_prefix(&self.0).is_some_and(|rest| rest.starts_with('_'))
    }

    /// A name that has to be cut ends in a digest of the whole, so that it stays its own.
    fn rename(&self, name: &mut ToolName) {
        let whole = format!("{}_{name}", self.0);
        *name = ToolName::try_from(whole.clone()).unwrap_or_else(|_| {
            ToolName::nearest(&whole).with_suffix(&Digest::of(&whole).short(6))
        });
    }
}

impl Compound {
    fn step_names(&self) -> Vec<&ToolName> {
        match &self.steps {
            Steps::Merge(merge) => merge.views.values().collect(),
            Steps::Composite(steps) => vec![&steps.lookup, &steps.action],
        }
    }
}

impl Surface {
    pub fn add_prefix(&mut self, prefix: &Prefix) {
        let regroup = |group: &mut String| *group = format!("{}/{group}", prefix.0);
        for tool in &mut self.tools {
            regroup(&mut tool.group);
            let poll = tool.reading.poll.iter_mut().map(|poll| &mut poll.tool);
            let names = [&mut tool.name].into_iter().chain(&mut tool.merged_into);
            names.chain(poll).for_each(|name| prefix.rename(name));
        }
        for Compound { name, group, description, steps, .. } in &mut self.compounds {
            regroup(group);
            prefix.rename(name);
            match steps {
                Steps::Merge(merge) => merge.views.values_mut().for_each(|it| prefix.rename(it)),
                Steps::Composite(steps) => {
                    let before = format!(" in {},", steps.lookup);
                    prefix.rename(&mut steps.lookup);
                    prefix.rename(&mut steps.action);
                    *description =
                        description.replacen(&before, &format!(" in {},", steps.lookup), 1);
                }
            }
        }
        self.withheld.iter_mut().for_each(|tool| prefix.rename(&mut tool.name));
    }

    /// The tools that `keep` takes, and the compounds that have all their steps. Nothing else is named.
    pub fn narrowed(&self, keep: impl Fn(&Tool) -> bool) -> Self {
        let mut tools: Vec<_> = self.tools.iter().filter(|tool| keep(tool)).cloned().collect();
        let kept: BTreeSet<_> = tools.iter().map(|tool| tool.name.clone()).collect();
        let is_whole = |it: &&Compound| it.step_names().into_iter().all(|step| kept.contains(step));
        let compounds: Vec<_> = self.compounds.iter().filter(is_whole).cloned().collect();
        let dropped = self.tools.iter().filter(|tool| !kept.contains(&tool.name));
        for tool in &mut tools {
            tool.merged_into.take_if(|merged| compounds.iter().all(|it| it.name != *merged));
            tool.reading.poll.take_if(|poll| !kept.contains(&poll.tool));
        }
        Self {
            closed: self
                .closed
                .iter()
                .cloned()
                .chain(dropped.filter_map(Closed::of_tool))
                .collect(),
            version: self.version,
            service: self.service.clone(),
            tools,
            compounds,
            withheld: Vec::new(),
            schemas: self.schemas.clone(),
            secret_shapes: self.secret_shapes.clone(),
        }
    }
}
