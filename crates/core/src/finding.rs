//! A defect: first as it is claimed, then as it is found in the code.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Position, Side, Standing, memory::digest};

/// What a model or a check says. Its place is known only by a quotation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub path: String,
    pub quote: String,
    pub line_hint: Option<u32>,
    pub severity: Severity,
    pub title: String,
    pub detail: String,
    /// A replacement for the quotation.
    pub suggestion: Option<String>,
}

/// A claim whose lines have been found. Every reporter renders this one type, and markers
/// store it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub path: String,
    /// The path in the merge base, which differs after a rename.
    pub base_path: String,
    pub line: u32,
    pub end_line: u32,
    pub side: Side,
    pub severity: Severity,
    pub title: String,
    pub detail: String,
    /// A replacement for the whole of `line..=end_line`, without the last line ending.
    pub suggestion: Option<String>,
    /// `model`, or the name of a model-free check.
    pub source: String,
    pub fingerprint: Fingerprint,
    pub excerpt: Excerpt,
    /// The quotation fits other lines just as well.
    pub ambiguous: bool,
    /// The change edits its file.
    pub is_in_changed_file: bool,
    /// Where a forge will accept a comment, if anywhere.
    pub placement: Option<Placement>,
    /// A few bits of a hash of the credential in its code, which tell it from another one there.
    pub masked: Option<u16>,
    pub standing: Standing,
    pub has_thread: bool,
}

/// A finding's lines and their neighbours.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub first_line: u32,
    pub lines: Vec<String>,
    pub crlf: bool,
}

/// Consecutive lines of one hunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub start: Position,
    pub end: Position,
}

impl Finding {
    /// The `source` of what a model found.
    pub const MODEL: &str = "model";
    pub const CREDENTIAL: &str = "credential";

    /// `path:12` or `path:12-14`.
    pub fn location(&self) -> String {
        match self.line == self.end_line {
            true => format!("{}:{}", self.path, self.line),
            false => format!("{}:{}-{}", self.path, self.line, self.end_line),
        }
    }

    /// The path under which its lines exist.
    pub fn path_on_its_side(&self) -> &str {
        if self.side == Side::Old { &self.base_path } else { &self.path }
    }

    /// The lines `line..=end_line`.
    pub fn code(&self) -> impl Iterator<Item = &str> {
        let numbered = (u64::from(self.excerpt.first_line)..).zip(&self.excerpt.lines);
        let own = u64::from(self.line)..=u64::from(self.end_line);
        numbered.filter(move |(number, _)| own.contains(number)).map(|(_, line)| line.as_str())
    }

    pub fn is_models(&self) -> bool {
        self.source == Self::MODEL
    }

    /// The same, as the present form of an `earlier` finding.
    pub fn continuing(self, earlier: &Self) -> Self {
        let Self { fingerprint, has_thread, .. } = *earlier;
        Self { fingerprint, has_thread, standing: earlier.standing.clone(), ..self }
    }

    /// Whether the two have a line in common, by its number and its text.
    pub fn shares_code_with(&self, other: &Self) -> bool {
        let theirs: Vec<_> = (u64::from(other.line)..).zip(other.code()).collect();
        (&self.path, self.side) == (&other.path, other.side)
            && (u64::from(self.line)..).zip(self.code()).any(|line| theirs.contains(&line))
    }

    /// Whether a comment can cover all its lines, as a one-click suggestion needs.
    pub fn is_placed_whole(&self) -> bool {
        self.placement.is_some_and(|placement| {
            placement.start.number(self.side) == Some(self.line)
                && placement.end.number(self.side) == Some(self.end_line)
        })
    }
}

/// Its words, to be placed afresh.
impl From<&Finding> for Claim {
    fn from(finding: &Finding) -> Self {
        Self {
            path: finding.path.clone(),
            quote: String::new(),
            line_hint: Some(finding.line),
            severity: finding.severity,
            title: finding.title.clone(),
            detail: finding.detail.clone(),
            suggestion: None,
        }
    }
}

/// Ordered by gravity: `Minor < Major < Critical`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Minor,
    Major,
    Critical,
}

impl Severity {
    pub const GRAVEST_FIRST: [Self; 3] = [Self::Critical, Self::Major, Self::Minor];

    pub fn name(self) -> &'static str {
        match self {
            Self::Critical => "critical",
            Self::Major => "major",
            Self::Minor => "minor",
        }
    }
}

impl FromStr for Severity {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::GRAVEST_FIRST
            .into_iter()
            .find(|severity| severity.name().eq_ignore_ascii_case(text))
            .ok_or("must be critical, major or minor")
    }
}

/// Knows a finding by its code, not by its wording or line number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub(crate) fn of<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        Self(u64::from_be_bytes(digest(parts)))
    }

    /// For a second finding on the same code.
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for Fingerprint {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}
