use serde_json::{Map, Value};
use toolkiln_surface::Guard;

use super::names::{folded, overlap};

/// Fills in a pinned value with its secrets masked, and refuses anything that could stand in for a guarded one.
pub(super) fn enforce(guard: &Guard, arguments: &mut Value) -> Result<(), String> {
    walk(arguments, &guard.path, guard.shown().as_ref(), true).map_err(|()| {
        let path = guard.path.join(".");
        match guard.pinned {
            Some(_) => {
                format!("`{path}` is set by this server, and cannot be given in any spelling")
            }
            None => format!("`{path}` is limited, and must be given once, under exactly that name"),
        }
    })
}

fn walk(
    value: &mut Value,
    path: &[String],
    pinned: Option<&Value>,
    is_top: bool,
) -> Result<(), ()> {
    let Some((name, rest)) = path.split_first() else { return Ok(()) };
    let members = match (value, pinned) {
        (Value::Object(members), _) => members,
        (Value::Array(items), None) => {
            return items.iter_mut().try_for_each(|item| walk(item, path, None, false));
        }
        // The limit's schema refuses any other type; a pin would have nowhere to go.
        (_, None) => return Ok(()),
        (_, Some(_)) => return Err(()),
    };
    // Servers fold case, and read `amount[]` or `amount ` as `amount`. Top-level names are all declared.
    if !is_top && members.keys().any(|key| key != name && overlap(&folded(key), &folded(name))) {
        return Err(());
    }
    match pinned {
        Some(pinned) if rest.is_empty() => match members.insert(name.clone(), pinned.clone()) {
            Some(given) if given != *pinned => Err(()),
            _ => Ok(()),
        },
        Some(_) => {
            walk(members.entry(name).or_insert_with(|| Map::new().into()), rest, pinned, false)
        }
        None => members.get_mut(name).map_or(Ok(()), |member| walk(member, rest, None, false)),
    }
}
