//! Starts and single calls, through each way to serve.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::Result;
use crate::inputs::{Format, Resource, records};
use crate::rig::{
    Api, Era, Finding, Growth, Lab, Measure, Session, Site, Table, Transport, verify,
};

/// In records, which makes a little over 10 MB.
pub(super) const LARGE_REPLY: usize = 9973;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    Read,
    /// The first part of a list of this many records.
    List(usize),
    /// One value that a JMESPath filter picks from such a list.
    Select(usize),
    /// The second part of such a list, which is kept.
    NextPart(usize),
    ConfirmedWrite,
    UnattendedWrite,
    Search,
    Describe,
}

impl Call {
    fn surface(self) -> &'static str {
        if matches!(self, Self::Search | Self::Describe) { "search" } else { "flat" }
    }

    fn records(self) -> Option<usize> {
        match self {
            Self::List(count) | Self::Select(count) | Self::NextPart(count) => Some(count),
            _ => None,
        }
    }

    /// The tool, its arguments, and a pointer into the result with what must be there.
    fn exchange(
        self,
        session: &mut Session,
        is_soap: bool,
    ) -> Result<(String, Value, &'static str, Value)> {
        let tool = |verb| Resource::nth(0).tool(verb);
        let (first, body) = (Value::from(records::name(1)), json!({"name": "Oak"}));
        let name = if is_soap { "/body/item/name" } else { "/body/name" };
        Ok(match self {
            Self::Read => (tool("get"), json!({"id": 1}), name, first),
            Self::List(count) => {
                (tool("list"), Api::asking_for(count), "/body/items/0/name", first)
            }
            Self::Select(count) => {
                let mut arguments = Api::asking_for(count);
                arguments["_select"] = format!("items[?id == `{count}`].name").into();
                (tool("list"), arguments, "/body/0", records::name(count).into())
            }
            Self::NextPart(count) => {
                let mut list = session.call(&tool("list"), &Api::asking_for(count))?;
                let arguments = list["truncated"]["next_part"]["arguments"].take();
                ("read_result".to_owned(), arguments, "/truncated/part", 2.into())
            }
            Self::ConfirmedWrite => (tool("create"), json!({"body": body}), name, first),
            Self::UnattendedWrite => (tool("update"), json!({"id": 1, "body": body}), name, first),
            Self::Search | Self::Describe => {
                let arguments = json!({"name": tool("create")});
                ("describe_tool".to_owned(), arguments, "/name", tool("create").into())
            }
        })
    }

    /// Also checks that each call asked the user and reached the API exactly as often as it should.
    pub(super) fn time(self, site: &Site, mut session: Session) -> Result<Measure> {
        let (Lab { api, effort, .. }, process) = (site.lab, session.server.id);
        if self == Self::Search {
            return effort.per_call(process, |at| session.search(at));
        }
        let is_soap = site.recipe.format == Format::Wsdl;
        let (tool, arguments, pointer, wanted) = self.exchange(&mut session, is_soap)?;
        let reaches_api = !matches!(self, Self::NextPart(_) | Self::Describe);
        let (each, earlier) = ([reaches_api, self == Self::ConfirmedWrite], api.requests());
        let expected = format!("{wanted} at {pointer}");
        effort.per_call(process, |at| {
            let result = session.call(&tool, &arguments)?;
            verify(result.pointer(pointer) == Some(&wanted), &expected, &result)?;
            let seen = [api.requests() - earlier, session.client.questions];
            let is_right = seen == each.map(|happens| usize::from(happens) * (at + 1));
            verify(is_right, "other counts of requests and questions", format_args!("{seen:?}"))
        })
    }
}

#[derive(Clone, Copy)]
enum Program {
    Toolkiln,
    /// `toolkiln serve DIR`.
    Project,
    /// The project, built.
    Emitted,
}

#[derive(Clone, Copy)]
struct Interface(Program, Transport, Era);

const STDIO: Interface = Interface(Program::Toolkiln, Transport::Stdio, Era::Modern);

impl Interface {
    fn open<'a>(self, site: &'a Site, surface: &str) -> Result<Session<'a>> {
        let Self(program, transport, era) = self;
        if !matches!(program, Program::Toolkiln) && !site.path("project").exists() {
            site.ok("serve $APPROVED --out project")?;
        }
        let (program, line) = match program {
            Program::Toolkiln => (site.lab.toolkiln.clone(), "serve $APPROVED"),
            Program::Project => (site.lab.toolkiln.clone(), "serve project"),
            Program::Emitted => (build(site)?, ""),
        };
        let line = format!("{line} --surface {surface} --base-url {}", site.lab.api.base_url());
        Session::open(site, &program, &line, transport, era)
    }

    fn time(self, site: &Site, call: Call) -> Result<Measure> {
        call.time(site, self.open(site, call.surface())?)
    }
}

/// Builds the project once, in our own target folder, where many of its dependencies already are.
fn build(site: &Site) -> Result<PathBuf> {
    let (Lab { target, is_smoke, .. }, built) = (site.lab, site.path("emitted-server"));
    if built.exists() {
        return Ok(built);
    }
    let (profile, folder) = if *is_smoke { ("dev", "debug") } else { ("release", "release") };
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--quiet", "--locked", "--profile", profile, "--target-dir"]).arg(target);
    let status = cargo.arg("--manifest-path").arg(site.path("project/Cargo.toml")).status()?;
    verify(status.success(), "the emitted project to build", status)?;
    std::fs::copy(target.join(folder).join("estate-mcp"), &built)?;
    Ok(built)
}

pub(super) fn rows(lab: &Lab, table: &mut Table) -> Result {
    let large = lab.size(LARGE_REPLY);
    let read = ("read", Format::Json, Call::Read);
    let read_large = ("read-large", Format::Json, Call::List(large));
    let write = ("confirmed-write", Format::Json, Call::ConfirmedWrite);
    let search = ("search", Format::Json, Call::Search);
    let soap = ("soap", Format::Wsdl, Call::Read);
    let on_stdio = [
        read,
        read_large,
        ("select-large", Format::Json, Call::Select(large)),
        ("next-part", Format::Json, Call::NextPart(large)),
        write,
        ("unattended-write", Format::Json, Call::UnattendedWrite),
        soap,
        ("soap-large", Format::Wsdl, Call::List(large)),
        search,
        ("describe", Format::Json, Call::Describe),
    ];
    let (modern, legacy) = (Era::Modern, Era::Legacy);
    let interfaces: [(_, _, &[_]); 6] = [
        ("stdio", STDIO, &on_stdio),
        ("stdio-legacy", Interface(Program::Toolkiln, Transport::Stdio, legacy), &[read, write]),
        (
            "http",
            Interface(Program::Toolkiln, Transport::Http, modern),
            &[read, read_large, write, soap, search],
        ),
        ("http-legacy", Interface(Program::Toolkiln, Transport::Http, legacy), &[read]),
        ("project", Interface(Program::Project, Transport::Stdio, modern), &[read]),
        (
            "emitted",
            Interface(Program::Emitted, Transport::Stdio, modern),
            &[read, read_large, write, search],
        ),
    ];
    for (name, interface, calls) in interfaces {
        for (row, surface) in [("start", "search"), ("full-list", "flat")] {
            table.row(&format!("{name}/{row}"), || {
                let site = Site::of(lab, lab.usual(Format::Json))?;
                let measure = lab.effort.median(|| match interface.open(&site, surface)? {
                    session if surface == "flat" => session.until_full_list(),
                    session => session.until_first_search(),
                })?;
                Ok(Finding::new(&site, measure))
            })?;
        }
        for &(row, format, call) in calls {
            table.row(&format!("{name}/{row}"), || {
                let site = Site::of(lab, lab.usual(format))?;
                let input = match call.surface() {
                    "search" => site.to_string(),
                    _ => lab.api.reply_size(format == Format::Wsdl, call.records()) + " reply",
                };
                Ok(Finding::new(input, interface.time(&site, call)?))
            })?;
        }
    }
    Ok(())
}

pub(super) fn growth_rows(lab: &Lab, table: &mut Table) -> Result {
    let counts = [1, 10].map(|times| lab.size(LARGE_REPLY / 10) * times);
    let list: fn(usize) -> Call = Call::List;
    for (name, format, call) in [
        ("read", Format::Json, list),
        ("select", Format::Json, Call::Select),
        ("soap", Format::Wsdl, list),
    ] {
        table.row(&format!("growth/reply/{name}"), || {
            let site = Site::of(lab, lab.recipe(format, 2))?;
            let sizes = counts.map(|count| lab.api.reply_size(format == Format::Wsdl, Some(count)));
            Finding::growth(sizes.join(" → "), counts, Growth::TENFOLD, |count| {
                STDIO.time(&site, call(count))
            })
        })?;
    }
    Ok(())
}
