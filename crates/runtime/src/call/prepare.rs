//! Takes a call from its arguments to a request that is ready to be let through.

use serde_json::{Map, Value};
use toolkiln_base::wire::{Binding, Server};
use toolkiln_surface::Tool;
use url::Url;

use crate::credentials::Additions;
use crate::http::Request;
use crate::soap::SuppliedArguments;
use crate::{CallError, Code, Live, Runtime, arguments, http, preview, redact, routes, soap};

/// The server of a fake API, which no request can reach.
pub(super) const FAKE_SERVER: &str = "http://mock.invalid";

/// A call with valid arguments, encoded and not yet let through.
pub(super) struct Prepared<'a> {
    pub(super) tool: &'a Tool,
    pub(super) server: String,
    /// With each pinned secret masked.
    pub(super) arguments: Value,
    pub(super) request: Request,
    /// The request with its pinned secrets masked, if it has any.
    pub(super) with_masks: Option<Request>,
    pub(super) additions: Additions,
    pub(super) resolved: Option<String>,
}

impl Prepared<'_> {
    pub(super) fn preview(&self) -> String {
        let request = self.additions.masked(self.with_masks.as_ref().unwrap_or(&self.request));
        let request = preview::render(self.tool, &request, &self.arguments);
        self.resolved.iter().cloned().chain([request]).collect::<Vec<_>>().join("\n\n")
    }
}

impl Runtime {
    pub(super) fn prepare<'a>(
        &'a self,
        tool: &'a Tool,
        live: &'a Live,
        mut given: Map<String, Value>,
        resolved: Option<String>,
    ) -> Result<Prepared<'a>, CallError> {
        let graph = &self.surface.schemas;
        if let Some(hooks) = &self.settings.hooks {
            // A hook's rule about 13 must also meet `13.0`.
            arguments::coerce(tool, graph, &mut given);
            hooks.before(tool, &mut given).map_err(|why| {
                CallError::new(
                    Code::Refused,
                    why,
                    "Nothing was sent. This server's owner set that rule.",
                )
            })?;
        }
        let arguments = arguments::accept(tool, graph, &live.checker, given)?;
        let fake_server;
        let (server, additions) = match (self.settings.fake_for(tool), &tool.server) {
            (Some(_), _) => {
                fake_server = Server::parse(FAKE_SERVER)
                    .map_err(|why| CallError::not_configured(why, "report this"))?;
                (&fake_server, Additions::for_fake(&self.settings))
            }
            (None, Some(server)) => (server, Additions::resolve(tool, self)?),
            (None, None) => {
                return Err(CallError::not_configured(
                    "the description names no absolute server URL",
                    "pass --base-url, with the API's base path",
                ));
            }
        };
        let encode = |arguments: &Value, supplied: &SuppliedArguments| {
            match &tool.binding {
                Binding::Http(route) => http::encode(tool, route, server, graph, arguments),
                Binding::Soap(binding) => {
                    soap::encode(tool, binding, server.as_str(), graph, arguments, supplied)
                }
            }
            .map_err(|problem| {
                let problem = redact::without(&additions.secrets, &problem).into_owned();
                CallError::invalid_arguments(vec![problem])
            })
        };
        let supplied = &additions.soap_arguments;
        let (request, with_masks) = match additions.unmasked(&arguments) {
            None => (encode(&arguments, supplied)?, None),
            Some(sent) => {
                let masks = SuppliedArguments::of_masks(supplied.shown.clone());
                (encode(&sent, supplied)?, Some(encode(&arguments, &masks)?))
            }
        };
        if self.reaches_closed(tool, live, server, &request) {
            return Err(CallError::invalid_arguments(vec![routes::ANOTHER_OPERATION.to_owned()]));
        }
        let server = server.to_string();
        Ok(Prepared { tool, server, arguments, request, with_masks, additions, resolved })
    }

    /// A call of a fake API is judged by the URL that it would have had.
    fn reaches_closed(&self, tool: &Tool, live: &Live, server: &Server, request: &Request) -> bool {
        let Some(path) = request.address.strip_prefix(server.stem()) else { return false };
        if routes::may_displace(tool, path) {
            return true;
        }
        let server = tool.server.as_ref().unwrap_or(server);
        let closed = || self.closed_at(server.origin());
        let rivals = live.rivals.get_or_init(|| routes::rivals(closed(), tool));
        let (hides_slash, may_shrink) = (routes::hides_slash(path), routes::may_shrink(path));
        if rivals.is_empty() && !hides_slash && !may_shrink {
            return false;
        }
        let url = format!("{}{path}?{}", server.stem(), request.query.join("&"));
        Url::parse(&url).is_ok_and(|url| {
            let aim = (request.method.as_str(), &url);
            let is_spelt = match may_shrink {
                true => routes::spells_closed(closed(), tool, aim),
                false => routes::spells_closed(rivals.iter(), tool, aim),
            };
            is_spelt || (hides_slash && routes::decodes_to_closed(closed(), tool, aim))
        })
    }
}
