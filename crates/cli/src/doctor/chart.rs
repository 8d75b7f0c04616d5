//! The doctor's findings, a line each.

use hermit_core::text::{count, printable, squeeze};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Failure, output};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub check: String,
    pub status: Verdict,
    pub detail: String,
    /// Every line but a good one has it.
    pub fix: Option<String>,
}

pub struct Chart {
    format: Format,
    lines: Vec<Line>,
    unprinted: Option<Failure>,
}

impl Line {
    pub fn ok(check: &str, detail: impl AsRef<str>) -> Self {
        Self { check: check.into(), status: Verdict::Ok, detail: one_line(detail), fix: None }
    }

    pub fn skip(check: &str, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self { status: Verdict::Skipped, ..Self::fail(check, detail, fix) }
    }

    pub fn warn(check: &str, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self { status: Verdict::Warning, ..Self::fail(check, detail, fix) }
    }

    pub fn fail(check: &str, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Self {
        Self { status: Verdict::Failed, fix: Some(one_line(fix)), ..Self::ok(check, detail) }
    }

    /// For a check that has to wait for another.
    pub fn blocked(check: &str, by: &str) -> Self {
        Self::skip(check, "not tried", format!("see to the line \"{by}\" first"))
    }

    /// The colours are dropped where the output is no terminal.
    fn render(&self) -> String {
        let (colour, word) = match self.status {
            Verdict::Ok => (32, "ok"),
            Verdict::Skipped => (2, "skip"),
            Verdict::Warning => (33, "warn"),
            Verdict::Failed => (31, "FAIL"),
        };
        let fix = self.fix.as_ref().map(|fix| format!(". \x1b[1mFix:\x1b[0m {fix}."));
        let Self { check, detail, .. } = self;
        format!("\x1b[{colour}m{word:<4}\x1b[0m  {check:<12} {detail}{}\n", fix.unwrap_or_default())
    }
}

/// Much of it was said by a server.
fn one_line(text: impl AsRef<str>) -> String {
    printable(squeeze(&hermit_core::secrets::hide(text.as_ref())).trim_end_matches('.'))
}

impl Chart {
    pub fn new(format: Format) -> Self {
        Self { format, lines: Vec::new(), unprinted: None }
    }

    /// Text is printed at once, since some checks are slow.
    pub fn add(&mut self, line: Line) {
        if self.format == Format::Text
            && let Err(failure) = output::print(&line.render())
        {
            self.unprinted = Some(failure);
        }
        self.lines.push(line);
    }

    /// Adds the line, and says whether what depends on it is worth trying.
    pub fn passes(&mut self, line: Line) -> bool {
        let has_failed = line.status == Verdict::Failed;
        self.add(line);
        !has_failed
    }

    /// Whether that check was made, and found nothing wrong.
    pub fn is_well(&self, check: &str) -> bool {
        let mut lines = self.lines.iter().filter(|line| line.check == check).peekable();
        lines.peek().is_some() && lines.all(|line| line.status == Verdict::Ok)
    }

    /// `false` if any check failed.
    pub fn close(self) -> Result<bool, Failure> {
        let number = |status| self.lines.iter().filter(|line| line.status == status).count();
        let failures = number(Verdict::Failed);
        output::print(&match self.format {
            Format::Text => format!(
                "\n{}, {}, {} skipped.\n",
                count(failures, "failure"),
                count(number(Verdict::Warning), "warning"),
                number(Verdict::Skipped)
            ),
            Format::Json => {
                let status = if failures == 0 { Verdict::Ok } else { Verdict::Failed };
                format!("{:#}\n", json!({"status": status, "checks": self.lines}))
            }
        })?;
        self.unprinted.map_or(Ok(failures == 0), Err)
    }
}
