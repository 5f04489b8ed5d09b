//! Turns a path key into templates, and makes them agree with the declared parameters.

use std::sync::Arc;

use toolkiln_base::wire::{Encoding, Location, Parameter, Piece, Placement, Style, Template};
use toolkiln_ir::{Derivation, FindingId, Input};
use toolkiln_schema::{Schema, Types};

use super::Reader;
use super::item::Item;

type Inputs = Vec<Arc<Input>>;

fn position(inputs: &Inputs, location: Location, matches: impl Fn(&str) -> bool) -> Option<usize> {
    let is_it = |parameter: &Parameter| parameter.location == location && matches(&parameter.name);
    inputs.iter().position(|input| input.placement.parameter().is_some_and(is_it))
}

/// The braces of a pattern such as `{id:[0-9]{3}}` do not start another placeholder.
fn without_inner_braces(key: &str) -> String {
    let (mut depth, mut in_pattern) = (0usize, false);
    let is_kept = |c: &char| {
        depth += usize::from(*c == '{');
        let is_inner = in_pattern && depth > 1 && matches!(c, '{' | '}');
        depth = depth.saturating_sub(usize::from(*c == '}'));
        in_pattern = depth > 0 && (in_pattern || *c == ':');
        !is_inner
    };
    key.chars().filter(is_kept).collect()
}

impl<'a> Reader<'a> {
    /// The path, and the fixed query if the key has one.
    pub(super) fn route(
        &mut self,
        key: &str,
        at: Item<'a>,
        inputs: &mut Inputs,
    ) -> Result<(Template, Option<Template>), FindingId> {
        let key = without_inner_braces(key);
        let sent = key.split('#').next().unwrap_or_default().trim();
        // RFC 6570's `{?a,b}` only repeats the declared query parameters.
        let sent = sent.split("{?").next().unwrap_or_default();
        let (path, query) = sent.split_once('?').unwrap_or((sent, ""));
        let path = self.repair_path(path, at, inputs);
        let query = self.fixed_query(query, at, inputs);
        let climbs = path.split('/').any(|part| {
            matches!(part.to_ascii_lowercase().replace("%2e", ".").as_str(), "." | "..")
        });
        let (Some(mut path), Some(mut query), false) =
            (Template::parse(&path), Template::parse(&query), climbs)
        else {
            let message = "the path has unpaired braces, or a `.` or `..` segment".to_owned();
            return Err(self.record.error("path::invalid", at, message));
        };
        for piece in path.0.iter_mut().chain(&mut query.0) {
            if let Piece::Placeholder(name) = piece {
                *name = self.bind(name, at, inputs);
            }
        }
        let is_unused = |parameter: &Parameter| {
            parameter.location == Location::Path
                && !path
                    .placeholders()
                    .chain(query.placeholders())
                    .any(|name| name == parameter.name)
        };
        for input in
            inputs.extract_if(.., |input| input.placement.parameter().is_some_and(is_unused))
        {
            let message = format!(
                "the path has no place for the parameter `{}`, which is left out",
                input.placement.name_and_part().0
            );
            self.record.warn("path::unused_parameter", at, message);
        }
        Ok((path, Some(query).filter(|query| !query.0.is_empty())))
    }

    fn repair_path(&mut self, path: &str, at: Item<'a>, inputs: &Inputs) -> String {
        let is_declared =
            |name: &&str| position(inputs, Location::Path, |known| known == *name).is_some();
        let segments = path.strip_prefix('/').unwrap_or(path).split('/');
        let repaired: String = segments
            .map(|segment| match segment.strip_prefix(':').filter(is_declared) {
                Some(name) => format!("/{{{name}}}"),
                None => format!("/{segment}"),
            })
            .collect();
        if repaired != path {
            self.record.warn(
                "path::repaired",
                at,
                format!("the path `{path}` is read as `{repaired}`"),
            );
        }
        repaired
    }

    /// The pairs that are always sent. A caller cannot send another value for one of them.
    fn fixed_query(&mut self, query: &str, at: Item<'a>, inputs: &mut Inputs) -> String {
        let mut fixed = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Some(declared) = position(inputs, Location::Query, |known| known == name) {
                if value.starts_with('{') || pair.ends_with('=') {
                    continue;
                }
                inputs.remove(declared);
                self.record.note(
                    "path::fixed_query",
                    at,
                    format!("the path fixes `{name}`, so it is no argument"),
                );
            }
            fixed.push(pair);
        }
        fixed.join("&")
    }

    /// The name of the parameter that fills `placeholder`, which is declared here if need be.
    fn bind(&mut self, placeholder: &str, at: Item<'a>, inputs: &mut Inputs) -> String {
        if position(inputs, Location::Path, |name| name == placeholder).is_some() {
            return placeholder.to_owned();
        }
        // Frameworks write `{+rest}`, `{rest*}`, `{name=shelves/*}` and `{id:int}`.
        let (marked, pattern) = placeholder.split_once(['=', ':']).unwrap_or((placeholder, ""));
        let bare = marked.trim_matches(['+', '*', '?', ' ']);
        let multi_segment = marked.contains(['+', '*'])
            || pattern.contains('/')
            || matches!(pattern, "**" | "path" | ".*" | ".+");
        let declared = position(inputs, Location::Path, |name| name == bare)
            .or_else(|| position(inputs, Location::Path, |name| name.eq_ignore_ascii_case(bare)));
        if let Some(index) = declared
            && let Placement::Parameter(parameter) =
                &mut Arc::make_mut(&mut inputs[index]).placement
        {
            parameter.encoding.multi_segment |= multi_segment;
            return parameter.name.clone();
        }
        self.record.warn(
            "path::undeclared_parameter",
            at,
            format!("`{{{bare}}}` is not declared, and is taken as text"),
        );
        let origin = self
            .record
            .provenance
            .add(at.into(), Derivation::Default { rule: "path.undeclared_parameter" });
        let encoding = Encoding { multi_segment, ..Encoding::of(Style::Simple) };
        inputs.push(Arc::new(Input {
            placement: Placement::Parameter(Parameter {
                location: Location::Path,
                name: bare.to_owned(),
                encoding,
            }),
            required: true,
            deprecated: false,
            description: None,
            schema: self.store.add(Schema::of(Types::STRING | Types::INTEGER), origin),
            example: None,
            origin,
        }));
        bare.to_owned()
    }
}
