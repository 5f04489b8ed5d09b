//! The files that people read.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use toolkiln_base::{Risk, markdown, text};
use toolkiln_runtime::Grant;
use toolkiln_surface::{Offer, Prefix, Surface};

use crate::{Api, Inputs};

/// Clients put a server's name before each tool's, and limit the two together.
const MAX_NAME_BYTES: usize = 13;

/// What a server of these APIs is called: as its one API is, or else by as many prefixes as fit.
pub fn server_name<'a>(
    apis: impl IntoIterator<Item = (Option<&'a Prefix>, &'a Surface)>,
) -> String {
    let mut words = apis
        .into_iter()
        .map(|(prefix, surface)| prefix.map_or(surface.service.name.as_str(), Prefix::as_str));
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| match name.len() + word.len() < MAX_NAME_BYTES {
        true => format!("{name}-{word}"),
        false => name,
    })
}

impl Inputs {
    fn name(&self) -> String {
        server_name(self.apis.iter().map(|api| (api.prefix.as_ref(), &api.surface)))
    }

    pub fn offers(&self) -> impl Iterator<Item = Offer<'_>> {
        self.apis.iter().flat_map(|api| api.surface.offers())
    }
}

/// Cargo takes no name that starts with a digit, or that a crate of the runtime has.
pub(crate) fn package_name(inputs: &Inputs) -> String {
    let name = inputs.name();
    let name = name.trim_end_matches('-');
    let is_free = name.starts_with(|c: char| c.is_ascii_alphabetic()) && name != "toolkiln";
    format!("{}{name}-mcp", if is_free { "" } else { "api-" })
}

/// The variables of all of `apis`, each with what it must hold, and for which mounts.
pub(crate) fn variables(apis: &[Api]) -> BTreeMap<String, String> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for Api { prefix, variables, .. } in apis {
        let mount = prefix.as_ref().map(|it| format!("for the mount `{}`: ", it.as_str()));
        for (name, holds) in variables {
            all.entry(name.clone()).or_default().push(mount.clone().unwrap_or_default() + holds);
        }
    }
    all.into_iter().map(|(name, uses)| (name, uses.join("; "))).collect()
}

pub(crate) fn env_example(variables: &BTreeMap<String, String>) -> String {
    let mut page = "# Copy this to .env, which Git ignores, and fill it in for `docker run --env-file .env`.\n".to_owned();
    page.extend(variables.iter().map(|(name, holds)| {
        format!("\n# {}\n{name}=\n", text::one_line(holds).trim_end_matches('\\'))
    }));
    page
}

/// A tool for `src/custom.rs` that calls one of this server's, the mildest.
fn custom_tool(inputs: &Inputs) -> String {
    let Some(offer) = inputs.offers().min_by_key(|offer| offer.risk()) else {
        return include_str!("../templates/lone_tool.rs.in").to_owned();
    };
    let hint = if offer.risk() == Risk::Read { ".read_only()\n" } else { "" };
    format!(include_str!("../templates/tool.rs.in"), tool = offer.name()) + hint
}

fn lacks_server(api: &Api) -> bool {
    api.surface.tools.iter().any(|tool| tool.server.is_none())
}

/// A table of the mounts, or nothing if there are none.
fn mounts(apis: &[Api]) -> String {
    let row = |api: &Api| {
        let remark = ", which fail until its config has `base_url`";
        Some(format!(
            "| `{}_` | {} | {}{} |\n",
            api.prefix.as_ref()?.as_str(),
            markdown::prose(&api.surface.service.title),
            api.surface.offers().count(),
            if lacks_server(api) { remark } else { "" }
        ))
    };
    match apis.iter().filter_map(row).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!(include_str!("../templates/mounts.md.in"), rows = rows),
    }
}

fn credentials(apis: &[Api], variables: &BTreeMap<String, String>, package: &str) -> String {
    let rows = variables.iter().map(|(name, holds)| {
        format!("| {} | {} |\n", markdown::code(name), markdown::prose(&holds.replace('`', "")))
    });
    let table = match variables.is_empty() {
        true => "This server reads no credential from the environment.\n".to_owned(),
        false => format!(
            "Credentials are read from the environment at each call.\n\n| Variable | Holds |\n|---|---|\n{}",
            rows.collect::<String>()
        ),
    };
    let mut clients = apis.iter().flat_map(|api| &api.settings.oauth);
    let login = format!(
        "\nRun `{package} login` once before it serves, with `--device` where there is no browser.\n"
    );
    table + if clients.any(|it| matches!(it.grant, Grant::Login)) { &login } else { "" }
}

pub(crate) fn readme(
    inputs: &Inputs,
    variables: &BTreeMap<String, String>,
    package: &str,
) -> String {
    let Inputs { apis, command, .. } = inputs;
    let count = |risk| inputs.offers().filter(|offer| offer.risk() == risk).count();
    let risks = Risk::ALL
        .into_iter()
        .filter(|risk| count(*risk) > 0)
        .map(|risk| format!("{} {risk}", count(risk)));
    let risks = risks.collect::<Vec<_>>().join(", ");
    let titles: Vec<_> = apis.iter().map(|it| markdown::prose(&it.surface.service.title)).collect();
    // Only an API that is not mounted takes --base-url.
    let alone = apis.iter().find(|api| api.prefix.is_none());
    let needs_base_url = alone.is_some_and(lacks_server);
    let mut entry = json!({"command": format!("/path/to/target/release/{package}")});
    if needs_base_url {
        entry["args"] = json!(["--base-url", "https://api.example.com"]);
    }
    if !variables.is_empty() {
        entry["env"] = variables
            .keys()
            .map(|name| (name.clone(), format!("${{{name}}}").into()))
            .collect::<Map<_, Value>>()
            .into();
    }
    format!(
        include_str!("../templates/README.md.in"),
        title = titles.join(", "),
        source = match apis.len() {
            1 => "a reviewed API description".to_owned(),
            several => format!("{several} reviewed API descriptions"),
        },
        package = package,
        offered = text::counted(inputs.offers().count(), "tool"),
        risks = if risks.is_empty() { risks } else { format!(" ({risks})") },
        mounts = mounts(apis),
        variables = credentials(apis, variables, package),
        command =
            text::one_line(command.as_deref().unwrap_or("toolkiln serve SPEC --overlay FILE")),
        custom_tool = custom_tool(inputs),
        base_url_flag = if alone.is_some() { "`--base-url URL`, " } else { "" },
        base_url = if needs_base_url {
            "\nThe description names no server, so `--base-url URL` is required.\n"
        } else {
            ""
        },
        entry = format_args!("{:#}", json!({"mcpServers": {inputs.name(): entry}})),
    )
}
