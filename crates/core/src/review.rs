//! The result of a review: what was found, and what became of each changed file.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{Answer, Finding, Severity, Sha, memory::Block, text::count};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub status: Status,
    /// The merge base.
    pub base: Sha,
    pub head: Sha,
    /// Uncommitted work on top of the head was reviewed too.
    pub uncommitted: bool,
    /// Why the review is partial or failed, in words that are safe to publish.
    pub failure: Option<String>,
    /// Whatever was dropped, capped or cut, a sentence each.
    pub notes: Vec<String>,
    /// What the change does, in the model's words.
    pub overview: Option<String>,
    /// The open ones, those of earlier reviews included. The gravest first.
    pub findings: Vec<Finding>,
    /// Findings of earlier reviews that are no longer open.
    pub closed: Vec<Finding>,
    /// All that the model has reviewed by now. `None` if the change could not be read, and then
    /// the review knows nothing of earlier findings either.
    pub blocks: Option<Vec<Block>>,
    pub answers: Vec<Answer>,
    /// Findings that were made but are not in `findings`. The notes say why.
    pub withheld: usize,
    pub files: Vec<FileOutcome>,
    pub model: Option<String>,
    pub usage: Usage,
    /// The model server was down or overloaded, so the same review may succeed later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outage: bool,
    /// Set by a master, just before it publishes.
    #[serde(skip)]
    pub will_be_retried: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Complete,
    Partial,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileOutcome {
    pub path: String,
    pub status: FileStatus,
    pub reason: Option<String>,
    /// Then `path` is a folder, and this stands for so many of the changed files under it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    Reviewed,
    Skipped,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub requests: u64,
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    /// Thinking included.
    pub completion_tokens: u64,
    pub reasoning_tokens: u64,
    /// The server left some prompt or completion tokens uncounted.
    pub estimated: bool,
}

impl Review {
    /// A review that ended before any file was read.
    pub fn failed(base: Sha, head: Sha, reason: impl Into<String>) -> Self {
        Self {
            status: Status::Failed,
            base,
            head,
            uncommitted: false,
            failure: Some(reason.into()),
            notes: Vec::new(),
            overview: None,
            findings: Vec::new(),
            closed: Vec::new(),
            blocks: None,
            answers: Vec::new(),
            withheld: 0,
            files: Vec::new(),
            model: None,
            usage: Usage::default(),
            outage: false,
            will_be_retried: false,
        }
    }

    /// The outcome in a sentence or three. Only a complete review can say "No findings".
    pub fn headline(&self) -> String {
        let reason = self.failure.as_deref().unwrap_or("the cause is unknown");
        let outcome = match self.status {
            Status::Complete => None,
            Status::Partial => Some(format!("Partial review: {reason}.")),
            Status::Failed => Some(format!("Review failed: {reason}.")),
        };
        let sentences = [outcome, self.tally(), self.coverage()];
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// The headline and the notes, as one paragraph.
    pub fn summary(&self) -> String {
        let sentences = [self.headline()].into_iter().chain(self.notes.iter().cloned());
        sentences.collect::<Vec<_>>().join(" ")
    }

    pub fn files_with(&self, status: FileStatus) -> impl Iterator<Item = &FileOutcome> {
        self.files.iter().filter(move |file| file.status == status)
    }

    pub fn number_with(&self, status: FileStatus) -> usize {
        self.files_with(status).map(FileOutcome::number).sum()
    }

    fn tally(&self) -> Option<String> {
        if self.findings.is_empty() {
            let read_something = self.files_with(FileStatus::Reviewed).next().is_some();
            return match (self.status, read_something, self.withheld) {
                (Status::Complete, false, _) => Some("Nothing to review.".into()),
                (Status::Complete, true, 0) if !self.closed.is_empty() => {
                    Some("No open findings.".into())
                }
                (Status::Complete, true, 0) => Some("No findings.".into()),
                (Status::Complete, true, _) => Some("Nothing usable was reported.".into()),
                _ => None,
            };
        }
        let by_severity = Severity::GRAVEST_FIRST.into_iter().filter_map(|severity| {
            let number = self.findings.iter().filter(|found| found.severity == severity).count();
            (number > 0).then(|| format!("{number} {}", severity.name()))
        });
        let by_severity = by_severity.collect::<Vec<_>>().join(", ");
        let noun = if self.closed.is_empty() { "finding" } else { "open finding" };
        Some(format!("{}: {by_severity}.", count(self.findings.len(), noun)))
    }

    fn coverage(&self) -> Option<String> {
        if self.files.is_empty() {
            return None;
        }
        let reviewed = self.number_with(FileStatus::Reviewed);
        let all = self.files.iter().map(FileOutcome::number).sum();
        let mut sentence = format!("Reviewed {reviewed} of {}", count(all, "changed file"));
        for (status, word) in [(FileStatus::Skipped, "skipped"), (FileStatus::Failed, "failed")] {
            match self.number_with(status) {
                0 => {}
                number => sentence += &format!(", {number} {word}"),
            }
        }
        Some(sentence + ".")
    }
}

impl FileOutcome {
    /// The `path` of the folder that holds all others.
    pub const ROOT: &str = "./";

    /// How many files it stands for.
    pub fn number(&self) -> usize {
        self.files.unwrap_or(1) as usize
    }

    pub fn may_stand_for(&self, path: &str) -> bool {
        match self.files {
            Some(_) => self.path == Self::ROOT || path.starts_with(&self.path),
            None => self.path == path,
        }
    }
}

impl Usage {
    /// `2 requests, 1800 prompt tokens (600 cached), 240 completion tokens (180 thinking)`.
    pub fn describe(&self) -> String {
        let share = |number: u64, kind: &str| match number {
            0 => String::new(),
            _ => format!(" ({number} {kind})"),
        };
        format!(
            "{}, {}{} prompt tokens{}, {} completion tokens{}",
            count(self.requests as usize, "request"),
            if self.estimated { "about " } else { "" },
            self.prompt_tokens,
            share(self.cached_tokens, "cached"),
            self.completion_tokens,
            share(self.reasoning_tokens, "thinking"),
        )
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
        self.estimated = self.estimated || other.estimated;
    }
}
