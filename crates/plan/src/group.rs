use toolkiln_base::wire::Piece;
use toolkiln_base::words;
use toolkiln_ir::Operation;

use crate::Decision;

/// The first tag, or else the first segment of the path that names a resource.
pub(crate) fn of(operation: &Operation) -> Decision<String> {
    let mut tags = operation.tags.iter().map(|tag| (words::snake(&tag.value), tag.origin));
    if let Some((group, origin)) = tags.find(|(group, _)| !group.is_empty()) {
        return Decision::normalized(group, "group.tag", origin);
    }
    let resource = literal_segments(operation).find(|segment| !is_boilerplate(segment));
    let group = resource.map(|segment| words::snake(segment.split('.').next().unwrap_or_default()));
    let group = group.filter(|group| !group.is_empty()).unwrap_or_else(|| "other".to_owned());
    Decision::by_default(group, "group.path", operation.key.origin)
}

pub(crate) fn literal_segments(operation: &Operation) -> impl DoubleEndedIterator<Item = &str> {
    let literals =
        operation.binding.value.route().into_iter().flat_map(|route| &route.path.0).filter_map(
            |piece| match piece {
                Piece::Literal(text) => Some(text),
                Piece::Placeholder(_) => None,
            },
        );
    literals.flat_map(|text| text.split('/')).filter(|segment| !segment.is_empty())
}

/// `api`, `v2`, `2010-04-01` and the like, which say nothing about an operation.
pub(crate) fn is_boilerplate(segment: &str) -> bool {
    let is_version =
        segment.trim_start_matches(['v', 'V']).starts_with(|c: char| c.is_ascii_digit());
    is_version || ["api", "apis", "rest"].iter().any(|word| word.eq_ignore_ascii_case(segment))
}
