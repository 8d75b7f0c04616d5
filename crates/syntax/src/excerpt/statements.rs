//! Divides lines into statements, and finds the blocks in each. In doubt, two count as one.

use std::ops::Range;

use super::lines::{Line, Sort, Spelling};
use crate::names::is_among;

/// These go on with the statement above them.
const CONTINUING: &str =
    "catch elif else elsif end ensure except extends finally implements rescue throws when where";
const CONTINUING_MARKS: &[u8] = b"})]{.?:|&=,+>";
const UNFINISHED: &[u8] = b"=+-*/&|.?:\\";

pub struct Layout<'a> {
    pub spelling: &'a Spelling,
    pub lines: &'a [Line<'a>],
}

impl Layout<'_> {
    /// Those of a block or of the file. Each has the empty lines that follow it.
    pub fn statements(&self, block: Range<usize>) -> Vec<Range<usize>> {
        let mut starts = Vec::new();
        // The latest line with code, and the latest that was no deeper than its statement.
        let mut above: Option<(&Line, &Line)> = None;
        for (at, line) in self.code(block.clone()) {
            let leader = match above {
                Some((_, leader)) if !self.is_level(line, leader) => leader,
                _ if above.is_none_or(|(last, leader)| self.begins_after(line, last, leader)) => {
                    starts.push(at);
                    line
                }
                // Such as the `#endif` in the middle of a call.
                Some((_, leader)) if line.sort == Sort::Directive => leader,
                _ => line,
            };
            above = Some((line, leader));
        }
        let ends = starts.iter().skip(1).chain([&block.end]);
        starts.iter().zip(ends).map(|(start, end)| *start..*end).collect()
    }

    /// The insides of a statement's outermost blocks.
    pub fn blocks(&self, statement: Range<usize>) -> Vec<Range<usize>> {
        let (mut blocks, mut at) = (Vec::new(), statement.start);
        while at + 1 < statement.end {
            let below = at + 1..statement.end;
            let block = match self.spelling.has_braces {
                true => self.in_braces(&self.lines[at], below),
                false => self.indented(&self.lines[statement.start], &self.lines[at], below),
            };
            at = block.as_ref().map_or(at + 1, |it| it.end);
            // In `last(); }` a statement and the brace cannot be parted.
            let is_closed = |it: &Range<usize>| {
                let (closer, first) = (&self.lines[it.end], &self.lines[it.start]);
                closer.code.starts_with('}') && closer.depth == first.depth
            };
            blocks.extend(block.filter(|it| !self.spelling.has_braces || is_closed(it)));
        }
        blocks
    }

    /// Such as `case 1:` and `private:`, on which the statements that follow depend.
    pub fn is_label(&self, line: &Line) -> bool {
        self.spelling.has_braces
            && (line.code.ends_with(':')
                || ["case ", "default:"].iter().any(|it| line.code.starts_with(it)))
    }

    /// Without empty lines and the preprocessor's conditions.
    pub fn code(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, &Line<'_>)> {
        let is_condition = |sort| matches!(sort, Sort::If | Sort::Else | Sort::EndIf);
        let lines = range.clone().zip(&self.lines[range]);
        lines.filter(move |(_, line)| !line.code.is_empty() && !is_condition(line.sort))
    }

    /// Whether a statement could begin there, for all that its place shows.
    fn is_level(&self, line: &Line, leader: &Line) -> bool {
        matches!(line.sort, Sort::Code | Sort::Directive)
            && line.depth == leader.depth
            && (line.indent <= leader.indent
                || leader.sort == Sort::Directive
                || self.is_label(leader))
    }

    fn begins_after(&self, line: &Line, last: &Line, leader: &Line) -> bool {
        let end = last.code.as_bytes()[last.code.len() - 1];
        let has_ended = match self.spelling.has_semicolons {
            _ if leader.sort == Sort::Directive => true,
            true => b";},".contains(&end),
            false => !UNFINISHED.contains(&end) && !leader.code.starts_with('@'),
        };
        let first = line.code.as_bytes()[0];
        let word = line.code.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next();
        let continues = match word.unwrap_or_default() {
            // An entry of a table, and not the body after the bounds of a `where`.
            "" if (end, first) == (b',', b'{') => last.indent > line.indent,
            "" => CONTINUING_MARKS.contains(&first),
            "while" => self.spelling.has_braces && !line.code.ends_with('{'),
            word => is_among(word, CONTINUING),
        };
        has_ended && !continues
    }

    fn in_braces(&self, opener: &Line, below: Range<usize>) -> Option<Range<usize>> {
        if opener.sort != Sort::Code || !opener.code.ends_with('{') || opener.opens_argument {
            return None;
        }
        let depth = self.lines[below.start].depth;
        let (end, _) = self.code(below.clone()).find(|(_, it)| it.least_depth < depth)?;
        Some(below.start..end)
    }

    fn indented(&self, head: &Line, opener: &Line, below: Range<usize>) -> Option<Range<usize>> {
        let end = opener.code.as_bytes().last()?;
        let (_, first) = self.code(below.clone()).next()?;
        let is_free = |line: &Line| line.sort == Sort::Code && line.depth == 0;
        let is_inside = |line: &Line| line.indent > head.indent;
        // Ruby's blocks open with no mark, or with their parameters in bars.
        let opens = (b":|?".contains(end) || !UNFINISHED.contains(end) && *end != b',')
            && !opener.code.ends_with("||")
            && !CONTINUING_MARKS.contains(&first.code.as_bytes()[0]);
        let after = || self.code(below.clone()).find(|(_, it)| is_free(it) && !is_inside(it));
        (opens && is_free(first) && is_inside(first))
            .then(|| below.start..after().map_or(below.end, |(at, _)| at))
    }
}
