use std::sync::Arc;

use toolkiln_base::OperationKey;
use toolkiln_base::wire::{Binding, Method, Route};
use toolkiln_document::Kind;
use toolkiln_ir::{Derivation, FindingId, Input, Operation, Security, Subject};

use super::item::Item;
use super::parameter::Declared;
use super::{Inherited, Reader};

pub(super) const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
/// Each finding about a path holds a copy of it.
const MAX_PATH_BYTES: usize = 4096;
const MAX_PARAMETERS: usize = 5_000;

/// A path item, and the one that it refers to. The first wins where both have a key.
#[derive(Clone, Copy)]
struct PathItem<'a> {
    key: &'a str,
    layers: [Item<'a>; 2],
}

impl<'a> Reader<'a> {
    pub(super) fn path_item(
        &mut self,
        item: Item<'a>,
        inherited: &Inherited,
        into: &mut Vec<Operation>,
    ) {
        if item.key().len() > MAX_PATH_BYTES {
            self.record.subject = Subject::Document;
            let message = format!(
                "this path is over {MAX_PATH_BYTES} bytes long, and its operations are left out"
            );
            self.record.error("path::unresolved", item, message);
            return;
        }
        self.record.subject = Subject::Path(item.key().to_owned());
        let target = match self.follow(item) {
            Ok(target) => target,
            Err(cause) => {
                let cause = self.record.findings[cause.0].clone();
                let message =
                    format!("the operations of `{}` are missing: {}", item.key(), cause.message);
                let id = self.record.error("path::unresolved", item, message);
                self.record.findings[id.0].help = cause.help;
                item
            }
        };
        if !matches!(target.kind(), Kind::Map | Kind::Null) {
            self.record.error(
                "path::unresolved",
                item,
                format!("`{}` is not a mapping of operations", item.key()),
            );
        }
        let path = PathItem { key: item.key(), layers: [item, target] };
        let mut methods: Vec<(String, Item<'a>)> = Vec::new();
        for layer in path.layers {
            let usual = layer
                .members()
                .filter(|m| METHODS.iter().any(|name| m.key().eq_ignore_ascii_case(name)));
            let usual = usual.map(|member| (member.key().to_ascii_uppercase(), member));
            let others =
                layer.take_members("additionalOperations").map(|m| (m.key().to_owned(), m));
            for (method, member) in usual.chain(others) {
                if methods.iter().all(|(known, _)| *known != method) {
                    member.consume();
                    methods.push((method, member));
                }
            }
        }
        for (method, member) in methods {
            match Method::new(&method) {
                Some(method) => into.push(self.operation(path, method, member, inherited)),
                None => {
                    _ = self.record.error(
                        "path::unresolved",
                        member,
                        format!("`{method}` is not an HTTP method"),
                    )
                }
            }
        }
    }

    fn operation(
        &mut self,
        path: PathItem<'a>,
        method: Method,
        site: Item<'a>,
        inherited: &Inherited,
    ) -> Operation {
        let key = OperationKey::new(format!("{} {}", method.as_str(), path.key));
        self.record.subject = Subject::Operation(key.clone());
        let mut blockers = Vec::new();
        // No standard allows a reference here, but descriptions in many files often use one.
        let item = self.follow(site).map_err(|finding| blockers.push(finding)).unwrap_or(site);
        if item.kind() != Kind::Map {
            blockers.push(self.record.error(
                "operation::invalid",
                site,
                "the operation is not a mapping".to_owned(),
            ));
        }

        let security = self.security(item).unwrap_or_else(|| inherited.security.clone());
        let mut inputs = self.inputs(path, item, &mut blockers);
        self.drop_credentials(&mut inputs, &security.value);
        let (template, query) = self
            .route(path.key, site, &mut inputs)
            .map_err(|finding| blockers.push(finding))
            .unwrap_or_default();
        let (replies, accept) = self.replies(item);
        let route = Route { method, path: template, query, accept };

        let [own, shared] = path.layers;
        let mut text = |key| {
            self.text(item, key).or_else(|| self.text(own, key)).or_else(|| self.text(shared, key))
        };
        let (summary, description) = (text("summary"), text("description"));
        let tags = item
            .take_list("tags")
            .filter_map(|tag| Some(self.record.source(tag.text()?.to_owned(), tag)));
        Operation {
            tags: tags.collect(),
            key: self.record.source(key, site),
            id: self.text(item, "operationId"),
            summary,
            description,
            deprecated: item
                .take("deprecated")
                .filter(|flag| self.boolean(*flag) == Some(true))
                .map(|flag| self.record.origin(flag)),
            server: [item, own, shared]
                .into_iter()
                .find_map(|owner| self.server(owner))
                .or_else(|| inherited.server.clone()),
            binding: self.record.derived(
                Binding::Http(route),
                site,
                Derivation::Normalized { rule: "route.path_key" },
            ),
            paging: None,
            follow_ups: self.follow_ups(item),
            inputs,
            security,
            replies,
            blockers,
            caveats: Vec::new(),
        }
    }

    fn inputs(
        &mut self,
        path: PathItem<'a>,
        item: Item<'a>,
        blockers: &mut Vec<FindingId>,
    ) -> Vec<Arc<Input>> {
        let shared = path.layers.into_iter().find(|layer| layer.peek("parameters").is_some());
        // The operation's own come last, and replace the path's.
        let sites =
            shared.into_iter().chain([item]).flat_map(|owner| owner.take_list("parameters"));
        if let Err(finding) = self.afford(sites.clone().take(MAX_PARAMETERS + 1).count(), item) {
            blockers.push(finding);
            return Vec::new();
        }
        let mut inputs: Vec<Arc<Input>> = Vec::new();
        let (mut body, mut fields) = (None, Vec::new());
        for site in sites {
            match self.parameter(site) {
                Declared::Input(input) => {
                    let same = |other: &&mut Arc<Input>| match (
                        other.placement.parameter(),
                        input.placement.parameter(),
                    ) {
                        (Some(a), Some(b)) => a.is(b.location, &b.name),
                        (a, b) => a.is_none() && b.is_none(),
                    };
                    match inputs.iter_mut().find(same) {
                        Some(earlier) => *earlier = input,
                        None => inputs.push(input),
                    }
                }
                Declared::Body(parameter) => {
                    let name = |item: Item<'a>| item.peek("name").and_then(Item::text);
                    if let Some(lost) =
                        body.replace(parameter).filter(|earlier| name(*earlier) != name(parameter))
                    {
                        let message = "a request has one body, so only the last is sent".to_owned();
                        self.record.warn("parameter::dropped", lost, message);
                    }
                }
                Declared::Field(parameter) => fields.push(parameter),
                Declared::Ignored => {}
                Declared::Broken(finding) => blockers.push(finding),
            }
        }

        let body = match item.take("requestBody") {
            Some(site) => self.request_body(site),
            None => self.swagger_body(item, body, &fields),
        };
        inputs.extend(
            body.map_err(|finding| blockers.push(finding)).unwrap_or_default().map(Arc::new),
        );
        inputs
    }

    fn afford(&mut self, parameters: usize, operation: Item<'a>) -> Result<(), FindingId> {
        if parameters > MAX_PARAMETERS {
            let message = format!("this operation has more than {MAX_PARAMETERS} parameters");
            return Err(self.record.error("input::limit", operation, message));
        }
        self.files.expansion.spend(parameters, operation, &mut self.record)
    }

    /// The model is never asked for a credential, even when it is also declared as a parameter.
    fn drop_credentials(&mut self, inputs: &mut Vec<Arc<Input>>, security: &Security) {
        for grant in security.alternatives().iter().flatten() {
            let Some(carrier) =
                self.schemes.get(&grant.scheme).and_then(|s| s.value.carrier.as_ref())
            else {
                continue;
            };
            for input in inputs.extract_if(.., |input| {
                input.placement.parameter().is_some_and(|p| carrier.fills(p))
            }) {
                let message =
                    format!("`{}` is the credential, so it is no argument", carrier.slot().1);
                if let Some(place) = self.record.provenance.place(input.origin) {
                    self.record.note("parameter::credential", place, message);
                }
            }
        }
    }
}
