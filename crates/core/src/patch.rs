//! Parses `git diff` output as it streams. A patch is known by its two blobs, so the paths in its
//! header, with all their quoting, are never read.

use std::collections::HashMap;

use bstr::ByteSlice;

use crate::{Hunk, LineKind, Sha};

#[derive(Clone, Debug)]
pub enum Patch {
    Text(Vec<Hunk>),
    Binary,
    OverBudget,
}

/// The old and the new blob.
pub type BlobPair = (Option<Sha>, Option<Sha>);

/// What a line counts as against the budget, however short: it takes about that much memory.
pub const LEAST_LINE_BYTES: usize = 64;

#[derive(Debug)]
pub struct Unparsable;

pub struct Reader {
    patches: HashMap<BlobPair, Patch>,
    budget: usize,
    /// The patch that is being read, and its hunk.
    current: Option<(BlobPair, Patch)>,
    hunk: Option<OpenHunk>,
}

struct OpenHunk {
    heading: String,
    start: (u32, u32),
    /// How many lines of each side are to come.
    left: (u32, u32),
    lines: Vec<(LineKind, String)>,
}

impl Reader {
    pub fn new(budget: usize) -> Self {
        Self { patches: HashMap::new(), budget, current: None, hunk: None }
    }

    /// Then the last patch is [`Patch::OverBudget`], and further lines mean nothing.
    pub fn is_full(&self) -> bool {
        matches!(self.current, Some((_, Patch::OverBudget)))
    }

    /// With its line ending.
    pub fn take_line(&mut self, line: &[u8]) -> Result<(), Unparsable> {
        let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        match (&mut self.current, self.hunk.take()) {
            (Some((_, Patch::OverBudget)), _) => {}
            (Some((_, patch)), Some(mut hunk)) => {
                match (self.budget.checked_sub(hunk.take_line(line)?), patch) {
                    (Some(left), Patch::Text(hunks)) => {
                        self.budget = left;
                        match hunk.left {
                            (0, 0) => hunks.push(Hunk::new(hunk.heading, hunk.start, hunk.lines)),
                            _ => self.hunk = Some(hunk),
                        }
                    }
                    (_, patch) => *patch = Patch::OverBudget,
                }
            }
            _ => self.take_header(line).ok_or(Unparsable)?,
        }
        Ok(())
    }

    fn take_header(&mut self, line: &[u8]) -> Option<()> {
        if let Some(ids) = line.strip_prefix(b"index ") {
            self.patches.extend(self.current.replace((blob_pair(ids)?, Patch::Text(Vec::new()))));
        } else if let Some((_, patch @ Patch::Text(_))) = &mut self.current {
            if line.starts_with(b"Binary files ") {
                *patch = Patch::Binary;
            } else if let Some(header) = line.strip_prefix(b"@@ -") {
                self.hunk = Some(OpenHunk::new(&header.to_str_lossy())?);
            }
        }
        Some(())
    }

    pub fn finish(mut self) -> Result<HashMap<BlobPair, Patch>, Unparsable> {
        self.patches.extend(self.current);
        self.hunk.map_or(Ok(self.patches), |_| Err(Unparsable))
    }
}

impl OpenHunk {
    /// `header` is `START,COUNT +START,COUNT @@ HEADING`.
    fn new(header: &str) -> Option<Self> {
        let range = |text: &str| -> Option<(u32, u32)> {
            let (start, count) = text.split_once(',').unwrap_or((text, "1"));
            let (start, count): (u32, _) = (start.parse().ok()?, count.parse().ok()?);
            start.checked_add(count).map(|_| (start, count))
        };
        let (ranges, heading) = header.split_once(" @@")?;
        let (old, new) = ranges.split_once(" +")?;
        let (old, new) = (range(old)?, range(new)?);
        let (start, left) = ((old.0, new.0), (old.1, new.1));
        if left == (0, 0) {
            return None;
        }
        Some(Self { heading: heading.trim().to_owned(), start, left, lines: Vec::new() })
    }

    /// Gives what it costs.
    fn take_line(&mut self, line: &[u8]) -> Result<usize, Unparsable> {
        let (kind, text) = match line.split_first() {
            Some((b'+', text)) => (LineKind::Added, text),
            Some((b'-', text)) => (LineKind::Removed, text),
            Some((b' ', text)) => (LineKind::Context, text),
            // "\ No newline at end of file"
            Some((b'\\', _)) => return Ok(0),
            _ => return Err(Unparsable),
        };
        let old = self.left.0.checked_sub((kind != LineKind::Added).into());
        let new = self.left.1.checked_sub((kind != LineKind::Removed).into());
        self.left = old.zip(new).ok_or(Unparsable)?;
        let text = text.to_str_lossy().into_owned();
        let cost = cost(&text);
        self.lines.push((kind, text));
        Ok(cost)
    }
}

/// What a hunk counts as against a budget.
pub fn size(hunk: &Hunk) -> usize {
    hunk.lines.iter().map(|line| cost(&line.text)).sum()
}

fn cost(line: &str) -> usize {
    line.len().max(LEAST_LINE_BYTES)
}

/// From `OLD..NEW` or `OLD..NEW MODE`.
fn blob_pair(ids: &[u8]) -> Option<BlobPair> {
    let (old, new) = ids.to_str().ok()?.split(' ').next()?.split_once("..")?;
    let blob = |id: &str| id.parse::<Sha>().ok().map(|id| (!id.is_zero()).then_some(id));
    Some((blob(old)?, blob(new)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(hunks: &str, budget: usize) -> Result<Patch, Unparsable> {
        let (old, new) = ("a".repeat(40), "b".repeat(40));
        let text =
            format!("diff --git a/x b/x\nindex {old}..{new} 100644\n--- a/x\n+++ b/x\n{hunks}");
        let mut reader = Reader::new(budget);
        text.as_bytes().lines_with_terminator().try_for_each(|line| reader.take_line(line))?;
        Ok(reader.finish()?.remove(&(old.parse().ok(), new.parse().ok())).unwrap())
    }

    #[test]
    fn content_that_looks_like_a_header_is_content() {
        let hunks =
            "@@ -7 +7,2 @@ fn f()\n--- a/y\n\\ No newline at end of file\n+index 1..2\r\n+@@ -1\n";
        let Patch::Text(hunks) = parse(hunks, 1000).unwrap() else { panic!("not text") };
        let lines: Vec<_> =
            hunks[0].lines.iter().map(|it| (it.position.new, it.text.as_str())).collect();
        assert_eq!(lines, [(7, "-- a/y"), (7, "index 1..2"), (8, "@@ -1")]);
    }

    #[test]
    fn a_broken_diff_is_an_error_and_a_huge_one_is_named() {
        assert!(parse("@@ -1,2 +1,2 @@\n only one\n", 1000).is_err());
        assert!(matches!(parse("@@ -1 +1 @@\n-a\n+b\n", 10), Ok(Patch::OverBudget)));
    }
}
