//! All reading from and writing to the person. Data goes to stdout and everything else to stderr.

use std::io::{self, BufWriter, IsTerminal, Write};

use std::sync::atomic::{AtomicBool, Ordering};

use annotate_snippets::{AnnotationKind, Group, Level, Message, Renderer, Snippet};
use serde::Serialize;
use toolkiln_base::{Diagnostic, Excerpt, Severity, text};

use crate::{Exit, Outcome};

static IS_LOGGING: AtomicBool = AtomicBool::new(false);

fn finish(written: io::Result<()>) -> Outcome {
    match written {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Diagnostic::error(
            "output::unwritable",
            format!("cannot write the output: {error}"),
        )),
        _ => Ok(Exit::Done),
    }
}

/// Prints text that may have colours, which are dropped unless a terminal shows them.
pub fn print(styled: &str) -> Outcome {
    let mut out =
        anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&io::stdout()));
    finish(out.write_all(styled.as_bytes()).and_then(|()| write_out(&out.into_inner())))
}

/// Prints a line of data as it is, unless a terminal would act on what is in it.
pub fn print_data(data: &str) -> Outcome {
    let shown = if io::stdout().is_terminal() {
        text::escaped(&data.replace("\r\n", "\n")).into_owned()
    } else {
        data.to_owned()
    };
    finish(write_out(format!("{}\n", shown.strip_suffix('\n').unwrap_or(&shown)).as_bytes()))
}

pub fn print_json(value: &impl Serialize) -> Outcome {
    if io::stdout().is_terminal() {
        return print_data(&serde_json::to_string_pretty(value).unwrap_or_default());
    }
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    finish(written.and_then(|()| out.write_all(b"\n")).and_then(|()| out.flush()))
}

fn write_out(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

/// Tells the person something. If stderr is closed there is nobody to tell.
pub fn say(message: &str) {
    if IS_LOGGING.load(Ordering::Relaxed) {
        return tracing::info!("{}", text::one_line(message));
    }
    let _ = writeln!(io::stderr(), "{}", text::escaped(message));
}

/// From now on, what is said and reported goes to the structured log.
pub(crate) fn turn_to_logging() {
    IS_LOGGING.store(true, Ordering::Relaxed);
}

pub fn report(diagnostic: &Diagnostic) {
    if IS_LOGGING.load(Ordering::Relaxed) {
        let Diagnostic { code, help, message, excerpt, .. } = diagnostic;
        let at = excerpt.as_ref().map(|it| format!("{}:{}", it.path, it.line));
        let message = text::one_line(message);
        return match diagnostic.severity {
            Severity::Error => tracing::error!(code, at, help, "{message}"),
            _ => tracing::warn!(code, at, help, "{message}"),
        };
    }
    let _ = writeln!(anstream::stderr(), "{}", render(diagnostic));
}

pub fn render(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let message = text::one_line(&text::shorten(&diagnostic.message, 600)).into_owned();
    let help = diagnostic.help.as_ref().map(|help| Level::HELP.message(text::one_line(help)));
    draw(
        Group::with_title(level.primary_title(message).id(diagnostic.code)),
        diagnostic.excerpt.as_deref(),
        help,
    )
}

/// The source line alone, with no title.
pub fn render_excerpt(excerpt: &Excerpt) -> String {
    draw(Group::with_level(Level::NOTE), Some(excerpt), None)
}

fn draw<'a>(group: Group<'a>, excerpt: Option<&'a Excerpt>, help: Option<Message<'a>>) -> String {
    let Some(excerpt) = excerpt else { return Renderer::styled().render(&[group.elements(help)]) };
    let part = |range| text::escaped(excerpt.text.get(range).unwrap_or_default());
    let (before, marked, after) = (
        part(0..excerpt.span.start),
        part(excerpt.span.clone()),
        part(excerpt.span.end..excerpt.text.len()),
    );
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    let snippet = Snippet::source(format!("{before}{marked}{after}"))
        .path(text::one_line(&excerpt.path))
        .line_start(excerpt.line);
    let drawn =
        Renderer::styled().render(&[group.element(snippet.annotation(mark)).elements(help)]);
    // The renderer counts columns in the text that it is given, which may be a window of the line.
    let position = |column: usize| format!(":{}:{column}\n", excerpt.line);
    drawn.replacen(&position(before.chars().count() + 1), &position(excerpt.column), 1)
}

/// How wide output may be; there is no limit when it goes to a file or a pipe.
pub fn width() -> Option<usize> {
    let measured =
        terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    measured.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()).filter(|width| *width > 0)
}

/// Whether a person is there to answer. An agent can write to a pipe, so a pipe is nobody.
pub fn has_person() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Shows `request` and asks. Anything but a yes is a no.
pub fn ask(request: &str) -> bool {
    say(request);
    // A long value can push the start of the request off the screen.
    if request.len() > 1200 || request.lines().count() > 20 {
        let start: Vec<_> = request
            .lines()
            .filter(|line| !line.is_empty())
            .take(2)
            .map(|line| text::shorten(line, 200))
            .collect();
        say(&format!(
            "\nThe request above takes {} bytes; scroll up and read all of it. It starts:\n{}",
            request.len(),
            start.join("\n")
        ));
    }
    let _ = write!(io::stderr(), "\nSend this request? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}
