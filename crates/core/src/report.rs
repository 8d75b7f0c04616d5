//! What a master holds a reviewer's report to. The reviewer has parsed whatever anyone pushed, so
//! it is not trusted.

use crate::{FileStatus, Finding, Review, Status, Target, config::MaxFindings};

/// The highest cap that can be set, for the model and for the checks.
const MAX_NEW_FINDINGS: usize = 2 * MaxFindings::MOST;

impl Target {
    /// Why no honest reviewer of this change could have written `review`.
    pub fn objection_to(&self, review: &Review) -> Option<&'static str> {
        let has_gaps = review.failure.is_some()
            || review.blocks.is_none()
            || review.files_with(FileStatus::Failed).next().is_some();
        // The publisher reopens some of the closed ones.
        let may_open_a_thread = |it: &&Finding| {
            !(it.has_thread || it.standing.has_passed() || it.standing.is_settled())
        };
        let new = review.findings.iter().chain(&review.closed).filter(may_open_a_thread);
        if (&review.head, &review.base) != (&self.head, &self.merge_base) || review.uncommitted {
            Some("the review is of another change")
        } else if review.status == Status::Complete && has_gaps {
            Some("the review is called complete, though a part of it failed")
        } else if new.count() > MAX_NEW_FINDINGS {
            Some("the review has more findings than any setting allows")
        } else {
            None
        }
    }
}
