//! Puts a review together from the checks' findings, the model's answers and the files' fates.

use std::collections::HashSet;

use hermit_core::{
    FileOutcome, FileStatus, Finding, Fingerprint, Purpose, Review, Severity, Status,
    config::Config,
    rank::{Ranking, Vote, rank},
    text::count,
};

use crate::{
    ask::Answers,
    codebase::Codebase,
    conversation::Tally,
    explain::Explanation,
    reply::MAX_FINDINGS,
    sequel::{Blocks, Earlier},
    settings::drop_lesser,
};

pub struct Conclusion<'a> {
    pub codebase: &'a Codebase<'a>,
    pub blocks: &'a Blocks,
    pub cap: usize,
    pub config: &'a Config,
    pub explanation: &'a Explanation,
}

impl Conclusion<'_> {
    pub fn reach(
        &self,
        blank: Review,
        alarms: Vec<Finding>,
        mut earlier: Earlier,
        mut answers: Answers,
    ) -> Review {
        let Self { codebase, blocks, cap, config, explanation } = *self;
        let mut votes = std::mem::take(&mut answers.votes);
        earlier.sift(&mut votes, codebase, blocks, explanation);
        let mut notes = config.problems.clone();
        notes.append(&mut answers.notes);
        notes.extend(self.scope_note().into_iter().chain(earlier.note()));
        let (open, closed) = earlier.into_findings();
        let known = open.iter().chain(&closed).map(|it| it.fingerprint).collect();
        votes.extend(alarms.into_iter().map(|finding| Vote { finding, pass: 0 }));

        // What another pass upheld was not dropped.
        answers.tally.refuted.retain(|(code, title)| {
            !votes.iter().any(|it| (it.finding.fingerprint, &it.finding.title) == (*code, title))
        });
        notes.extend(tally_notes(&answers.tally));
        notes.extend(drop_lesser(&mut votes, config.settings.min_severity, explanation));
        let Ranking { kept: findings, over_cap, .. } = self.rank(votes, open, known);
        if !over_cap.is_empty() {
            let rest = count(over_cap.len(), "more finding");
            let key =
                config.settings.max_findings.map_or("HERMIT_MAX_FINDINGS", |_| "`max_findings`");
            notes.push(format!("Left out {rest} beyond the first {cap} ({key})."));
        }

        // A serious finding that had no room gets another chance when others are fixed.
        let owed: Vec<_> =
            over_cap.iter().filter(|it| it.is_models() && it.severity > Severity::Minor).collect();
        let is_missed = |file, line| answers.misses(file, line);
        let reviewed = blocks.reviewed(&codebase.selection.reviewable, is_missed, &owed);
        // A refuted finding was no defect, so it does not keep a review from being clean.
        let mut withheld = over_cap.len() + answers.tally.unplaced + answers.tally.malformed;
        let withheld_before = codebase.change.brief.memory.withheld;
        if blocks.due_lines().0 == 0 && withheld < withheld_before {
            notes.push(format!("The last review left out {}.", count(withheld_before, "finding")));
            withheld = withheld_before;
        }
        let files = self.fates(&answers);
        let with = |status| files.iter().find(|file| file.status == status);
        let failure = with(FileStatus::Failed).and_then(|file| file.reason.clone());
        let covers_some = answers.units_answered > 0 || !reviewed.is_empty();
        let status = match failure {
            None => Status::Complete,
            Some(_) if covers_some || with(FileStatus::Reviewed).is_some() => Status::Partial,
            Some(_) => Status::Failed,
        };
        let lacks_answers = answers.replies.iter().any(|it| it.text.is_err());
        Review {
            outage: answers.model_was_down && (status != Status::Complete || lacks_answers),
            status,
            failure,
            notes,
            overview: answers.overview.or(codebase.change.brief.memory.overview.clone()),
            findings,
            closed,
            blocks: Some(reviewed),
            answers: answers.replies,
            withheld,
            files,
            model: answers.model,
            usage: answers.usage,
            ..blank
        }
    }

    /// Each finding that is kept has a fingerprint of its own, which is none of those `known`.
    fn rank(
        &self,
        mut votes: Vec<Vote>,
        open: Vec<Finding>,
        mut known: HashSet<Fingerprint>,
    ) -> Ranking {
        let identity = |it: &Finding| (it.fingerprint, it.line, it.has_thread, it.title.clone());
        let mut carried: Vec<_> = open.iter().map(identity).collect();
        votes.extend(open.into_iter().map(|finding| Vote { finding, pass: 0 }));
        let mut ranking = rank(votes, self.cap);
        for finding in &mut ranking.kept {
            if let Some(at) = carried.iter().position(|it| *it == identity(finding)) {
                carried.swap_remove(at);
                continue;
            }
            while !known.insert(finding.fingerprint) {
                finding.fingerprint = finding.fingerprint.next();
            }
        }
        let Ranking { merged, over_cap, .. } = &ranking;
        for (dropped, reason) in [(merged, "it repeats another"), (over_cap, "it is over the cap")]
        {
            for it in dropped {
                self.explanation.dropped("finding", &it.location(), &it.title, reason);
            }
        }
        ranking
    }

    fn scope_note(&self) -> Option<String> {
        match self.blocks.due_lines() {
            _ if self.codebase.change.brief.purpose != Purpose::Review => None,
            (due, all) if due == all => None,
            (0, _) => Some("Every changed line had been reviewed before.".into()),
            (due, all) => Some(format!(
                "This review was of {}; the other {} had been reviewed before.",
                count(due, "changed line"),
                all - due
            )),
        }
    }

    fn fates(&self, answers: &Answers) -> Vec<FileOutcome> {
        let selection = self.codebase.selection;
        let mut files = selection.set_aside.clone();
        files.extend(selection.reviewable.iter().enumerate().map(|(index, file)| {
            let reason = answers.failures.get(&index).cloned();
            let status = if reason.is_some() { FileStatus::Failed } else { FileStatus::Reviewed };
            FileOutcome { path: file.diff.path.to_string(), status, reason, files: None }
        }));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }
}

fn tally_notes(tally: &Tally) -> impl Iterator<Item = String> + use<> {
    let findings = |number| count(number, "finding");
    let Tally { unplaced, malformed, unchecked, full_replies, .. } = *tally;
    let refuted = tally.refuted.len();
    let requests = count(full_replies, "request");
    [
        (full_replies, format!("The model reached its limit of {MAX_FINDINGS} findings in {requests}, so there may be more.")),
        (unplaced, format!("Dropped {} for quoting code that is not in the change.", findings(unplaced))),
        (malformed, format!("Dropped {} for lacking a path, quotation, title or severity.", findings(malformed))),
        (refuted, format!("Dropped {} that the model refuted on a second look.", findings(refuted))),
        (unchecked, format!("Kept {} that could not be given a second look.", findings(unchecked))),
    ]
    .into_iter()
    .filter_map(|(number, note)| (number > 0).then_some(note))
}
