use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use toolkiln_base::ArgumentName;
use toolkiln_ir::Input;

/// A distinct, portable name for each input, whatever order they were declared in.
pub(crate) fn names(inputs: &[Arc<Input>]) -> Vec<ArgumentName> {
    let spelled = |index: usize| inputs[index].placement.name_and_part();
    let mut names: Vec<_> =
        (0..inputs.len()).map(|index| ArgumentName::nearest(spelled(index).0)).collect();
    if names.len() < 2 || names.iter().collect::<HashSet<_>>().len() == names.len() {
        return names;
    }
    let mut parts: HashMap<ArgumentName, HashSet<&str>> = HashMap::default();
    for (index, name) in names.iter().enumerate() {
        parts.entry(name.clone()).or_default().insert(spelled(index).1);
    }
    for (index, name) in names.iter_mut().enumerate() {
        if parts[name].len() > 1 && spelled(index).1 != "body" {
            *name = ArgumentName::nearest(&format!("{}_{name}", spelled(index).1));
        }
    }

    // A name that the document spells exactly so has the first claim to it.
    let mut order: Vec<_> = (0..inputs.len()).collect();
    order.sort_by_key(|index| (names[*index].as_str() != spelled(*index).0, spelled(*index)));
    let mut taken = HashSet::default();
    order.retain(|index| !taken.insert(names[*index].clone()));
    let mut numbers = HashMap::default();
    for index in order {
        let free = numbers
            .entry(names[index].clone())
            .or_insert(2..)
            .map(|number| names[index].numbered(number))
            .find(|name| taken.insert(name.clone()));
        names[index] = free.unwrap_or_else(|| names[index].clone());
    }
    names
}
