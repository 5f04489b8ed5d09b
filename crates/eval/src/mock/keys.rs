//! Which field tells records apart, and which argument names it.

use toolkiln_base::words;
use toolkiln_runtime::fake::{Key, KeyForm, Path};
use toolkiln_schema::{Keyword, Need, Slot, Types};

use super::call::Given;
use super::kind::Use;
use super::rules::Verb;
use super::shape::{Shape, singular};

/// The likeliest are first.
const KEY_WORDS: &[&str] =
    &["id", "sid", "uuid", "guid", "uid", "key", "number", "token", "code", "slug", "name"];

type Fields<'a> = [(&'a str, Shape<'a>)];

/// The argument that picks a record where no placeholder does.
pub(super) fn argument<'a>(of: &Use<'_, 'a>) -> Option<Given<'a>> {
    let (noun, mut given) = (&of.target.noun, of.call.values());
    given.retain(|it| it.shape.is_scalar() || it.shape.item().is_some_and(|it| it.is_scalar()));
    let rank = |given: &Given<'_>| {
        let mut words = singular(words::lower(given.name));
        // A project's category is not picked by `project_id`.
        let is_of_owner = noun.iter().any(|it| words.contains(it)) && !words.contains(noun.last()?);
        words.retain(|word| !noun.contains(word));
        match &words[..] {
            _ if is_of_owner => None,
            [] => Some(KEY_WORDS.len()),
            [word] => KEY_WORDS.iter().position(|key| key == word),
            _ => None,
        }
    };
    // In a change, a member with such a name is as likely a new value.
    let only_picks = matches!(of.target.verb, Verb::Get | Verb::Delete);
    let picking = given.iter().filter(|it| only_picks || it.path.len() == 1);
    let named = picking.filter_map(|it| Some((rank(it)?, it))).min_by_key(|(rank, _)| *rank);
    let mut required = given.iter().filter(|it| it.required && only_picks);
    let only = required.next().filter(|_| required.next().is_none());
    named.map(|(_, it)| it).or(only).cloned()
}

/// `picker` is the argument that picks a record. Without one, a key is only known by its name.
pub(super) fn of(picker: Option<&Given<'_>>, noun: &[String], fields: &Fields<'_>) -> Option<Key> {
    let words = picker.map(|it| words::lower(it.name)).unwrap_or_default();
    let own: Vec<_> = words.iter().filter(|word| !noun.contains(word)).cloned().collect();
    let told = [words.concat(), own.concat(), noun.concat() + &words.concat()];
    let key_words = own.iter().filter(|word| KEY_WORDS.contains(&word.as_str())).cloned();
    let number = (own == ["index"]).then(|| "number".to_owned());
    let told: Vec<_> =
        told.into_iter().chain(key_words).chain(number).filter(|_| picker.is_some()).collect();
    let usual = KEY_WORDS.iter().flat_map(|word| [(*word).to_owned(), noun.concat() + word]);
    let usual: Vec<_> = usual.take(if picker.is_some() { usize::MAX } else { 10 }).collect();
    let wants_text = picker.is_some_and(|it| it.shape.types().is_just(Types::STRING));
    let fits = |(_, shape): &(Path, Shape<'_>)| !wants_text || shape.types().allows(Types::STRING);
    let exact = told.iter().find_map(|name| named(fields, name));
    let is_exact = exact.is_some() && !words.iter().any(|word| word == "or");
    let found = exact.or_else(|| usual.iter().filter_map(|name| named(fields, name)).find(fits));
    let field = found.as_ref().map(|(path, _)| path.clone());
    let field = field.or_else(|| Some(vec![picker?.name.to_owned()]))?;
    let others =
        ["id", "key", "slug", "name"].into_iter().filter(|_| !is_exact && picker.is_some());
    let aliases = others.filter_map(|name| named(fields, name)).map(|(path, _)| path);
    let aliases = aliases.filter(|path| *path != field && path.len() == 1).flatten().collect();
    let picker = picker.map(|it| it.shape.item().unwrap_or_else(|| it.shape.clone()));
    Some(Key { form: form(picker, found.map(|(_, shape)| shape), noun), field, aliases })
}

/// A scalar of this folded name, in the record or in its `metadata`.
fn named<'a>(fields: &Fields<'a>, wanted: &str) -> Option<(Path, Shape<'a>)> {
    let within = |fields: &Fields<'a>| {
        let found =
            fields.iter().find(|(name, it)| words::folded(name) == wanted && it.is_scalar());
        found.map(|(name, shape)| (vec![(*name).to_owned()], shape.clone()))
    };
    within(fields).or_else(|| {
        let (outer, metadata) = fields.iter().find(|(name, _)| *name == "metadata")?;
        let (path, shape) = within(&metadata.members())?;
        Some(([vec![(*outer).to_owned()], path].concat(), shape))
    })
}

/// A new key must pass as the argument that picks it.
fn form(picker: Option<Shape<'_>>, field: Option<Shape<'_>>, noun: &[String]) -> KeyForm {
    let is_number =
        |shape: &Shape<'_>| shape.types() != Types::ANY && shape.types().allows(Types::INTEGER);
    if field.as_ref().or(picker.as_ref()).is_some_and(is_number) {
        return KeyForm::Number;
    }
    let like = |shape: &Shape<'_>| {
        let limits = [Keyword::Pattern, Keyword::Format, Keyword::MinLength];
        let is_limited = limits.into_iter().any(|keyword| shape.view().has(keyword));
        let schema = *shape.ids.first().filter(|_| is_limited)?;
        let slot = Slot { name: "key", required: true, description: None, schema };
        let example = shape.graph.example(&[slot], |_| Need::Content).shift_remove("key")?;
        Some(KeyForm::Like(example.as_str()?.to_owned()))
    };
    let prefix = noun.last().filter(|_| !picker.as_ref().is_some_and(is_number));
    let plain = || KeyForm::Prefixed(prefix.map(|word| format!("{word}-")).unwrap_or_default());
    picker.iter().chain(&field).find_map(like).unwrap_or_else(plain)
}
