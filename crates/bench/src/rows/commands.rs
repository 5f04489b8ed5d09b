//! The commands that are measured at one size only.

use serde_json::json;

use super::calls::LARGE_REPLY;
use super::jobs::names_the_last;
use crate::Result;
use crate::inputs::{Format, Resource, records};
use crate::rig::{Api, Finding, Lab, Site, Table, verify};

/// A row's name, its command line, and what that must say.
const PLAIN: [(&str, &str, &str); 9] = [
    ("init", "init $SPEC --access standard --yes --dir new", "toolkiln.yaml"),
    ("explain", "explain $APPROVED $CREATE", "normalized by rule name.operation_id"),
    ("reject", "reject $API --overlay new/it.json --risk destructive --reason No", "rejected "),
    ("accept", "accept $API --overlay new/it.json --kind projection", "accepted "),
    ("call", r#"call $API $GET --args '{"id": 1}'"#, r#""name":"Record 1""#),
    ("client", "client cursor $APPROVED", "mcpServers"),
    ("key", "key robot --role agent", "tk_"),
    ("schema", "schema config", "max_response_bytes"),
    ("completions", "completions bash", "vendor-refs"),
];

pub(super) fn rows(lab: &Lab, table: &mut Table) -> Result {
    let usual = || Site::of(lab, lab.usual(Format::Json));
    for (name, line, said) in PLAIN {
        table.row(&format!("cli/{name}"), || {
            let site = usual()?;
            let input = if line.contains('$') { site.to_string() } else { String::new() };
            Ok(Finding::new(input, site.time(line, |ran| ran.says(said))?))
        })?;
    }
    for (name, line) in
        [("policy", "policy $APPROVED"), ("inspect-json", "inspect $API --format json")]
    {
        table.row(&format!("cli/{name}"), || {
            let site = usual()?;
            site.finding(line, names_the_last(&site))
        })?;
    }
    table.row("cli/inspect-ir", || {
        let site = usual()?;
        site.finding("inspect $API --format ir", |ran| {
            ran.prints("\"PATCH /", site.recipe.resources)
        })
    })?;
    table.row("cli/search", || {
        let resource = Resource::nth(1);
        let line = format!("search $APPROVED --format json {}", resource.search_query());
        usual()?.finding(&line, |ran| resource.verify_found(&ran.json()?))
    })?;
    table.row("cli/call-large", || {
        let count = lab.size(LARGE_REPLY);
        let size = lab.api.reply_size(false, Some(count));
        let line = format!("call $API $LIST --args '{}'", Api::asking_for(count));
        let measure = usual()?.time(&line, |ran| {
            ran.prints(r#""name":"Record "#, count)?;
            ran.prints(records::PASSWORD, 0)
        })?;
        Ok(Finding::new(format!("{size} reply"), measure))
    })?;
    table.row("cli/vendor-refs", || vendor_refs(lab))?;
    table.row("cli/login", || logins(&usual()?, false))?;
    table.row("cli/logout", || logins(&usual()?, true))
}

fn vendor_refs(lab: &Lab) -> Result<Finding> {
    let site = Site::of(lab, lab.usual(Format::Files))?;
    let url = format!("{}/files/{}/{}", lab.api.origin, site.recipe.name(), site.recipe.file());
    site.write("remote.json", json!({"spec": url, "fetch": {"max_documents": 1_000_000}}))?;
    site.finding("vendor-refs --config remote.json --lock new/refs.lock --record", |_| {
        let pinned = site.read("new/refs.lock")?.matches("/paths/").count();
        verify(pinned == site.recipe.resources * 2, "a pin for each path", pinned)
    })
}

/// Logs in and out in turn, and measures one of the two.
fn logins(site: &Site, measures_logout: bool) -> Result<Finding> {
    let url = |step| format!("{}/oauth/{step}", site.lab.api.origin);
    let auth = json!({
        "type": "oauth2",
        "grant": "login",
        "client_id": "bench",
        "token_url": url("token"),
        "device_authorization_url": url("device"),
        "revocation_url": url("revoke"),
    });
    site.configure("oauth.json", json!({"auth": auth}))?;
    let call = r#"call --config oauth.json $GET --args '{"id": 1}'"#;
    let measure = site.lab.effort.median(|| {
        let login = site.ok("login --config oauth.json --device")?;
        site.ok(call)?;
        let logout = site.ok("logout --config oauth.json")?;
        site.run(call)?.exits(1)?.says("missing_credential")?;
        Ok(if measures_logout { logout.measure } else { login.measure })
    })?;
    Ok(Finding::new(site, measure))
}

/// The cost of any process. It fails if the help lists a command that has no row.
pub(super) fn help_row(lab: &Lab, table: &mut Table) -> Result {
    let rows = table.names.clone();
    table.row("cli/help", || {
        let measure = Site::of(lab, lab.recipe(Format::Json, 2))?.time("help", |ran| {
            let (_, listed) = ran.out.split_once("Commands:\n").ok_or("no command is listed")?;
            let lines = listed.lines().take_while(|line| !line.is_empty());
            let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
            let has_row =
                |name: &&str| ["", "help"].contains(name) || rows.contains(&format!("cli/{name}"));
            let missing: Vec<_> = names.filter(|name| !has_row(name)).collect();
            verify(
                missing.is_empty(),
                "a row for each command",
                format_args!("none for {missing:?}"),
            )
        })?;
        Ok(Finding::new("", measure))
    })
}
