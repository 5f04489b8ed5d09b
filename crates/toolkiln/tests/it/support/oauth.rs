//! An API behind OAuth, and a provider that plays its answers in order.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Project, Ran, Reply, Request, Upstream, notes};

pub(crate) const SECRET: &str = "made-up/client+secret";

/// The notes API, with a scope for each tool and an API key as an alternative.
pub(crate) fn scoped_notes() -> Value {
    let mut document = notes();
    let flow = json!({"tokenUrl": "https://id.example.com/token", "scopes": {}});
    document["components"]["securitySchemes"] = json!({
        "oauth": {"type": "oauth2", "flows": {"clientCredentials": flow}},
        "token": {"type": "apiKey", "in": "header", "name": "X-Key"},
    });
    for (path, method, scope) in [
        ("/notes", "get", "notes:read"),
        ("/notes", "post", "notes:write"),
        ("/notes/{id}", "delete", "notes:delete"),
    ] {
        document["paths"][path][method]["security"] =
            json!([{"oauth": ["admin"]}, {"oauth": [scope]}, {"token": []}]);
    }
    document
}

pub(crate) fn granted(access: &str, seconds: u32, refresh: Option<&str>) -> Reply {
    let token = json!({"access_token": access, "token_type": "Bearer", "expires_in": seconds, "refresh_token": refresh});
    Reply::json(200, token)
}

pub(crate) fn fields(form: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(form.as_bytes()).into_owned().collect()
}

/// The field `name` of each request.
pub(crate) fn each(requests: &[Request], name: &str) -> Vec<String> {
    requests.iter().map(|it| fields(&it.text()).remove(name).unwrap_or_default()).collect()
}

pub(crate) struct Secured {
    pub(crate) project: Project,
    pub(crate) provider: Upstream,
    pub(crate) api: Upstream,
}

impl Secured {
    /// `keys` go into `auth`, beside the client's id and the token URL. `PROVIDER` stands for its URL.
    pub(crate) fn new(keys: &str, tokens: Vec<Reply>, replies: Vec<Reply>) -> Self {
        let mut project = Project::new(&scoped_notes());
        project.env.push(("CLIENT_SECRET", SECRET.into()));
        let it = Self { project, provider: Upstream::new(tokens), api: Upstream::new(replies) };
        it.configure(&format!(
            "auth: {{type: oauth2, client_id: agent, token_url: 'PROVIDER/token', {keys}}}"
        ));
        it
    }

    pub(crate) fn configure(&self, config: &str) {
        let config = config.replace("PROVIDER", &self.provider.url);
        self.project.write("config.yaml", format!("base_url: {}\n{config}\n", self.api.url));
    }

    pub(crate) fn list(&self) -> Ran {
        self.project.run("call list_notes")
    }

    /// The `Authorization` header of each request to the API since the last look.
    pub(crate) fn shown(&self) -> Vec<String> {
        let requests = self.api.take();
        requests.iter().map(|it| it.header("authorization").unwrap_or("none").to_owned()).collect()
    }
}

pub(crate) fn fine() -> Vec<Reply> {
    vec![Reply::json(200, "{}")]
}
