use serde_json::Value;
use toolkiln_base::text;

use super::{Change, Changes, Kind, ToolChange};
use crate::escape;

/// How much of two long texts is shown before the place where they part.
const LEAD: usize = 40;

impl Changes {
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for tool in &self.tools {
            lines.push(format!("{} ({}): {}", tool.name, tool.operation, tool.headline()));
            for change in &tool.changes {
                let (before, after) = change.sides();
                let (sign, values) = match (before, after) {
                    (None, after) => ('+', after.unwrap_or_default()),
                    (Some(before), None) => ('-', before),
                    (Some(before), Some(after)) => ('~', format!("{before} -> {after}")),
                };
                lines.push(format!(
                    "  {sign} {}: {values}{}",
                    change.field,
                    if change.widens { "  [widens]" } else { "" }
                ));
            }
            lines.extend((!tool.changes.is_empty()).then(String::new));
        }
        lines.push(self.summary());
        lines.iter().map(|line| format!("{}\n", text::one_line(line))).collect()
    }

    pub fn markdown(&self) -> String {
        let mut lines = vec![self.summary(), String::new()];
        for tool in &self.tools {
            lines.push(format!(
                "- **`{}`** ({}): {}",
                tool.name,
                escape::code(tool.operation.as_str()),
                tool.headline()
            ));
            for change in &tool.changes {
                let values = match change.sides() {
                    (None, after) => format!("added {}", escape::code(&after.unwrap_or_default())),
                    (Some(before), None) => format!("removed {}", escape::code(&before)),
                    (Some(before), Some(after)) => {
                        format!("from {} to {}", escape::code(&before), escape::code(&after))
                    }
                };
                lines.push(format!(
                    "  - {}: {values}{}",
                    escape::code(&change.field),
                    if change.widens { " **(widens)**" } else { "" }
                ));
            }
        }
        format!("{}\n", lines.join("\n").trim_end())
    }

    fn summary(&self) -> String {
        if self.tools.is_empty() {
            return "No tool changed.".to_owned();
        }
        let count = |test: &dyn Fn(&ToolChange) -> bool| {
            self.tools.iter().filter(|tool| test(tool)).count()
        };
        format!(
            "{} changed, {} added, {} removed. Of these, approved: {}; widening what an agent can do: {}.",
            text::counted(count(&|tool| tool.kind == Kind::Changed), "tool"),
            count(&|tool| tool.kind == Kind::Added),
            count(&|tool| tool.kind == Kind::Removed),
            count(&|tool| tool.was_approved),
            count(&|tool| tool.widens),
        )
    }
}

impl ToolChange {
    pub(crate) fn headline(&self) -> String {
        let status = self.status.map_or("gone", |status| status.as_str());
        let what = match (self.kind, self.was_approved) {
            (Kind::Added, _) => format!("new {} tool, {status}", self.risk),
            (Kind::Changed, true) => format!("changed after it was approved, now {status}"),
            (Kind::Changed, false) => format!("changed, {status}"),
            (Kind::Removed, true) => "removed after it was approved".to_owned(),
            (Kind::Removed, false) => "removed".to_owned(),
        };
        if self.widens { format!("{what}; widens") } else { what }
    }
}

impl Change {
    /// Both values as JSON. Long texts lose what they share, and never what differs.
    pub(crate) fn sides(&self) -> (Option<String>, Option<String>) {
        let (Value::String(before), Value::String(after)) = (&self.before, &self.after) else {
            let shown = |value: &Value| (!value.is_null()).then(|| value.to_string());
            return (shown(&self.before), shown(&self.after));
        };
        let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| {
            pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum::<usize>()
        };
        let start = shared(&mut before.chars().zip(after.chars()));
        let end = shared(&mut before[start..].chars().rev().zip(after[start..].chars().rev()));
        let trimmed = |words: &str| {
            let from = text::prefix(words, start.saturating_sub(LEAD)).len();
            let to = text::prefix(words, words.len() - end + LEAD).len();
            let mark = |is_cut: bool| if is_cut { "…" } else { "" };
            Some(
                Value::from(format!(
                    "{}{}{}",
                    mark(from > 0),
                    &words[from..to],
                    mark(to < words.len())
                ))
                .to_string(),
            )
        };
        (trimmed(before), trimmed(after))
    }
}
