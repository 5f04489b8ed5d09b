//! What a person must decide, riskiest first, in groups that one command each can settle.

use std::collections::BTreeMap;

use toolkiln_base::{Risk, Status, text};
use toolkiln_compile::{Compilation, Hold, Review, Verdict};
use toolkiln_plan::{Kind, PlannedTool};

use crate::{Changes, Commands, curated, escape, proposals};

/// With more tools than this to decide, each group is one line, not a table.
const MAX_IN_DETAIL: usize = 80;

type Row<'a> = (&'a Verdict, &'a PlannedTool);

struct Page<'a> {
    blocks: Vec<String>,
    rows: Vec<Row<'a>>,
    commands: &'a Commands,
}

pub fn markdown(compilation: &Compilation<'_>, changes: &Changes, commands: &Commands) -> String {
    let rows = compilation
        .verdicts()
        .iter()
        .zip(&compilation.plan.tools)
        .filter(|(verdict, _)| verdict.status != Status::Excluded);
    let mut page = Page { blocks: Vec::new(), rows: rows.collect(), commands };
    let count =
        |status| compilation.verdicts().iter().filter(|verdict| verdict.status == status).count();
    let totals: Vec<_> = Status::ALL
        .into_iter()
        .filter(|status| count(*status) > 0)
        .map(|status| format!("{} {status}", count(status)))
        .collect();
    page.blocks.push(format!(
        "# Review of {}",
        escape::prose(&text::shorten(&compilation.api.title.value, 100))
    ));
    page.blocks.push(format!(
        "{}: {}.",
        text::counted(compilation.verdicts().len(), "operation"),
        totals.join(", ")
    ));
    if !changes.tools.is_empty() {
        page.blocks.extend([
            "## Changed since the last decision".to_owned(),
            changes.markdown().trim_end().to_owned(),
        ]);
    }
    page.flags(compilation);
    page.undecided();
    page.proposals();
    page.obstacles();
    let mut open = compilation.proposals();
    open.retain(|proposal| proposal.change.kind() != Kind::Risk);
    page.blocks.extend(proposals::section(&open, commands));
    page.blocks.extend(curated::sections(compilation, commands));
    page.compounds(compilation);
    page.running();
    format!("{}\n", page.blocks.join("\n\n"))
}

pub(crate) fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: &[String]| format!("| {} |", cells.join(" | "));
    let head =
        [format!("| {} |", headings.join(" | ")), format!("|{}", "---|".repeat(headings.len()))];
    head.into_iter().chain(rows.map(|cells| line(&cells))).collect::<Vec<_>>().join("\n")
}

fn by_group<'a>(rows: &[Row<'a>]) -> BTreeMap<&'a str, Vec<Row<'a>>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    rows.iter().for_each(|row| groups.entry(row.0.group.as_str()).or_default().push(*row));
    groups
}

fn first_sentence(tool: &PlannedTool) -> String {
    escape::prose(&text::shorten(
        tool.own_purpose().value.split(". ").next().unwrap_or_default().trim_end_matches('.'),
        100,
    ))
}

fn identity((verdict, tool): &Row<'_>) -> Vec<String> {
    vec![
        format!("`{}`", verdict.name),
        escape::code(verdict.operation.as_str()),
        first_sentence(tool),
    ]
}

/// A rule's own words, whose backticks are ours unless the document put one inside them.
pub(crate) fn reason(words: &str) -> String {
    let parts = words
        .split('`')
        .enumerate()
        .map(|(at, part)| if at % 2 == 1 { escape::code(part) } else { escape::prose(part) });
    parts.collect()
}

impl<'a> Page<'a> {
    fn select(&self, test: impl Fn(&Verdict) -> bool) -> Vec<Row<'a>> {
        self.rows.iter().filter(|(verdict, _)| test(verdict)).copied().collect()
    }

    fn flags(&mut self, compilation: &Compilation<'_>) {
        let flags = self
            .rows
            .iter()
            .flat_map(|(verdict, tool)| tool.flags.iter().map(move |flag| (verdict, flag)));
        let rows: Vec<_> = flags
            .map(|(verdict, flag)| {
                let position = compilation.api.provenance.position(flag.origin).unwrap_or_default();
                vec![
                    format!("`{}`", verdict.name),
                    verdict.status.to_string(),
                    escape::prose(&flag.quote),
                    escape::code(&position),
                ]
            })
            .collect();
        if !rows.is_empty() {
            let advice = "The model is not shown this text. Ask why it is there before you trust the rest of the description.";
            self.blocks.extend([
                "## Text aimed at the model".to_owned(),
                advice.to_owned(),
                table(&["Tool", "Status", "Text", "Where"], rows.into_iter()),
            ]);
        }
    }

    fn undecided(&mut self) {
        // An unknown tool with a proposal is listed once, among the proposals.
        let waiting = self.select(|verdict| {
            verdict.hold == Some(Hold::NotApproved)
                && (verdict.risk != Risk::Unknown || verdict.proposed_risk.is_none())
        });
        if waiting.is_empty() {
            return;
        }
        let in_detail = waiting.len() <= MAX_IN_DETAIL || by_group(&waiting).len() == 1;
        let Commands { approve, reject, review, .. } = self.commands;
        let mut how =
            format!("{approve} --risk RISK --group GROUP\n{reject} --name TOOL --reason TEXT");
        how.extend((!in_detail).then(|| format!("\n{review} --tag GROUP  # one group in detail")));
        let advice = "What you leave alone stays withheld. Approve what the agent needs, and reject what it must never get.";
        self.blocks.extend([
            format!("## To decide: {}", text::counted(waiting.len(), "tool")),
            advice.to_owned(),
            escape::shell(&how),
        ]);
        for risk in Risk::ALL.into_iter().rev() {
            let rows: Vec<_> =
                waiting.iter().filter(|(verdict, _)| verdict.risk == risk).copied().collect();
            if !rows.is_empty() {
                self.blocks.push(format!("### {risk}: {}", rows.len()));
                self.blocks.push(if in_detail { detailed(&rows) } else { condensed(&rows) });
            }
        }
    }

    fn proposals(&mut self) {
        let mut rows = self.select(|verdict| {
            verdict.proposed_risk.is_some()
                && verdict.review != Review::Approved
                && verdict.status != Status::Blocked
        });
        if rows.is_empty() {
            return;
        }
        rows.sort_by_key(|(verdict, _)| verdict.proposed_risk);
        let cells = rows.iter().map(|row| {
            let why = row
                .1
                .assessment
                .proposal
                .as_ref()
                .map(|proposal| reason(&proposal.text))
                .unwrap_or_default();
            let id = Kind::Risk.id(&row.0.stable_name);
            [
                format!("`{id}`"),
                row.0.proposed_risk.map(|risk| risk.to_string()).unwrap_or_default(),
            ]
            .into_iter()
            .chain(identity(row).into_iter().skip(1))
            .chain([why])
            .collect()
        });
        let how = format!("{0} --kind risk  # all of them\n{0} --id ID", self.commands.accept);
        self.blocks.extend([
            format!("## Proposed classes: {}", rows.len()),
            "One that you accept as a read runs with no confirmation. Any other still needs approving.".to_owned(),
            escape::shell(&how),
            table(&["Id", "Class", "Operation", "Does", "Why"], cells),
        ]);
    }

    fn obstacles(&mut self) {
        let held = self
            .select(|verdict| verdict.hold.as_ref().is_some_and(|hold| *hold != Hold::NotApproved));
        for (heading, rows) in [
            ("Withheld for another reason", held),
            ("Blocked", self.select(|verdict| verdict.status == Status::Blocked)),
        ] {
            let mut causes: BTreeMap<&str, Vec<String>> = BTreeMap::new();
            for (verdict, _) in &rows {
                causes
                    .entry(verdict.reasons.last().map_or("", String::as_str))
                    .or_default()
                    .push(format!("`{}`", verdict.name));
            }
            let lines: Vec<_> = causes
                .iter()
                .map(|(cause, names)| format!("- {}: {}", names.join(", "), reason(cause)))
                .collect();
            self.blocks.extend(
                [format!("## {heading}: {}", rows.len()), lines.join("\n")]
                    .into_iter()
                    .filter(|_| !rows.is_empty()),
            );
        }
    }

    fn compounds(&mut self, compilation: &Compilation<'_>) {
        let compounds = compilation.compounds();
        let rows = compounds.iter().map(|it| {
            let steps: Vec<_> = it.steps.iter().map(|step| format!("`{step}`")).collect();
            vec![
                format!("`{}`", it.name),
                it.kind.to_string(),
                it.risk.to_string(),
                it.status.to_string(),
                steps.join(", "),
            ]
        });
        let blocks = [
            format!("## Made of other tools: {}", compounds.len()),
            table(&["Tool", "Kind", "Risk", "Status", "Steps"], rows),
        ];
        self.blocks.extend(blocks.into_iter().filter(|_| !compounds.is_empty()));
    }

    fn running(&mut self) {
        let rows = self.select(|verdict| verdict.status.is_runnable());
        let cells = by_group(&rows).into_iter().map(|(group, rows)| {
            let count = |test: fn(&Verdict) -> bool| {
                rows.iter().filter(|(verdict, _)| test(verdict)).count().to_string()
            };
            let unattended =
                count(|verdict| verdict.status == Status::Enabled && verdict.risk != Risk::Read);
            vec![
                format!("`{group}`"),
                count(|verdict| verdict.risk == Risk::Read),
                count(|verdict| verdict.status == Status::Confirm),
                unattended,
            ]
        });
        let advice =
            "Reads run with no approval. Reject a group whose data the agent must not see.";
        let blocks = [
            format!("## Running now: {}", rows.len()),
            advice.to_owned(),
            table(&["Group", "Reads", "Confirmed", "Unattended"], cells),
        ];
        self.blocks.extend(blocks.into_iter().filter(|_| !rows.is_empty()));
    }
}

fn detailed(rows: &[Row<'_>]) -> String {
    let cells = by_group(rows).into_values().flatten().map(|row| {
        let why =
            row.1.assessment.reasons.last().map(|last| reason(&last.text)).unwrap_or_default();
        let lapsed =
            if row.0.review == Review::Lapsed { "; **changed after it was approved**" } else { "" };
        [format!("`{}`", row.0.group)]
            .into_iter()
            .chain(identity(&row))
            .chain([format!("{why}{lapsed}")])
            .collect()
    });
    table(&["Group", "Tool", "Operation", "Does", "Why"], cells)
}

/// A line for each group, in which tools are named without the group's own name in front.
fn condensed(rows: &[Row<'_>]) -> String {
    let line = |(group, rows): (&str, Vec<Row<'_>>)| {
        let short = |(verdict, _): &Row<'_>| {
            let name = verdict.name.as_str();
            let words = name
                .strip_prefix(group)
                .and_then(|rest| rest.strip_prefix('_'))
                .unwrap_or(name)
                .replace('_', " ");
            if verdict.review == Review::Lapsed { format!("**{words} (changed)**") } else { words }
        };
        format!(
            "- `{group}` ({}): {}",
            rows.len(),
            rows.iter().map(short).collect::<Vec<_>>().join(", ")
        )
    };
    by_group(rows).into_iter().map(line).collect::<Vec<_>>().join("\n")
}
