//! One tool, served in front of a recording API.

use serde_json::Value;

use super::{Client, Era, Person, Project, Reply, Request, Upstream};

/// The API's arguments in a listed tool, without the one that selects from the reply.
pub(crate) fn own_arguments(tool: &Value) -> Value {
    let mut properties = tool["inputSchema"]["properties"].as_object().unwrap().clone();
    properties.shift_remove("_select");
    properties.into()
}

/// A running server for a document whose one tool is `it`, approved, in front of a recording API.
pub(crate) struct Served {
    pub(crate) client: Client,
    pub(crate) api: Upstream,
    _project: Project,
}

impl Served {
    pub(crate) fn new(document: &Value) -> Self {
        Self::replying(document, vec![Reply::json(200, "{}")])
    }

    pub(crate) fn replying(document: &Value, replies: Vec<Reply>) -> Self {
        let (project, api) = (Project::new(document), Upstream::new(replies));
        project.ok("approve --name it --anonymous");
        Self { client: project.serve(&api), api, _project: project }
    }

    pub(crate) fn soap(wsdl: &str, replies: Vec<Reply>) -> Self {
        Self::reading(Project::of_wsdl(wsdl), "", replies)
    }

    /// Serves the `it` of `project` as a read.
    pub(crate) fn reading(project: Project, flags: &str, replies: Vec<Reply>) -> Self {
        let api = Upstream::new(replies);
        project.ok(&format!("approve --name it --as read --reason test {flags}"));
        let client = project.serve_with(&api, flags, Era::Legacy, Person::Accepts);
        Self { client, api, _project: project }
    }

    /// The one request that these arguments cause.
    #[track_caller]
    pub(crate) fn sent(&mut self, arguments: Value) -> Request {
        let result = self.client.call("it", arguments);
        let mut requests = self.api.take();
        assert!(result.get("error").is_none() && requests.len() == 1, "{result} {requests:?}");
        requests.remove(0)
    }

    /// Why these arguments are refused, before anything is sent.
    #[track_caller]
    pub(crate) fn refusal(&mut self, arguments: Value) -> String {
        let result = self.client.call("it", arguments);
        assert!(result["error"] == "invalid_arguments" && self.api.take().is_empty(), "{result}");
        result["message"].as_str().unwrap().to_owned()
    }

    pub(crate) fn listed(&mut self) -> Value {
        let tool = self.client.tools().remove(0);
        let mut schema = tool["inputSchema"].clone();
        schema["properties"] = own_arguments(&tool);
        schema
    }
}
