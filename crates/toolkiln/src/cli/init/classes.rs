//! Asks what the operations do whose method does not say, which is all of SOAP's.

use toolkiln::base::{Diagnostic, Risk, text};
use toolkiln::compile::{Compilation, Verdict};

use super::{Init, prompt, show};
use crate::cli::terminal;

const CLASSES: &str = "read, write, financial, privileged or destructive";

fn class(text: &str) -> Result<Risk, String> {
    let known = text.to_lowercase().parse().ok().filter(|risk| *risk != Risk::Unknown);
    known.ok_or_else(|| format!("a class is {CLASSES}"))
}

pub(super) fn parse(text: &str) -> Result<(String, Risk), String> {
    let (tool, risk) = text.rsplit_once('=').ok_or("write it as TOOL=RISK")?;
    Ok((tool.to_owned(), class(risk)?))
}

pub(super) fn unclassified<'a>(compilation: &'a Compilation<'_>) -> Vec<&'a Verdict> {
    let verdicts = compilation.verdicts().iter();
    verdicts.filter(|it| it.risk == Risk::Unknown && show::is_open(it)).collect()
}

/// The class that `tool` has once the answers are applied.
pub(super) fn answered(init: &Init, tool: &Verdict) -> Risk {
    let own = init.class.iter().rfind(|(name, _)| name == tool.name.as_str());
    let accepted = tool.proposed_risk.filter(|_| init.accept_classes && tool.risk == Risk::Unknown);
    own.map(|(_, risk)| *risk).or(accepted).unwrap_or(tool.risk)
}

pub(super) fn settle(init: &mut Init, compilation: &Compilation<'_>) -> Result<(), Diagnostic> {
    for (name, _) in &mut init.class {
        let tool = &compilation.verdicts()[compilation.position(name)?];
        if tool.risk != Risk::Unknown {
            let message =
                format!("--class is for unclassified tools, and `{name}` is {}", tool.risk);
            return Err(Diagnostic::error("usage::class", message)
                .help("change it afterwards, with `toolkiln approve --as RISK --reason TEXT`"));
        }
        *name = tool.name.to_string();
    }
    let tools = unclassified(compilation);
    if tools.is_empty() || init.accept_classes || !init.class.is_empty() {
        return Ok(());
    }
    if !init.yes {
        ask(init, &tools)?;
    }
    let is_classed = |tool: &Verdict| show::is_open(tool) && answered(init, tool) != Risk::Unknown;
    if compilation.verdicts().iter().any(is_classed) {
        return Ok(());
    }
    Err(Diagnostic::error("usage::class", "no operation can run until it is classified").help(
        "read the proposals with `toolkiln review SPEC`, then add --accept-classes or --class TOOL=RISK",
    ))
}

fn ask(init: &mut Init, tools: &[&Verdict]) -> Result<(), Diagnostic> {
    terminal::say(&format!(
        "\nThe description does not say what {} can do. Each proposal is a guess\n\
        from a name, and whatever is classed as a read runs without asking.\n",
        text::counted(tools.len(), "operation")
    ));
    show::tools(tools, true);
    let choices = [
        (false, "each".to_owned(), "Decide one operation at a time".to_owned()),
        (true, "all".to_owned(), "Take every proposal above".to_owned()),
    ];
    init.accept_classes = prompt::choose("How will you classify them?", &choices)?;
    if init.accept_classes {
        return Ok(());
    }
    terminal::say(&format!("\nAnswer {CLASSES}; skip withholds it."));
    for tool in tools {
        let proposed = tool.proposed_risk.map_or("skip", Risk::as_str);
        let risk = prompt::line(tool.name.as_str(), Some(proposed), |answer| {
            (!answer.eq_ignore_ascii_case("skip")).then(|| class(answer)).transpose()
        })?;
        init.class.extend(risk.map(|risk| (tool.name.to_string(), risk)));
    }
    Ok(())
}
