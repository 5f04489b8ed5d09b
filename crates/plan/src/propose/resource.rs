//! Reads that have an address: one record, picked by its path alone.

use toolkiln_base::Risk;
use toolkiln_base::wire::Location;
use toolkiln_ir::Api;
use toolkiln_overlay::Change;
use toolkiln_schema::Types;

use super::route::Segment;
use super::{Proposal, Rule, Subject};

const ADDRESSABLE: Rule = Rule::new::<75>("resource.by_path");

pub(super) fn propose(api: &Api, subject: &Subject<'_>) -> Option<Proposal> {
    let path = subject.path().filter(|path| path.method == "GET" && subject.risk == Risk::Read)?;
    let Segment::Open(_) = path.segments.last()? else { return None };
    let is_addressed = subject
        .arguments()
        .filter(|(_, input)| input.required && api.schemas.only_value(input.schema).is_none())
        .all(|(_, input)| {
            let types = api.schemas.meant_types(input.schema);
            input.placement.parameter().is_some_and(|it| it.location == Location::Path)
                && !types.is_just(Types::ARRAY)
                && !types.is_just(Types::OBJECT)
        });
    let (change, reason) = (
        Change::Resource { operation: subject.key() },
        "it reads one record, which its path names",
    );
    (is_addressed && subject.operation.deprecated.is_none())
        .then(|| ADDRESSABLE.proposes(subject.tool.stable_name(), change, reason.to_owned()))
}
