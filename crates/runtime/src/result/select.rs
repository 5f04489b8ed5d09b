//! Picks from a reply with JMESPath.

use std::sync::LazyLock;

use jmespath::ast::Ast;
use jmespath::{Context, ErrorReason, JmespathError};
use toolkiln_base::text;

use super::selectable::{Data, fields_of};
use crate::json_text::{Json, tokens};

const MAX_EXPRESSION_BYTES: usize = 1000;
/// The library's parser recurses once for each of these.
const OPERATORS: [&str; 11] = ["(", "[", "{", "!", "&", "*", ".", "|", "<", ">", "=="];
const MAX_OPERATORS: usize = 128;
/// Its interpreter takes far more stack for each level.
const MAX_NESTING: usize = 48;
/// How many times larger than the reply a result may get.
const MAX_GROWTH: usize = 16;
/// How much memory a selection may need, and about what each value that it makes takes.
const MAX_WORK_BYTES: usize = 500_000_000;
const VALUE_BYTES: usize = 80;
/// The library adds positions in 32 bits.
const MAX_POSITION: u32 = 1_000_000_000;

static FUNCTIONS: LazyLock<jmespath::Runtime> = LazyLock::new(|| {
    let mut functions = jmespath::Runtime::new();
    functions.register_builtin_functions();
    functions
});

/// An expression that is valid, and whose cost is in proportion to the reply.
#[derive(Clone, Debug)]
pub(crate) struct Selection(String);

impl Selection {
    /// The error is for the model, and follows the argument's name.
    pub(crate) fn new(expression: &str) -> Result<Self, String> {
        if expression.len() > MAX_EXPRESSION_BYTES {
            return Err(format!("is longer than {MAX_EXPRESSION_BYTES} bytes"));
        }
        if OPERATORS.iter().flat_map(|it| expression.matches(it)).count() > MAX_OPERATORS {
            return Err(format!("has more than {MAX_OPERATORS} operators"));
        }
        let tree = jmespath::parse(expression).map_err(|error| {
            format!(
                "is not JMESPath: {}. Write it like items[?state=='open'].{{id: id, name: user.name}}",
                cause(&error)
            )
        })?;
        growth(&tree, 0).map(|_| Self(expression.to_owned()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whatever is taken over from `json` is written as it was there.
    pub(crate) fn apply(&self, json: Json<'_>) -> Result<String, String> {
        let tree = jmespath::parse(&self.0).map_err(|error| cause(&error))?;
        if matches!(tree, Ast::Identity { .. }) {
            return Ok(json.0.to_owned());
        }
        self.run(&tree, Data::new(json, fields_of(&tree)))
    }

    fn run(&self, tree: &Ast, mut data: Data<'_>) -> Result<String, String> {
        let root = data.read(0).ok_or("the reply is nested too deeply")?;
        if self.work_bytes(&data) > MAX_WORK_BYTES {
            return Err("the reply has too many values for so long an expression".to_owned());
        }
        let found = jmespath::interpret(&root, tree, &mut Context::new(&self.0, &FUNCTIONS));
        let mut out = String::new();
        data.write(&found.map_err(|error| cause(&error))?, &mut out);
        Ok(out)
    }

    /// Keys, nulls and fixed values are made for each element that is mapped, however small it is.
    fn work_bytes(&self, data: &Data<'_>) -> usize {
        let maps_members = self.0.replace("[*]", "").contains('*') || self.0.contains("values");
        let elements = data.items + if maps_members { data.members } else { 0 };
        elements.saturating_mul(self.0.len() + self.0.matches(',').count() * VALUE_BYTES)
    }
}

fn cause(error: &JmespathError) -> String {
    let what = match &error.reason {
        ErrorReason::Parse(what) => {
            what.replace("nud token --", "token:").replace("led token --", "token:")
        }
        ErrorReason::Runtime(what) => what.to_string(),
    };
    format!("{} (at character {})", text::shorten(&what, 200), error.offset + 1)
}

/// At most how many times larger than its input the value of `node` is.
fn growth(node: &Ast, depth: usize) -> Result<usize, String> {
    if depth > MAX_NESTING {
        return Err(format!("is nested more than {MAX_NESTING} deep"));
    }
    let growth = |node: &Ast| growth(node, depth + 1);
    // A fixed value that is only compared never reaches the result.
    let compared = |node: &Ast| if let Ast::Literal { .. } = node { Ok(1) } else { growth(node) };
    let within_range = |position: i32| match position.unsigned_abs() <= MAX_POSITION {
        true => Ok(1),
        false => Err(format!("has a position beyond {MAX_POSITION}")),
    };
    let factor = match node {
        Ast::Identity { .. } | Ast::Field { .. } => 1,
        Ast::Index { idx, .. } => within_range(*idx)?,
        Ast::Slice { start, stop, step, .. } => [*start, *stop, Some(*step)]
            .into_iter()
            .flatten()
            .try_fold(1, |_, at| within_range(at))?,
        // Each item of a list that is spelt out can be mapped to another such list.
        Ast::Literal { value, .. } => {
            let written = value.to_string();
            1 + written.len() / 64 + tokens(&written).filter(|token| *token == ",").count()
        }
        Ast::Expref { ast: node, .. }
        | Ast::Flatten { node, .. }
        | Ast::Not { node, .. }
        | Ast::ObjectValues { node, .. } => growth(node)?,
        Ast::Comparison { lhs, rhs, .. } => compared(lhs)?.max(compared(rhs)?),
        Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Condition { predicate: lhs, then: rhs, .. } => growth(lhs)?.max(growth(rhs)?),
        Ast::Projection { lhs, rhs, .. } | Ast::Subexpr { lhs, rhs, .. } => {
            growth(lhs)? * growth(rhs)?
        }
        Ast::MultiList { elements, .. } => side_by_side(elements.iter(), depth)?,
        Ast::MultiHash { elements, .. } => {
            let keys: usize = elements.iter().map(|pair| pair.key.len()).sum();
            side_by_side(elements.iter().map(|pair| &pair.value), depth)? + keys / 128
        }
        Ast::Function { name, args, .. } => match (name.as_str(), &args[..]) {
            _ if FUNCTIONS.get_function(name).is_none() => {
                return Err(format!("calls `{name}`, which JMESPath does not have"));
            }
            ("join", [glue, ..]) if !matches!(glue, Ast::Literal { .. }) => {
                return Err("must give `join` a fixed separator, such as ', '".to_owned());
            }
            ("contains", [whole, part]) => compared(whole)?.max(compared(part)?),
            ("merge", _) => side_by_side(args.iter(), depth)?,
            _ => args
                .iter()
                .try_fold(if name == "to_string" { 2 } else { 1 }, |all: usize, arg| {
                    growth(arg).map(|factor| all.saturating_mul(factor))
                })?,
        },
    };
    match factor <= MAX_GROWTH {
        true => Ok(factor),
        false => Err("repeats too much of the reply; take each field once".to_owned()),
    }
}

/// Values from different fields share nothing, so one adds up only with those from around it.
fn side_by_side<'a>(nodes: impl Iterator<Item = &'a Ast>, depth: usize) -> Result<usize, String> {
    let sized = nodes.map(|node| {
        let mut path = Vec::new();
        source(node, &mut path);
        growth(node, depth + 1).map(|factor| (path, factor))
    });
    let all = sized.collect::<Result<Vec<_>, _>>()?;
    let with_outer = |(path, _): &(Vec<&str>, usize)| {
        all.iter().filter(|(outer, _)| path.starts_with(outer)).map(|(_, factor)| factor).sum()
    };
    Ok(all.iter().map(with_outer).max().unwrap_or(1))
}

/// Adds the fields under which all that `node` reads lies, and says whether it does no more than that.
fn source<'a>(node: &'a Ast, path: &mut Vec<&'a str>) -> bool {
    let inner = match node {
        Ast::Field { name, .. } => {
            path.push(name);
            return true;
        }
        Ast::Subexpr { lhs, rhs, .. } => return source(lhs, path) && source(rhs, path),
        Ast::Projection { lhs: node, .. } | Ast::Flatten { node, .. } => Some(&**node),
        Ast::Function { args, .. } if args.len() == 1 => args.first(),
        _ => None,
    };
    if let Some(inner) = inner {
        source(inner, path);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::result::selectable::MAX_DEPTH;

    #[test]
    fn members_that_an_expression_does_not_name_are_not_missed() {
        let rows = concat!(
            r#"{"n":1,"rows":[{"x":0,"id":2,"s":"b","o":{"p":1,"q":[1]},"t":{"p":1,"q":[2]},"z":1},"#,
            r#"{"id":9,"y":"}","i\u0064":1,"s":"a","o":{"p":1,"q":3},"t":{"p":1,"q":3}},{"id":3,"s":"c","o":{}}]}"#,
        );
        let naming = "rows; rows[0]; rows[:2]; rows[].o; rows[?o].id; rows[?!o]; rows[?id > `1` && s != 'c']; \
            rows[].[id, t || o]; rows[].{a: o.q, b: @}; sort_by(rows, &id); max_by(rows, &id); \
            min_by(rows, &s); reverse(rows); map(&o, rows); not_null(no, rows[0]); sum(rows[].id); \
            join(',', sort(rows[].s)); rows[?starts_with(s, 'a') || ends_with(s, 'b')]; \
            rows[?contains(s, 'a')]; contains(rows, `1`); sort(rows); sort_by(rows, &o)";
        let roaming = "rows[?o == t].id; rows[?o == `{\"p\":1}`]; rows[0].*; length(rows[0]); keys(rows[0]); \
            values(rows[0].o); to_string(rows[0].o); merge(rows[0].o); contains(rows[].o, rows[0].t)";
        for (expressions, is_naming) in [(naming, true), (roaming, false)] {
            for expression in expressions.split("; ") {
                let selection = Selection::new(expression).unwrap();
                let tree = jmespath::parse(expression).unwrap();
                let of_all = selection.run(&tree, Data::new(Json(rows), None));
                assert_eq!(selection.apply(Json(rows)), of_all, "{expression}");
                assert_eq!(fields_of(&tree).is_some(), is_naming, "{expression}");
            }
        }
    }

    #[test]
    fn what_is_picked_keeps_its_digits_and_its_order() {
        let json = Json(
            r#"[{"n":12345678901234567890123,"z":{"b":1.10,"a":1e999},"s":"é"},{"s":2,"s":3}]"#,
        );
        for (expression, wanted) in [
            ("[0].[n, z]", r#"[12345678901234567890123,{"b":1.10,"a":1e999}]"#),
            ("[?s=='é'].{b: z.b}", r#"[{"b":1.10}]"#),
            ("[1].[s, length(@)]", "[3,1]"),
            ("&n", "null"),
        ] {
            assert_eq!(Selection::new(expression).unwrap().apply(json).unwrap(), wanted);
        }
        let deep = format!("{}{}", "[".repeat(9000), "]".repeat(9000));
        assert!(Selection::new("[0]").unwrap().apply(Json(&deep)).is_err());
    }

    #[test]
    fn the_deepest_expressions_fit_the_stack() {
        let deep = format!("{}1{}", "[".repeat(MAX_DEPTH), "]".repeat(MAX_DEPTH));
        let chains = [
            "<a", ">=a", "==a", "!=a", "||a", "&&a", ".a", "|a", "[]", "[*]", "[0]", "[:]", "[?@]",
            ".*",
        ];
        let nests = [("!", ""), ("(", ")"), ("[", "]"), ("{a:", "}"), ("abs(", ")"), ("@<(", ")")];
        for (before, after) in chains.map(|link| ("", link)).into_iter().chain(nests) {
            let of_depth = |n| Selection::new(&format!("{}@{}", before.repeat(n), after.repeat(n)));
            let deepest = (1..=MAX_EXPRESSION_BYTES).rev().find_map(|n| of_depth(n).ok()).unwrap();
            let picked = deepest.apply(Json(&deep));
            assert_eq!(picked.is_err(), before == "abs(", "{before}{after}: {picked:?}");
        }
    }

    #[test]
    fn a_wide_expression_is_not_run_over_very_many_small_values() {
        let fields: Vec<_> = (0..200).map(|n| format!("a{n}")).collect();
        let list = format!("[{}]", ["{}"; 40_000].join(","));
        let wide = Selection::new(&format!("[].[{}]", fields.join(","))).unwrap();
        assert!(wide.apply(Json(&list)).is_err() && wide.apply(Json("[{}]")).is_ok());
        assert!(Selection::new("[].{a: a, b: b}").unwrap().apply(Json(&list)).is_ok());
    }

    #[test]
    fn fields_under_one_parent_do_not_count_as_repeats() {
        let fields: Vec<_> = (0..30).map(|n| format!("a{n}: fields.a{n}")).collect();
        assert!(Selection::new(&format!("[].{{{}}}", fields.join(","))).is_ok());
        assert!(Selection::new(&["{a:{b:[a.b,a],c:a.c}}"; 9].join("|")).is_err());
    }

    #[test]
    fn an_expression_that_could_explode_is_refused() {
        let many_fields: Vec<_> = (0..40).map(|n| format!("field_{n}: user_{n}.name")).collect();
        assert!(Selection::new(&format!("[].{{{}}}", many_fields.join(","))).is_ok());
        assert!(Selection::new(&format!("[?contains(`{:?}`, id)]", [7; 99])).is_ok());
        for expression in [
            ["[@,@]"; 20].join("|"),
            ["{a:a,b:a}|{a:@}"; 20].join("|"),
            ["merge({a:@},{b:@})"; 20].join("|"),
            ["to_string([@])"; 20].join("|"),
            "`[1,1,1,1]`[].[".repeat(20) + "@" + &"]".repeat(20),
            "join(to_string(@), [].name)".to_owned(),
            "[1::2147483647]".to_owned(),
            "[99999999999]".to_owned(),
            "nothing(@)".to_owned(),
            "(".repeat(999),
            "{a:".repeat(MAX_OPERATORS),
        ] {
            assert!(Selection::new(&expression).is_err(), "{expression}");
        }
    }
}
