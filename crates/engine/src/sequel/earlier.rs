//! Follows the findings of earlier reviews into the change as it is now, and tells new findings
//! from repeats of them.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use hermit_core::{
    Finding, RepoPath, Severity, Side, Standing,
    anchor::Followed,
    rank::{Vote, resembles},
    text::squeeze,
};
use hermit_repo::Error;

use super::Blocks;
use crate::{
    codebase::Codebase, explain::Explanation, select::Selection, source::SourceFile, words::names,
};

#[derive(Default)]
pub struct Earlier {
    pub traces: Vec<Trace>,
}

pub struct Trace {
    /// Where it is now. If it is closed and its code is gone, as it was.
    pub finding: Finding,
    /// As the last review left it.
    pub was: Finding,
    pub file: Option<Arc<SourceFile>>,
    pub is_same_code: bool,
    is_undisturbed: bool,
}

impl Trace {
    fn lost(finding: &Finding) -> Self {
        let (finding, was) = (finding.clone(), finding.clone());
        Self { finding, was, file: None, is_same_code: false, is_undisturbed: false }
    }

    /// It keeps its faulty code, by which it is known if that comes back.
    pub fn close_as_fixed(&mut self, codebase: &Codebase) {
        if !self.is_same_code {
            self.finding = self.was.clone();
        }
        self.finding.standing = Standing::Fixed(codebase.change.head.clone());
    }

    /// What its code uses and its words point to. A change to any of them may be the fix.
    pub fn names(&self) -> BTreeSet<&str> {
        let quoted = self.was.detail.split('`').skip(1).step_by(2);
        self.was.code().chain(quoted).flat_map(names).collect()
    }

    /// Any finding on its code is taken for it, since a model words one defect anew each time.
    /// Only a graver one, in other words and on code that has been edited, is another.
    fn is_repeated_by(&self, new: &Finding) -> bool {
        let earlier = &self.finding;
        let may_be = || new.severity <= earlier.severity || resembles(earlier, new);
        earlier.shares_code_with(new)
            && (self.is_same_code || (earlier.standing.is_open() && may_be()))
    }
}

impl Earlier {
    /// Takes out of `alarms` those that were raised before.
    pub async fn follow(
        codebase: &Codebase<'_>,
        blocks: &Blocks,
        alarms: &mut Vec<Finding>,
    ) -> Result<Self, Error> {
        let remembered = codebase.change.brief.memory.findings.iter();
        let (models, checks): (Vec<_>, Vec<_>) = remembered.partition(|it| it.is_models());
        let mut traces = follow_alarms(codebase, &checks, alarms);
        for finding in models {
            traces.push(follow_claim(codebase, blocks, finding).await?);
        }
        Ok(Self { traces })
    }

    pub fn has_unchecked(&self) -> bool {
        self.traces.iter().any(|trace| trace.finding.standing == Standing::Unchecked)
    }

    /// Drops the model's findings on the code of an earlier one, whatever their words, and its
    /// minor ones on lines that were reviewed before.
    pub fn sift(
        &mut self,
        votes: &mut Vec<Vote>,
        codebase: &Codebase,
        blocks: &Blocks,
        explanation: &Explanation,
    ) {
        let just_fixed = Standing::Fixed(codebase.change.head.clone());
        // A pass that has more findings on some code than there were is not just rewording them.
        let mut taken = HashSet::new();
        let echoes = |new: &Finding| self.traces.iter().any(|it| resembles(&it.finding, new));
        votes.sort_by_key(|vote| (!echoes(&vote.finding), vote.finding.severity));
        votes.retain(|Vote { finding: new, pass }| {
            let traces = self.traces.iter_mut().enumerate();
            let same = traces.filter(|(at, it)| {
                it.is_repeated_by(new)
                    && (!taken.contains(&(*at, *pass)) || resembles(&it.finding, new))
            });
            let closest = |it: &Trace| (resembles(&it.finding, new), it.finding.standing.is_open());
            let reason = match same.max_by_key(|(_, trace)| closest(trace)) {
                Some((at, Trace { finding: earlier, is_undisturbed, .. })) => {
                    taken.insert((at, *pass));
                    // After a fix right beside it, the line alone may still look wrong.
                    if earlier.standing.has_passed()
                        && (earlier.standing != just_fixed || *is_undisturbed)
                    {
                        earlier.standing = Standing::Open;
                    }
                    if earlier.standing.is_open() && new.severity > earlier.severity {
                        *earlier = match earlier.has_thread {
                            true => Finding { severity: new.severity, ..earlier.clone() },
                            false => new.clone().continuing(earlier),
                        };
                    }
                    "an earlier review reported that code"
                }
                None if new.severity == Severity::Minor
                    && blocks.were_reviewed(&codebase.selection.reviewable, new) =>
                {
                    "it is minor, and its lines were reviewed before"
                }
                None => return true,
            };
            explanation.dropped("finding", &new.location(), &new.title, reason);
            false
        });
    }

    /// The open ones, and the closed.
    pub fn into_findings(self) -> (Vec<Finding>, Vec<Finding>) {
        let kept = |Trace { finding, was, is_same_code, .. }| match finding.standing {
            // Its present lines are a guess, and may be the fix.
            Standing::Unchecked if !is_same_code => {
                Finding { placement: None, ..was }.continuing(&finding)
            }
            _ => finding,
        };
        self.traces.into_iter().map(kept).partition(|it| it.standing.is_open())
    }
}

/// The checks cover the whole change each time, so one that is silent now has been satisfied.
fn follow_alarms(codebase: &Codebase, earlier: &[&Finding], now: &mut Vec<Finding>) -> Vec<Trace> {
    type Likeness = fn(&Finding, &Finding) -> bool;
    fn same_code(a: &Finding, b: &Finding) -> bool {
        a.masked == b.masked && a.code().map(squeeze).eq(b.code().map(squeeze))
    }
    let closest_first: [Likeness; 4] = [
        |was, is| same_code(was, is) && was.fingerprint == is.fingerprint,
        |was, is| same_code(was, is) && was.path == is.path,
        |was, is| same_code(was, is) && !was.standing.has_passed(),
        |was, is| was.standing.is_open() && was.path == is.path,
    ];
    let mut traces: Vec<_> = earlier.iter().map(|finding| Trace::lost(finding)).collect();
    for is_like in closest_first {
        for trace in traces.iter_mut().filter(|trace| !trace.is_same_code) {
            let was = &trace.finding;
            let is_same = |is: &Finding| {
                (&was.source, &was.title) == (&is.source, &is.title) && is_like(was, is)
            };
            if let Some(at) = now.iter().position(is_same) {
                (trace.finding, trace.is_same_code) = (now.remove(at).continuing(was), true);
            }
        }
    }
    for trace in &mut traces {
        let Selection { withheld, .. } = codebase.selection;
        let Finding { path, source, placement, .. } = &trace.was;
        let is_read = match source == Finding::CREDENTIAL {
            true => withheld.iter().any(|it| it.diff.path.to_string() == *path),
            // It is in a file that was searched, not diffed.
            false => placement.is_none(),
        };
        let is_unread = !is_read && codebase.selection.leaves_out(path);
        match trace.finding.standing {
            Standing::Fixed(_) if trace.is_same_code => trace.finding.standing = Standing::Open,
            Standing::Open if !trace.is_same_code && !is_unread => trace.close_as_fixed(codebase),
            _ => {}
        }
    }
    traces
}

async fn follow_claim(
    codebase: &Codebase<'_>,
    blocks: &Blocks,
    earlier: &Finding,
) -> Result<Trace, Error> {
    let mut lost = Trace::lost(earlier);
    let is_open = earlier.standing.is_open();
    // That its code is not seen in a skipped file says nothing.
    let is_unread = codebase.selection.leaves_out(&earlier.path);
    let Some((file, found)) = find(codebase, blocks, earlier).await? else {
        if is_open && !is_unread {
            lost.close_as_fixed(codebase);
        }
        return Ok(lost);
    };
    let Followed { mut finding, is_same_code, is_undisturbed, .. } = found;
    let diff = codebase.changed(&file.path).map(|at| &codebase.selection.reviewable[at].diff);
    let has_left_the_change = match finding.side {
        Side::New => !is_same_code && diff.is_none() && !is_unread,
        Side::Old => !(finding.line..=finding.end_line)
            .any(|line| diff.is_some_and(|diff| diff.changes(Side::Old, line))),
    };
    if !is_open && (!is_same_code || has_left_the_change) {
        return Ok(lost);
    }
    if is_open && has_left_the_change {
        lost.close_as_fixed(codebase);
        return Ok(lost);
    }
    // As when the branch below it is merged. A line that another file breaks is still concerned.
    let has_lost_its_file = earlier.is_in_changed_file && diff.is_none() && !is_unread;
    if is_open && has_lost_its_file && !lost.names().iter().any(|name| blocks.include(name)) {
        finding.standing = Standing::Elsewhere;
        return Ok(Trace { finding, ..lost });
    }
    let line_now = diff.and_then(|diff| diff.find(finding.side, finding.line));
    let line_now = line_now.map_or(finding.line, |(_, position)| position.new);
    let is_concerned =
        || blocks.surround(&file, line_now) || lost.names().iter().any(|it| blocks.touch(it));
    if is_open && (!is_undisturbed || is_concerned()) {
        finding.standing = Standing::Unchecked;
    }
    Ok(Trace { finding, file: Some(file), is_same_code, is_undisturbed, ..lost })
}

/// In its own file, under either name. Failing that, its very code may have moved to another.
async fn find(
    codebase: &Codebase<'_>,
    blocks: &Blocks,
    earlier: &Finding,
) -> Result<Option<(Arc<SourceFile>, Followed)>, Error> {
    let changed = &codebase.selection.reviewable;
    let follow = |file: &Arc<SourceFile>| {
        Some((Arc::clone(file), codebase.anchoring(file, |source| source.follow(earlier))?))
    };
    let path = RepoPath::new(earlier.path.as_str());
    let renamed = changed.iter().filter(|it| it.diff.base_path().to_string() == earlier.base_path);
    let mut own = codebase.files(&[&path]).await?;
    own.extend(renamed.map(|file| Arc::clone(&file.new)));
    let at_home = own.iter().find_map(follow);
    if earlier.side == Side::Old || at_home.as_ref().is_some_and(|(_, it)| it.is_same_code) {
        return Ok(at_home);
    }
    let first_line: String =
        earlier.code().next().unwrap_or_default().trim().chars().take(80).collect();
    let elsewhere = changed.iter().map(|file| &file.new);
    let twins = elsewhere.filter(|file| file.text.contains(&first_line)).filter_map(follow);
    let moved = twins.filter(|(file, Followed { finding, is_same_code, .. })| {
        *is_same_code
            && codebase.is_added(&file.path, finding.line)
            && blocks.is_new(changed, finding)
    });
    Ok(moved.chain(at_home).max_by_key(|(_, found)| found.fit))
}
