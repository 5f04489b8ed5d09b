//! The files that people read.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use toolkiln_base::{Risk, markdown, text};
use toolkiln_runtime::Grant;
use toolkiln_surface::Surface;

use crate::Inputs;

/// Cargo takes no name that starts with a digit, or that a crate of the runtime has.
pub(crate) fn package_name(surface: &Surface) -> String {
    let name = surface.service.name.trim_end_matches('-');
    let is_free = name.starts_with(|c: char| c.is_ascii_alphabetic()) && name != "toolkiln";
    format!("{}{name}-mcp", if is_free { "" } else { "api-" })
}

pub(crate) fn env_example(variables: &BTreeMap<String, String>) -> String {
    let mut page = "# Copy this to .env, which Git ignores, and fill it in for `docker run --env-file .env`.\n".to_owned();
    page.extend(variables.iter().map(|(name, holds)| {
        format!("\n# {}\n{name}=\n", text::one_line(holds).trim_end_matches('\\'))
    }));
    page
}

/// A tool for `src/custom.rs` that calls one of this server's, the mildest.
fn custom_tool(surface: &Surface) -> String {
    let Some(offer) = surface.offers().min_by_key(|offer| offer.risk()) else {
        return include_str!("../templates/lone_tool.rs.in").to_owned();
    };
    let hint = if offer.risk() == Risk::Read { ".read_only()\n" } else { "" };
    format!(include_str!("../templates/tool.rs.in"), tool = offer.name()) + hint
}

pub(crate) fn readme(inputs: &Inputs, package: &str) -> String {
    let Inputs { surface, variables, command, .. } = inputs;
    let count = |risk| surface.offers().filter(|offer| offer.risk() == risk).count();
    let risks = Risk::ALL
        .into_iter()
        .filter(|risk| count(*risk) > 0)
        .map(|risk| format!("{} {risk}", count(risk)));
    let risks = risks.collect::<Vec<_>>().join(", ");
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
    let logs_in = inputs.settings.oauth.iter().any(|it| matches!(it.grant, Grant::Login));
    let login = format!(
        "\nRun `{package} login` once before it serves, with `--device` where there is no browser.\n"
    );
    let table = table + if logs_in { &login } else { "" };
    let lacks_server = surface.tools.iter().any(|tool| tool.server.is_none());
    let mut entry = json!({"command": format!("/path/to/target/release/{package}")});
    if lacks_server {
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
        title = markdown::prose(&surface.service.title),
        package = package,
        offered = text::counted(surface.offers().count(), "tool"),
        risks = if risks.is_empty() { risks } else { format!(" ({risks})") },
        variables = table,
        command =
            text::one_line(command.as_deref().unwrap_or("toolkiln serve SPEC --overlay FILE")),
        custom_tool = custom_tool(surface),
        base_url = if lacks_server {
            "\nThe description names no server, so `--base-url URL` is required.\n"
        } else {
            ""
        },
        entry = format_args!("{:#}", json!({"mcpServers": {&surface.service.name: entry}})),
    )
}
