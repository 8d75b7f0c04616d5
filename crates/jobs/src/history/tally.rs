//! The figures of a review, which outlast the review itself. They hold no code and no finding's text.

use hermit_core::{FileStatus, Purpose, Review, Severity, Status, Turnover, Usage};
use serde::{Deserialize, Serialize};

use super::{DETAIL_CHARS, TITLE_CHARS, one_line};
use crate::now;

const MAX_GAPS: usize = 50;
const MAX_NOTES: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// When the report came.
    pub at: u64,
    pub purpose: Purpose,
    pub status: Status,
    pub headline: String,
    pub failure: Option<String>,
    pub notes: Vec<String>,
    pub files_reviewed: usize,
    pub files_skipped: usize,
    pub files_failed: usize,
    /// The first of the files that were not reviewed, failed ones before skipped ones.
    pub gaps: Vec<Gap>,
    /// Open findings: critical, major and minor.
    pub open: [usize; 3],
    pub model: Option<String>,
    pub usage: Usage,
    pub publication: Option<Publication>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub path: String,
    pub failed: bool,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    /// Since the job was last delivered.
    pub seconds: u64,
    pub turnover: Turnover,
}

impl Tally {
    pub fn of(purpose: Purpose, review: &Review) -> Self {
        let files = |status| review.files_with(status);
        let gaps = files(FileStatus::Failed).chain(files(FileStatus::Skipped)).map(|file| Gap {
            path: one_line(&file.path, TITLE_CHARS),
            failed: file.status == FileStatus::Failed,
            reason: one_line(file.reason.as_deref().unwrap_or_default(), TITLE_CHARS),
        });
        let sentence = |text: &String| one_line(text, DETAIL_CHARS);
        let headline = match (purpose, review.status) {
            (Purpose::Talk, Status::Complete) => "Followed up on a comment.".into(),
            (Purpose::Report, _) => format!("In shadow mode, not posted. {}", review.headline()),
            _ => review.headline(),
        };
        Self {
            at: now(),
            purpose,
            status: review.status,
            headline: sentence(&headline),
            failure: review.failure.as_ref().map(sentence),
            notes: review.notes.iter().take(MAX_NOTES).map(sentence).collect(),
            files_reviewed: review.number_with(FileStatus::Reviewed),
            files_skipped: review.number_with(FileStatus::Skipped),
            files_failed: review.number_with(FileStatus::Failed),
            gaps: gaps.take(MAX_GAPS).collect(),
            open: Severity::GRAVEST_FIRST
                .map(|level| review.findings.iter().filter(|it| it.severity == level).count()),
            model: review.model.as_ref().map(sentence),
            usage: review.usage,
            publication: None,
        }
    }

    pub fn files(&self) -> usize {
        self.files_reviewed + self.files_skipped + self.files_failed
    }

    /// The files that were not reviewed and are not in `gaps`.
    pub fn unlisted_gaps(&self) -> usize {
        (self.files_skipped + self.files_failed).saturating_sub(self.gaps.len())
    }

    /// Otherwise of answers and dismissals alone.
    pub fn is_of_a_review(&self) -> bool {
        self.purpose != Purpose::Talk
    }

    /// `review`, `shadow` or `talk`.
    pub fn kind(&self) -> &'static str {
        match self.purpose {
            Purpose::Review => "review",
            Purpose::Report => "shadow",
            Purpose::Talk => "talk",
        }
    }

    pub fn status_name(&self) -> &'static str {
        match self.status {
            Status::Complete => "complete",
            Status::Partial => "partial",
            Status::Failed => "failed",
        }
    }
}
