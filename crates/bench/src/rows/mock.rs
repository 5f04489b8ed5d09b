//! The mock, with ten times the records in one collection.

use serde_json::{Value, json};

use super::store::RECORDS;
use crate::Result;
use crate::inputs::{Format, Resource, records};
use crate::rig::{Finding, Growth, Lab, Session, Site, Table, verify};

/// Makes a call about the record with an id, and checks the result.
type Call = fn(&mut Session, usize) -> Result;

fn expect(
    session: &mut Session,
    verb: &str,
    arguments: Value,
    at: &str,
    wanted: &str,
) -> Result<Value> {
    let result = session.call(&Resource::nth(0).tool(verb), &arguments)?;
    verify(result.pointer(at).is_some_and(|it| it == wanted), wanted, &result)?;
    Ok(result)
}

const READ: Call = |session, id| {
    expect(session, "get", json!({"id": id}), "/body/name", &records::name(id)).map(drop)
};

const CALLS: [(&str, Growth, Call); 5] = [
    ("read", Growth::NONE, READ),
    ("update", Growth::NONE, |session, id| {
        let arguments = json!({"id": id, "body": {"name": "Oak"}});
        expect(session, "update", arguments, "/body/name", "Oak").map(drop)
    }),
    ("create-and-delete", Growth::NONE, |session, _| {
        let made =
            expect(session, "create", json!({"body": {"name": "Oak"}}), "/body/name", "Oak")?;
        session.call(&Resource::nth(0).tool("delete"), &json!({"id": made["body"]["id"]})).map(drop)
    }),
    ("first-page", Growth::NONE, |session, _| {
        expect(session, "list", json!({"limit": 17}), "/body/items/16/name", &records::name(17))
            .map(drop)
    }),
    // A filter has every record to look at.
    ("filter", Growth::TENFOLD, |session, id| {
        let name = records::name(id);
        expect(session, "list", json!({"name": name}), "/body/items/0/name", &name).map(drop)
    }),
];

/// Writes the fixtures if need be, and serves them.
fn serve<'a>(site: &'a Site, count: usize) -> Result<Session<'a>> {
    let file = format!("fixtures-{count}.json");
    if !site.path(&file).exists() {
        let fixtures = records::fixtures(1, count, site.lab.seed);
        site.write(&file, json!({"version": 1, "fixtures": fixtures}))?;
    }
    Session::stdio(site, &format!("serve $APPROVED --surface flat --mock --fixtures {file}"))
}

pub(super) fn rows(lab: &Lab, table: &mut Table) -> Result {
    let counts = [1, 10].map(|times| lab.size(RECORDS).max(17) * times);
    let sizes = || format!("{} → {} records", counts[0], counts[1]);
    let small = || Site::of(lab, lab.recipe(Format::Json, 2));
    table.row("growth/mock/start", || {
        let site = small()?;
        Finding::growth(sizes(), counts, Growth::TENFOLD, |count| {
            lab.effort.median(|| {
                let mut session = serve(&site, count)?;
                READ(&mut session, count).and_then(|()| session.until_now())
            })
        })
    })?;
    for (name, allowed, call) in CALLS {
        table.row(&format!("growth/mock/{name}"), || {
            let site = small()?;
            Finding::growth(sizes(), counts, allowed, |count| {
                let mut session = serve(&site, count)?;
                // A prime stride spreads the ids over the collection.
                lab.effort
                    .per_call(session.server.id, |at| call(&mut session, 1 + at * 7919 % count))
            })
        })?;
    }
    Ok(())
}
