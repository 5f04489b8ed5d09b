//! Routes that a call must not reach by another way than its own tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::wire::{Method, Piece, Placement, Route, Server, Template};
use toolkiln_base::{OperationKey, is_default};

use crate::Tool;

/// The route of an operation that does not run freely, which no redirect or path value may reach.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Closed {
    pub method: Method,
    /// The origin of its server's URL. Without one, it is closed to another API's calls on any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The path of its server's URL.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub base: String,
    /// In lower case, with `*` for any text.
    pub segments: Vec<String>,
    /// Whether a `*` may stand for several segments.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spans_segments: bool,
    /// How many segments come before the first such `*`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub single_segments: usize,
    /// The pairs of its fixed query, in the same form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub query: Vec<String>,
}

impl Closed {
    pub fn of<'p>(
        route: &Route,
        server: Option<&Server>,
        inputs: impl Iterator<Item = &'p Placement>,
    ) -> Self {
        let spanning: Vec<_> = inputs
            .filter_map(Placement::parameter)
            .filter(|it| it.encoding.multi_segment)
            .collect();
        let spans = |piece: &Piece| match piece {
            Piece::Placeholder(name) => spanning.iter().any(|it| it.name == *name),
            Piece::Literal(_) => false,
        };
        let single =
            route.path.0.iter().position(spans).map(|at| Template(route.path.0[..=at].to_vec()));
        Self {
            method: route.method.clone(),
            origin: server.map(|it| it.origin().to_owned()),
            base: server.map(base_path).unwrap_or_default(),
            segments: pattern(&route.path, '/'),
            spans_segments: single.is_some(),
            single_segments: single.map_or(0, |it| pattern(&it, '/').len().saturating_sub(1)),
            query: route.query.iter().flat_map(|query| pattern(query, '&')).collect(),
        }
    }

    /// The route of `tool`, whether or not it runs freely.
    pub fn of_tool(tool: &Tool) -> Option<Self> {
        let inputs = tool.arguments.iter().map(|it| &it.placement);
        Some(Self::of(tool.binding.route()?, tool.server.as_ref(), inputs))
    }

    pub(crate) fn move_to(&mut self, server: &Server) {
        (self.origin, self.base) = (Some(server.origin().to_owned()), base_path(server));
    }
}

fn base_path(server: &Server) -> String {
    server.stem().strip_prefix(server.origin()).unwrap_or_default().to_owned()
}

/// Its parts in lower case, with `*` for each placeholder.
fn pattern(template: &Template, separator: char) -> Vec<String> {
    let shape = OperationKey::new(template.to_string().to_lowercase()).shape();
    let parts = shape.split(separator).filter(|part| !part.is_empty());
    let starred = |part: &str| match part {
        "{}" => "*".to_owned(),
        _ if part.as_bytes().contains(&b'{') => part.replace("{}", "*"),
        _ => part.to_owned(),
    };
    parts.map(starred).collect()
}
