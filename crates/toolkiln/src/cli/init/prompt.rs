//! Questions, a line at a time. The terminal's mode never changes, so Ctrl-C has nothing to undo.

use std::io::{self, BufRead, Write};

use toolkiln::base::{Diagnostic, text};

use crate::cli::terminal;

/// Asks until `read` takes the answer. An empty one stands for `default`.
pub(super) fn line<T>(
    question: &str,
    default: Option<&str>,
    mut read: impl FnMut(&str) -> Result<T, String>,
) -> Result<T, Diagnostic> {
    let hint = default.map(|default| format!(" [{default}]")).unwrap_or_default();
    loop {
        let answer = answer(&format!("{question}{hint}:"))?;
        let given = Some(answer.as_str()).filter(|answer| !answer.is_empty()).or(default);
        match given.map(&mut read) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(why)) if !why.is_empty() => {
                terminal::say(&format!("  {}", text::one_line(&why)))
            }
            _ => {}
        }
    }
}

/// A numbered menu of values, each with its name and meaning. The first is the default.
pub(super) fn choose<T: Copy>(
    question: &str,
    choices: &[(T, String, String)],
) -> Result<T, Diagnostic> {
    terminal::say(&format!("\n{question}"));
    let width = choices.iter().map(|(_, name, _)| name.len()).max().unwrap_or(0);
    for (number, (_, name, meaning)) in (1..).zip(choices) {
        terminal::say(&text::one_line(&format!("  {number}. {name:width$}  {meaning}")));
    }
    line("Choose", Some("1"), |answer| {
        let mut numbered = (1_usize..).zip(choices);
        let chosen = numbered.find(|(number, (_, name, _))| {
            answer.parse() == Ok(*number) || answer.eq_ignore_ascii_case(name)
        });
        let unknown = || format!("give a number from 1 to {}, or a name", choices.len());
        chosen.map(|(_, (value, ..))| *value).ok_or_else(unknown)
    })
}

/// Enter is a no.
pub(super) fn confirm(question: &str) -> Result<bool, Diagnostic> {
    terminal::say("");
    loop {
        match answer(&format!("{question} [y/N]"))?.to_lowercase().as_str() {
            "y" | "yes" => return Ok(true),
            "" | "n" | "no" => return Ok(false),
            _ => terminal::say("  answer y or n"),
        }
    }
}

fn answer(question: &str) -> Result<String, Diagnostic> {
    let _ = write!(io::stderr(), "{} ", text::one_line(question));
    let mut line = Vec::new();
    if io::stdin().lock().read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
        return Ok(String::from_utf8_lossy(&line).trim().to_owned());
    }
    terminal::say("");
    Err(Diagnostic::error("init::stopped", "the input ended, so nothing was written")
        .help("run `toolkiln init` to start again"))
}
