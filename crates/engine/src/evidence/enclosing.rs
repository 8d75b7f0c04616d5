//! The code around each change: its definition, or where there is none, the blocks that it is in.

use std::{collections::HashSet, ops::RangeInclusive, sync::Arc};

use hermit_core::{Position, Side};
use hermit_syntax::{Definition, Kind};

use super::{Clue, Role};
use crate::{
    paths::{is_prose, is_test},
    select::Reviewable,
    source::SourceFile,
    words::{is_comment, names},
};

/// A function of up to so many lines is shown whole or not at all.
const SHORT_FUNCTION: u32 = 60;
const SHORT_TYPE: u32 = 30;
/// Lines on either side of a change, in a longer definition.
const NEAR: u32 = 15;
const FAR: u32 = 60;
const NEAR_IN_PLAIN_TEXT: u32 = 10;
/// How far up the lines that open a block are looked for.
const CLIMB: u32 = 400;
const MAX_CALL_LINES: u32 = 8;
const LINES_AT_A_LABEL: u32 = 12;
const TEMPLATE_MARKS: [&str; 2] = ["{{", "{%"];
const TEMPLATE_BLOCKS: [&str; 6] = ["block", "define", "for", "if", "range", "with"];
const CONTROL: [&str; 15] = [
    "case", "catch", "do", "elif", "else", "except", "for", "foreach", "if", "loop", "match",
    "switch", "try", "while", "with",
];

/// The definitions that each line of a file is in.
pub struct Owners<'a> {
    definitions: &'a [Definition],
    /// By line, the index of the innermost.
    owners: Vec<Option<u32>>,
}

impl<'a> Owners<'a> {
    pub fn of(file: &'a SourceFile) -> Self {
        let definitions = file.definitions();
        let mut owners =
            vec![None; definitions.first().map_or(0, |_| file.line_count() as usize + 1)];
        for (index, it) in definitions.iter().enumerate() {
            let lines =
                owners.iter_mut().take(it.last_line as usize + 1).skip(it.first_line as usize);
            lines.for_each(|owner| *owner = Some(index as u32));
        }
        Self { definitions, owners }
    }

    pub fn innermost(&self, line: u32) -> Option<&'a Definition> {
        Some(&self.definitions[(*self.owners.get(line as usize)?)? as usize])
    }
}

pub fn clues(changed: &Reviewable) -> Vec<Clue> {
    let file = &changed.new;
    if changed.diff.deleted || is_prose(&file.path) {
        return Vec::new();
    }
    if changed.diff.old_path.is_none() {
        return signatures(changed);
    }
    let (owners, weight) =
        (Owners::of(changed.new_excerpt()), if is_test(&file.path) { 0.5 } else { 1.0 });
    let mut clues = signatures(changed);
    for (start, last) in runs(changed) {
        let mut add = |cause: Position, score: f32, lines: Vec<u32>| {
            let (file, role) = (Arc::clone(file), Role::Surroundings);
            clues.push(Clue {
                cause,
                file,
                subject: cause.new,
                lines,
                score: score * weight,
                role,
            });
        };
        let around = |reach, (top, end): (u32, u32)| {
            Vec::from_iter(start.new.saturating_sub(reach).max(top)..=(last + reach).min(end))
        };
        if changed.new_excerpt().outline().is_none() {
            add(start, 68.0, template_blocks(file, start.new));
            add(start, 65.0, openers(file, start.new).collect());
            add(start, 45.0, around(NEAR_IN_PLAIN_TEXT, (1, file.line_count())));
            continue;
        }
        let mut ends = [start.new, last].map(|line| owners.innermost(line)).to_vec();
        ends.dedup_by_key(|owner| owner.map(|it| it.name_line));
        // Where whole definitions were removed, the one that follows them has not changed.
        let is_after = |it: &&Definition| last < start.new && it.first_line >= start.new;
        for owner in ends.into_iter().flatten().filter(|it| !is_after(it)) {
            // A long run may be shared among units.
            let opening = changed.diff.find(Side::New, owner.first_line);
            let cause = opening.filter(|_| owner.first_line > start.new).map_or(start, |it| it.1);
            let (span, is_function) =
                ((owner.first_line, owner.last_line), owner.kind == Kind::Function);
            let (length, score) =
                if is_function { (SHORT_FUNCTION, 70.0) } else { (SHORT_TYPE, 40.0) };
            add(cause, score + 5.0, signature_lines(owner));
            if span.1 - span.0 < length {
                add(cause, score, Vec::from_iter(span.0..=span.1));
            } else if is_function {
                add(cause, score, around(NEAR, span));
                add(cause, 60.0, jump_targets(file, start.new..=last, span));
                add(cause, 25.0, around(FAR, span));
            }
        }
    }
    clues
}

/// A unit may begin in the middle of a definition that is new.
fn signatures(changed: &Reviewable) -> Vec<Clue> {
    let definitions = changed.new_excerpt().definitions().iter();
    let clue = |it: &Definition| {
        let (_, cause) =
            changed.diff.find(Side::New, it.last_line).filter(|it| it.1.is_changed())?;
        let (file, lines) = (Arc::clone(&changed.new), signature_lines(it));
        Some(Clue {
            cause,
            file,
            subject: it.name_line,
            lines,
            score: 75.0,
            role: Role::Surroundings,
        })
    };
    definitions.filter(|it| it.last_line > it.signature_end).filter_map(clue).collect()
}

/// The code at each label that a `goto` on the `lines` leads to, within a function's `span`.
fn jump_targets(file: &SourceFile, lines: RangeInclusive<u32>, span: (u32, u32)) -> Vec<u32> {
    let label = |line| names(file.line(line)).skip_while(|it| *it != "goto").nth(1);
    let labels: HashSet<_> = lines.filter_map(label).collect();
    if labels.is_empty() {
        return Vec::new();
    }
    let label_on = |line| file.line(line).trim().strip_suffix(':').filter(|it| !it.contains(' '));
    let targets =
        (span.0..=span.1).filter(|&it| label_on(it).is_some_and(|it| labels.contains(it)));
    let code = targets.flat_map(|first| {
        let lines = first..=(first + LINES_AT_A_LABEL).min(span.1);
        lines.take_while(move |&line| line == first || label_on(line).is_none())
    });
    code.collect()
}

/// The lines that open the conditions and loops of a template that `line` is in. Indentation does
/// not show them.
fn template_blocks(file: &SourceFile, line: u32) -> Vec<u32> {
    let (mut closed, mut found) = (0, Vec::new());
    for above in (line.saturating_sub(CLIMB).max(1)..line).rev() {
        let text = file.line(above);
        let starts = text.rmatch_indices('{').map(|(at, _)| &text[at..]);
        let actions = starts.filter(|it| TEMPLATE_MARKS.iter().any(|mark| it.starts_with(mark)));
        for action in actions.map(|it| it[2..].trim_start_matches(['-', ' '])) {
            let word = action.split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
            let is_block = |word| TEMPLATE_BLOCKS.contains(&word);
            if word.strip_prefix("end").is_some_and(|it| it.is_empty() || is_block(it)) {
                closed += 1;
            } else if closed > 0 {
                closed -= usize::from(is_block(word));
            } else if is_block(word) || ["elif", "else"].contains(&word) {
                found.push(above);
            }
        }
    }
    found.dedup();
    found
}

fn signature_lines(it: &Definition) -> Vec<u32> {
    Vec::from_iter(it.first_line..=it.signature_end.min(it.first_line + NEAR))
}

/// Each run of changed lines: where it begins, and the last new line that it reaches.
fn runs(file: &Reviewable) -> impl Iterator<Item = (Position, u32)> {
    let runs = file.diff.hunks.iter().flat_map(|hunk| {
        hunk.lines.chunk_by(|a, b| a.position.is_changed() == b.position.is_changed())
    });
    runs.filter(|run| run[0].position.is_changed()).map(|run| {
        let last = run.iter().rev().find_map(|it| it.position.number(Side::New));
        (run[0].position, last.unwrap_or(run[0].position.new.saturating_sub(1)))
    })
}

/// From `line` to that on which its brackets close.
pub fn call_lines(file: &SourceFile, line: u32) -> RangeInclusive<u32> {
    let mut open = 0;
    let is_closed = |line: &u32| {
        let text = file.line(*line);
        open += text.matches('(').count() as isize - text.matches(')').count() as isize;
        open <= 0
    };
    line..=(line..line + MAX_CALL_LINES).find(is_closed).unwrap_or(line)
}

/// With the line that opens its function, and some lines `after` it, where its result is used.
pub fn call_in_context(file: &SourceFile, line: u32, after: u32) -> Vec<u32> {
    let call = call_lines(file, line);
    let is_control = |line| names(file.line(line)).next().is_some_and(|it| CONTROL.contains(&it));
    let Some(function) = openers(file, line).find(|&it| !is_control(it)) else {
        return call.collect();
    };
    let is_inside = |&line: &u32| {
        let text = file.line(line);
        depth(text) > depth(file.line(function)) && !text.trim().is_empty() && !is_comment(text)
    };
    let above = (line.saturating_sub(2)..line).rev().take_while(is_inside);
    let is_blank = |line: &u32| file.line(*line).trim().is_empty();
    let following = (call.end() + 1..=call.end() + 2 * after).filter(|it| !is_blank(it));
    let end = following.take_while(is_inside).take(after as usize).last();
    let below = call.end() + 1..=end.unwrap_or(0);
    let mut lines: Vec<_> = [function].into_iter().chain(above).chain(call).chain(below).collect();
    lines.sort_unstable();
    lines
}

/// The lines above that are each less indented than the last, the nearest first.
fn openers(file: &SourceFile, line: u32) -> impl Iterator<Item = u32> {
    let mut limit = depth(file.line(line));
    (line.saturating_sub(CLIMB).max(1)..line).rev().filter(move |&above| {
        let text = file.line(above);
        // Not the end of a signature, or a line for a preprocessor or a template.
        let mut marks = [")", "#"].iter().chain(&TEMPLATE_MARKS);
        let is_aside = marks.any(|it| text.trim_start().starts_with(it)) || is_comment(text);
        let opens = depth(text) < limit && text.contains(char::is_alphabetic) && !is_aside;
        if opens {
            limit = depth(text);
        }
        opens
    })
}

fn depth(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
