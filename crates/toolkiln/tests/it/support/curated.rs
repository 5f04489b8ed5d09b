//! A description to curate, and a scripted model's advice on it.

use serde_json::{Value, json};

use super::model::{Provider, Scripted, Turn};
use super::{Project, Ran, crm};

/// The CRM's tools, in the order of the questions about them.
pub(crate) const GROUPS: [&[&str]; 3] = [
    &["list_leads"],
    &["list_plans_old", "list_plans"],
    &["list_contacts", GET, "contacts_update", "delete_contact", "list_calls", "list_notes"],
];
pub(crate) const GET: &str = "get_teams_by_team_contacts_by_contact_id";

/// An answer for each group, which says nothing of a tool but what `advice` has under its name.
pub(crate) fn answers(advice: &Value) -> Vec<Turn> {
    let entry = |tool: &&str| {
        let mut entry =
            json!({"name": "", "description": "", "merge_into": "", "omit": "", "usefulness": 3});
        entry
            .as_object_mut()
            .unwrap()
            .extend(advice[*tool].as_object().cloned().unwrap_or_default());
        (tool.to_string(), entry)
    };
    GROUPS.map(|tools| Turn::says(Value::from_iter(tools.iter().map(entry)))).into()
}

impl Project {
    pub(crate) fn curate(&self, script: &Scripted, flags: &str) -> Ran {
        let line = format!("curate api.json --overlay overlay.json {} {flags}", script.flags);
        Ran::of(&mut self.bare(&line))
    }

    /// The CRM, after a model gave `advice`.
    pub(crate) fn advised(advice: &Value, flags: &str) -> (Self, Ran) {
        let project = Self::new(&crm());
        let ran = project.curate(&Scripted::new(Provider::OpenAi, answers(advice)), flags).exits(0);
        (project, ran)
    }

    /// The ids of a model's open proposals, without their common start.
    pub(crate) fn curated(&self) -> Vec<String> {
        let plan = self.ok("plan").json();
        let ids = plan["proposals"].as_array().unwrap().iter().filter_map(|it| it["id"].as_str());
        ids.filter_map(|id| Some(id.strip_prefix("model:")?.to_owned())).collect()
    }

    /// The mark that `accept` asks for, once it has shown the selection.
    #[track_caller]
    pub(crate) fn mark(&self, selection: &str) -> String {
        let shown =
            self.run(&format!("accept {selection}")).exits(2).says("nothing is accepted yet");
        shown.err.split_whitespace().last().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn read_and_accept(&self, selection: &str) -> Ran {
        self.ok(&format!("accept {selection} --seen {}", self.mark(selection)))
    }

    /// The description that a client is given for `tool`.
    #[track_caller]
    pub(crate) fn described(&self, tool: &str, flags: &str) -> String {
        let surface = self.ok(&format!("generate {flags}")).json();
        let found = surface["tools"].as_array().unwrap().iter().find(|it| it["name"] == tool);
        found.unwrap()["description"].as_str().unwrap().to_owned()
    }
}
