//! Picks rows, judges their bounds, and prints each as soon as it is measured.

use std::io::{Write, stderr};

use super::Measure;
use crate::{Options, Result};

/// Two runs of one command differ by about a fifth, and a larger input fits caches less well.
const SLACK: f64 = 1.3;

/// How many times the larger of two jobs may cost what the smaller does, before [`SLACK`].
#[derive(Clone, Copy)]
pub(crate) struct Growth {
    pub(crate) cpu: f64,
    pub(crate) memory: f64,
}

impl Growth {
    pub(crate) const TENFOLD: Self = Self { cpu: 10.0, memory: 10.0 };
    /// The same job, beside ten times the data.
    pub(crate) const NONE: Self = Self { cpu: 1.0, memory: 10.0 };
}

struct Bound {
    of: &'static str,
    ratio: f64,
    most: f64,
}

impl Bound {
    fn holds(&self) -> bool {
        self.ratio <= self.most
    }
}

/// What one row found.
pub(crate) struct Finding {
    input: String,
    measures: Vec<Measure>,
    bounds: Vec<Bound>,
}

impl Finding {
    pub(crate) fn new(input: impl ToString, measure: Measure) -> Self {
        Self { input: input.to_string(), measures: vec![measure], bounds: Vec::new() }
    }

    /// Measures a job at two sizes. `sizes` says what they are.
    pub(crate) fn growth<T>(
        sizes: String,
        [small, large]: [T; 2],
        allowed: Growth,
        mut measure: impl FnMut(T) -> Result<Measure>,
    ) -> Result<Self> {
        let (small, large) = (measure(small)?, measure(large)?);
        Ok(Self { input: sizes, measures: vec![small, large], bounds: Vec::new() }
            .bounded("CPU", large.cpu / small.cpu, allowed.cpu * SLACK)
            .bounded("memory", large.peak / small.peak, allowed.memory * SLACK))
    }

    pub(crate) fn bounded(mut self, of: &'static str, ratio: f64, most: f64) -> Self {
        self.bounds.push(Bound { of, ratio, most });
        self
    }

    fn holds(&self) -> bool {
        self.bounds.iter().all(Bound::holds)
    }

    fn cells(&self) -> String {
        let column = |cell: fn(&Measure) -> String| {
            self.measures.iter().map(cell).collect::<Vec<_>>().join(" → ")
        };
        let bound = |it: &Bound| match it.holds() {
            true => format!("{} ×{:.1} ≤ {:.1}", it.of, it.ratio, it.most),
            false => format!("**MISSED: {} ×{:.1} > {:.1}**", it.of, it.ratio, it.most),
        };
        format!(
            "{} | {} | {} | {} | {}",
            self.input,
            column(|it| time(it.wall)),
            column(|it| time(it.cpu)),
            column(|it| format!("{:.0} MB", it.peak / 1e6)),
            self.bounds.iter().map(bound).collect::<Vec<_>>().join(", ")
        )
    }
}

fn time(seconds: f64) -> String {
    match seconds {
        ..0.001 => format!("{:.0} µs", seconds * 1e6),
        ..0.1 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

pub(crate) struct Table<'a> {
    options: &'a Options,
    out: &'a mut dyn Write,
    /// Also those that were not picked.
    pub(crate) names: Vec<String>,
    picked: usize,
    missed: usize,
    failed: usize,
}

impl<'a> Table<'a> {
    pub(crate) fn new(options: &'a Options, out: &'a mut dyn Write) -> Self {
        Self { options, out, names: Vec::new(), picked: 0, missed: 0, failed: 0 }
    }

    /// A row that fails is marked, and the others still run.
    pub(crate) fn row(&mut self, name: &str, find: impl FnOnce() -> Result<Finding>) -> Result {
        self.names.push(name.to_owned());
        let Options { only, skip, smoke, list, .. } = self.options;
        let is_in = |parts: &[String]| parts.iter().any(|part| name.contains(part));
        if is_in(skip) || !(only.is_empty() || is_in(only)) {
            return Ok(());
        }
        self.picked += 1;
        if *list {
            return Ok(writeln!(self.out, "{name}")?);
        }
        if self.picked == 1 {
            writeln!(self.out, "| Row | Input | Wall | CPU | Peak memory | Bounds |")?;
            writeln!(self.out, "|---|---|---|---|---|---|")?;
        }
        let cells = match find() {
            Ok(finding) if *smoke => format!("{} | | | | right", finding.input),
            Ok(finding) => {
                self.missed += usize::from(!finding.holds());
                finding.cells()
            }
            Err(error) => {
                self.failed += 1;
                writeln!(stderr(), "{name}: {error}")?;
                "| | | | **FAILED**".to_owned()
            }
        };
        Ok(writeln!(self.out, "| {name} | {cells} |")?)
    }

    pub(crate) fn finish(self) -> Result {
        let Self { picked, missed, failed, .. } = self;
        match (picked, missed + failed) {
            (0, _) => Err("no row has such a name; --list shows them".into()),
            (_, 0) => Ok(()),
            _ => {
                Err(format!("of {picked} rows, {failed} failed and {missed} missed a bound").into())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn outcome(line: &str, find: impl FnOnce() -> Result<Finding>) -> Option<String> {
        let options = crate::Arguments::parse_from(line.split(' ')).options;
        let mut printed = Vec::new();
        let mut table = Table::new(&options, &mut printed);
        table.row("growth/it", find).unwrap();
        let error = table.finish().err().map(|error| error.to_string());
        let is_marked = printed.contains(&b'*');
        assert_eq!(is_marked, error.is_some() && !printed.is_empty());
        error
    }

    fn grown(cpu: f64, peak: f64) -> impl FnOnce() -> Result<Finding> {
        let sizes = [(1.0, 1.0), (cpu, peak)].map(|(cpu, peak)| Measure { wall: 1.0, cpu, peak });
        move || Finding::growth(String::new(), sizes, Growth::TENFOLD, Ok)
    }

    #[test]
    fn a_missed_bound_fails_a_timed_run() {
        let missed = Some("of 1 rows, 0 failed and 1 missed a bound".to_owned());
        assert_eq!(outcome("bench", grown(12.0, 12.0)), None);
        assert_eq!(outcome("bench", grown(14.0, 2.0)), missed);
        assert_eq!(outcome("bench growth", grown(2.0, 14.0)), missed);
        assert_eq!(outcome("bench", grown(f64::NAN, 2.0)), missed);
        assert_eq!(outcome("bench --smoke", grown(14.0, 14.0)), None);
    }

    #[test]
    fn a_wrong_answer_or_an_empty_choice_fails_any_run() {
        assert!(outcome("bench --smoke", || Err("wrong".into())).unwrap().contains("1 failed"));
        assert!(outcome("bench --skip it", grown(1.0, 1.0)).unwrap().contains("no row"));
    }
}
