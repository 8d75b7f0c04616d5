//! The repository's settings, from the target's tip.

use std::collections::HashSet;

use hermit_core::{
    Change, Severity,
    config::{Config, FILE, MAX_FILE_BYTES, Settings},
    rank::Vote,
    text::count,
};
use hermit_repo::{Entry, EntryKind, Error, Repository};

use crate::{Options, explain::Explanation};

/// Only a plain file of the exact name counts, since that is all that a master can ask a forge for.
pub async fn read(repository: &Repository, change: &Change) -> Result<Config, Error> {
    let resolve = |file| Config::resolve(&change.brief.operator, file);
    let Some(entry) = repository.entry_like(&change.base_tip, FILE)? else {
        return Ok(resolve(None));
    };
    let obstacle = match entry.kind == EntryKind::File && entry.path.as_str() == Some(FILE) {
        true => (entry.size == Entry::ABSENT).then(|| "this partial clone lacks it".into()),
        false => Some(format!("settings need a plain file named `{FILE}`")),
    };
    if let Some(obstacle) = obstacle {
        let problem = format!("`{}` is ignored: {obstacle}.", entry.path);
        return Ok(Config { problems: vec![problem], ..resolve(None) });
    }
    // Of a file that is too large only that counts, and the fetch may have left it out.
    let mut bytes = vec![b' '; MAX_FILE_BYTES + 1];
    if entry.size <= MAX_FILE_BYTES as u64 {
        bytes = repository.contents([&entry.id]).await?.concat();
    }
    Ok(resolve(Some(&bytes)))
}

impl Options {
    /// With what the settings say in place of what the environment does.
    pub(crate) fn under(&self, settings: &Settings) -> Self {
        Self {
            effort: self.forced_effort.or(settings.effort).unwrap_or(self.effort),
            max_findings: settings.max_findings.map_or(self.max_findings, |most| most.0),
            ..self.clone()
        }
    }
}

/// Drops the findings under the lowest severity, and gives the note that counts them.
pub fn drop_lesser(
    votes: &mut Vec<Vote>,
    lowest: Option<Severity>,
    explanation: &Explanation,
) -> Option<String> {
    let lowest = lowest?;
    // Several passes may make the same.
    let mut dropped = HashSet::new();
    for Vote { finding, .. } in votes.extract_if(.., |vote| vote.finding.severity < lowest) {
        let reason = "it is under the lowest severity";
        explanation.dropped("finding", &finding.location(), &finding.title, reason);
        dropped.insert((finding.fingerprint, finding.title));
    }
    let findings = count(dropped.len(), "finding");
    (!dropped.is_empty())
        .then(|| format!("Dropped {findings} below {} (`min_severity`).", lowest.name()))
}
