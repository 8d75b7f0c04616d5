//! Cuts a change into blocks, and works out which of them the model has yet to review.
//!
//! A block is known by its file, its lines and the lines around them, never by their numbers. So a
//! rebase leaves it as it was, while the same lines in another place are a new block.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Range,
};

use hermit_core::{
    Brief, Finding, Line, LineKind, Position, Purpose, Side,
    memory::{Block, BlockId, NameId},
};

use super::owners::Owners;
use crate::{select::Reviewable, source::SourceFile, words::names};

/// As many as a hunk has on either side.
const NEIGHBOURS: usize = 3;
/// A long run is cut where its text says, so that an edit moves no other cut: before one in so many
/// lines that follow a blank one, and one in so many others.
const CUT_ODDS: (u32, u32) = (2, 24);
const BLOCK_LINES: Range<usize> = 6..60;
const MAX_NAMES: usize = 8;
/// More than a marker holds.
const MAX_REMEMBERED: usize = 2000;

#[derive(Default)]
pub struct Blocks {
    cuts: Vec<Cut>,
    /// The names whose meaning may have changed since the last review.
    touched: HashSet<NameId>,
    /// Of the lines of the blocks that are gone, or have been edited.
    former_pairs: HashSet<[Option<u8>; 2]>,
}

struct Cut {
    file: usize,
    hunk: usize,
    /// Within the hunk. Empty for a file that is only renamed.
    lines: Range<usize>,
    block: Block,
    age: Age,
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    New,
    /// Reviewed before, but beside a block that is gone.
    Orphaned,
    Reviewed,
}

impl Blocks {
    /// Also narrows what is due in each file to that which needs a review.
    pub fn compare(files: &mut [Reviewable], brief: &Brief) -> Self {
        if brief.purpose == Purpose::Report {
            return Self::default();
        }
        let mut cuts: Vec<_> = files.iter().enumerate().flat_map(cut_file).collect();
        let owned: HashSet<_> = cuts.iter().flat_map(|cut| cut.block.owns.clone()).collect();
        let (known, mut present) = (&brief.memory.blocks, HashSet::new());
        let reviewed: HashSet<_> = known.iter().map(|block| &block.id).collect();
        for Cut { block, age, .. } in &mut cuts {
            block.uses.retain(|name| owned.contains(name) && !block.owns.contains(name));
            block.uses.truncate(2 * MAX_NAMES);
            if reviewed.contains(&block.id) {
                *age = Age::Reviewed;
            }
            present.insert(block.id.clone());
        }

        // An edited block is gone too, but its successor is reviewed with all that it concerns.
        let new = cuts.iter().filter(|cut| cut.age == Age::New).map(|cut| &cut.block);
        let gone = known.iter().filter(|block| !present.contains(&block.id));
        let former_pairs = gone.clone().flat_map(Block::line_pairs).collect();
        let (new, gone) = (Names::of(new), Names::of(gone));
        let is_lost = |name| gone.owned.contains_key(&name) && !new.owned.contains_key(&name);
        let has_shrunk = |name| gone.owned.get(&name) > new.owned.get(&name);
        let is_unused = |name| gone.used.contains(&name) && !new.used.contains(&name);
        for cut in cuts.iter_mut().filter(|cut| cut.age == Age::Reviewed) {
            if cut.block.owns.iter().copied().any(|name| has_shrunk(name) || is_unused(name))
                || cut.block.uses.iter().copied().any(is_lost)
            {
                cut.age = Age::Orphaned;
            }
        }
        // With no block remembered, all are new, and that says nothing of what has changed.
        let touched = new.owned.keys().chain(gone.owned.keys()).filter(|_| !known.is_empty());
        let touched = touched.copied().collect();

        files.iter_mut().for_each(|file| file.due = Some(Vec::new()));
        let is_due = |cut: &&Cut| cut.age != Age::Reviewed && brief.purpose == Purpose::Review;
        cuts.iter().filter(is_due).for_each(|cut| cut.make_due(&mut files[cut.file]));
        Self { cuts, touched, former_pairs }
    }

    /// Whether what a name stands for has changed since the last review.
    pub fn touch(&self, name: &str) -> bool {
        self.touched.contains(&NameId::of(name))
    }

    /// Whether the definition around a line has.
    pub fn surround(&self, file: &SourceFile, line: u32) -> bool {
        !self.touched.is_empty()
            && Owners::new(file).of(line).iter().any(|it| self.touched.contains(it))
    }

    /// Whether a finding is on changed lines, all of which were reviewed before.
    pub fn were_reviewed(&self, files: &[Reviewable], finding: &Finding) -> bool {
        let is_old = |cut: &Cut| {
            let pairs = cut.block.line_pairs();
            let was_there =
                |at: usize| pairs[at..=at + 1].iter().any(|it| self.former_pairs.contains(it));
            cut.age != Age::New || cut.lines_of(files, finding).all(was_there)
        };
        let mut under = self.cuts.iter().filter(|cut| cut.holds(files, finding)).peekable();
        under.peek().is_some() && under.all(is_old)
    }

    /// Whether a finding is in a block that this push has brought or edited.
    pub fn is_new(&self, files: &[Reviewable], finding: &Finding) -> bool {
        self.cuts.iter().any(|cut| cut.age == Age::New && cut.holds(files, finding))
    }

    /// Whether any part of the change belongs to a name.
    pub fn include(&self, name: &str) -> bool {
        let name = NameId::of(name);
        self.cuts.iter().any(|cut| cut.block.owns.contains(&name))
    }

    /// What to remember: all but the due blocks with a line that `is_missed`, and the blocks of
    /// findings that are still `owed`.
    pub fn reviewed(
        &self,
        files: &[Reviewable],
        is_missed: impl Fn(usize, Option<Position>) -> bool,
        owed: &[&Finding],
    ) -> Vec<Block> {
        let is_done = |cut: &&Cut| {
            let lines = cut.lines_in(files).iter().map(|line| Some(line.position));
            let mut lines = lines.chain(cut.lines.is_empty().then_some(None));
            (cut.age == Age::Reviewed || !lines.any(|line| is_missed(cut.file, line)))
                && !owed.iter().any(|finding| cut.holds(files, finding))
        };
        self.cuts.iter().filter(is_done).map(|cut| cut.block.clone()).take(MAX_REMEMBERED).collect()
    }

    /// How many changed lines need a review, and how many there are.
    pub fn due_lines(&self) -> (usize, usize) {
        let due = self.cuts.iter().filter(|cut| cut.age != Age::Reviewed);
        let size = |cut: &Cut| cut.lines.len().max(1);
        (due.map(size).sum(), self.cuts.iter().map(size).sum())
    }
}

struct Names {
    /// Each with the number of its blocks.
    owned: HashMap<NameId, usize>,
    used: HashSet<NameId>,
}

impl Names {
    fn of<'a>(blocks: impl Iterator<Item = &'a Block> + Clone) -> Self {
        let mut owned = HashMap::new();
        blocks
            .clone()
            .flat_map(|it| &it.owns)
            .for_each(|name| *owned.entry(*name).or_default() += 1);
        Self { owned, used: blocks.flat_map(|block| &block.uses).copied().collect() }
    }
}

impl Cut {
    fn lines_in<'a>(&self, files: &'a [Reviewable]) -> &'a [Line] {
        let hunk = files[self.file].diff.hunks.get(self.hunk);
        hunk.map_or(&[], |hunk| &hunk.lines[self.lines.clone()])
    }

    fn holds(&self, files: &[Reviewable], finding: &Finding) -> bool {
        self.lines_of(files, finding).next().is_some()
    }

    /// Which of its lines a finding is on.
    fn lines_of(&self, files: &[Reviewable], finding: &Finding) -> impl Iterator<Item = usize> {
        let is_its_file = files[self.file].diff.path.as_str() == Some(&finding.path);
        let lines = if is_its_file { self.lines_in(files) } else { &[] };
        (0..lines.len()).filter(move |&at| {
            let number = lines[at].position.number(finding.side);
            number.is_some_and(|number| (finding.line..=finding.end_line).contains(&number))
        })
    }

    /// With the unchanged lines around it. Cuts come in order.
    fn make_due(&self, file: &mut Reviewable) {
        let (Some(hunk), Some(due)) = (file.diff.hunks.get(self.hunk), &mut file.due) else {
            file.due = None;
            return;
        };
        let is_context = |line: &&Line| !line.position.is_changed();
        let (above, below) = (&hunk.lines[..self.lines.start], &hunk.lines[self.lines.end..]);
        let start =
            above.len() - above.iter().rev().take(NEIGHBOURS).take_while(is_context).count();
        let end = self.lines.end + below.iter().take(NEIGHBOURS).take_while(is_context).count();
        match due.last_mut() {
            Some((hunk, last)) if *hunk == self.hunk && last.end >= start => last.end = end,
            _ => due.push((self.hunk, start..end)),
        }
    }
}

fn cut_file((index, file): (usize, &Reviewable)) -> Vec<Cut> {
    let hunks = file.diff.hunks.iter().enumerate();
    let mut places: Vec<_> = hunks
        .flat_map(|(at, hunk)| runs(&hunk.lines).map(move |run| (at, &hunk.lines[..], run)))
        .collect();
    if places.is_empty() {
        places.push((0, &[], 0..0));
    }
    let (mut twins, sides) =
        (HashMap::new(), [file.old_excerpt(), file.new_excerpt()].map(Owners::new));
    let cut = |(hunk, lines, run): (usize, &[Line], Range<usize>)| {
        let mut block = block(file, &sides, lines, run.clone());
        // A twin is a block of its own.
        let latest = twins.entry(block.id.clone()).and_modify(|it: &mut BlockId| *it = it.next());
        block.id = latest.or_insert(block.id).clone();
        Cut { file: index, hunk, lines: run, block, age: Age::New }
    };
    places.into_iter().map(cut).collect()
}

/// Consecutive changed lines, the long runs in parts.
fn runs(lines: &[Line]) -> impl Iterator<Item = Range<usize>> {
    let is_blank = |at: usize| lines[at].text.trim().is_empty();
    let ends_before = move |start: usize, at: usize| {
        let odds = if is_blank(at - 1) { CUT_ODDS.0 } else { CUT_ODDS.1 };
        let is_chosen = || !is_blank(at) && NameId::of(&lines[at].text).is_one_in(odds);
        !lines[at].position.is_changed()
            || at - start >= BLOCK_LINES.end
            || (at - start >= BLOCK_LINES.start && is_chosen())
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = (end..lines.len()).find(|&at| lines[at].position.is_changed())?;
        end = (start + 1..lines.len()).find(|&at| ends_before(start, at)).unwrap_or(lines.len());
        Some(start..end)
    })
}

fn block(file: &Reviewable, [old, new]: &[Owners; 2], hunk: &[Line], run: Range<usize>) -> Block {
    let lines = &hunk[run.clone()];
    let written = lines.iter().filter(|line| !line.text.trim().is_empty());
    let owners = |line: &Line| match line.position.kind {
        LineKind::Removed => old.of(line.position.old),
        _ => new.of(line.position.new),
    };
    let mut owns: Vec<_> = written.flat_map(owners).collect();
    let mut seen = HashSet::new();
    owns.retain(|name| seen.insert(*name));
    owns.truncate(MAX_NAMES);
    let words: BTreeSet<_> = lines.iter().flat_map(|line| names(&line.text)).collect();

    let sign = |line: &Line| if line.position.number(Side::Old).is_some() { "-" } else { "+" };
    let above = hunk[run.start.saturating_sub(NEIGHBOURS)..run.start].iter();
    let below = hunk[run.end..].iter().take(NEIGHBOURS);
    let text = (above.map(|line| [" ", &line.text]))
        .chain(lines.iter().map(|line| [sign(line), &line.text]))
        .chain(below.map(|line| [" ", &line.text]));
    let kind = [file.is_symlink, file.diff.deleted].map(u8::from);
    let owner = owns.first().map(|it| it.bytes()).unwrap_or_default();
    let setting = [file.diff.path.as_bytes(), &kind, &owner];
    let id = BlockId::of(setting.into_iter().chain(text.flatten().map(str::as_bytes)));
    let lines = Block::describe_lines(lines.iter().map(|line| line.text.as_str()));
    Block { id, owns, uses: words.into_iter().map(NameId::of).collect(), lines }
}
