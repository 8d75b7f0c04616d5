//! The lines that read a field which the change sets to something else, or at another time.

use std::{collections::HashSet, ops::Range, sync::Arc};

use hermit_core::{Line, LineKind, Position, RepoPath};
use hermit_syntax::Kind;

use super::{Clue, Role, Sources, enclosing::call_in_context, family_of};
use crate::{
    codebase::{Mention, Mentions},
    paths::{is_test, nearness},
    select::Reviewable,
    source::SourceFile,
    words::{holds_word, is_assigned, is_comment, is_member, names, places},
};

const MAX_FIELDS_A_FILE: usize = 8;
const LONGEST_LINE: usize = 400;
/// Past these it is a common name, or a field that everything reads.
const MAX_FILES: usize = 8;
const MAX_READS: usize = 16;
const SAMPLES: usize = 3;

pub struct Field<'a> {
    pub name: &'a str,
    pub file: usize,
    cause: Position,
    /// What it is set on, with its own name: `cart.total`.
    access: Option<&'a str>,
}

/// Those that were there before, and that a changed line sets.
pub fn written(index: usize, file: &Reviewable) -> Vec<Field<'_>> {
    if file.diff.deleted || is_test(&file.diff.path) || file.new_excerpt().outline().is_none() {
        return Vec::new();
    }
    let values = file.new_excerpt().definitions().iter().filter(|it| it.kind == Kind::Value);
    let fields: Vec<_> = values.filter(|it| it.container.is_some()).collect();
    let declared: HashSet<_> = fields.iter().map(|it| it.name.as_str()).collect();
    let declaring: HashSet<_> = fields.iter().map(|it| it.name_line).collect();
    let sets = |Line { position, text }: &Line, name: &str| {
        let after_key = text.trim_start().strip_prefix(name);
        let is_in_literal = after_key.is_some_and(|it| it.starts_with(": "))
            && position.kind == LineKind::Added
            && declared.contains(name)
            && !declaring.contains(&position.new);
        is_in_literal
            || places(text, name).any(|it| is_member(text, it.start) && is_assigned(text, it.end))
    };
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    let changed = file.diff.lines().filter(|it| it.position.is_changed());
    for line in changed.filter(|it| it.text.len() <= LONGEST_LINE && !is_comment(&it.text)) {
        for name in names(&line.text) {
            if seen.len() < MAX_FIELDS_A_FILE && sets(line, name) && seen.insert(name) {
                let access = access(&line.text, name);
                found.push(Field { name, file: index, cause: line.position, access });
            }
        }
    }
    found.retain(|it| it.name.len() > 2 && holds_word(&file.old.text, it.name));
    found
}

fn access<'a>(line: &'a str, name: &'a str) -> Option<&'a str> {
    let place = places(line, name).find(|it| is_member(line, it.start))?;
    let owner = line[..place.start].trim_end_matches(['.', '-', '>']);
    let start = owner.trim_end_matches(|it: char| it.is_alphanumeric() || it == '_').len();
    Some(&line[start..place.end])
}

pub struct Search<'a> {
    pub field: &'a Field<'a>,
    home: &'a RepoPath,
    candidates: Vec<&'a Mention>,
}

impl<'a> Search<'a> {
    /// Without types, only the file's own folder is near enough to mean the same field.
    pub fn new(field: &'a Field<'a>, files: &'a [Reviewable], mentions: &'a Mentions) -> Self {
        let home = &files[field.file].diff.path;
        let is_near = |it: &RepoPath| nearness(home, it) == 1.0 && family_of(it) == family_of(home);
        let near = mentions.of(field.name).iter().filter(|it| is_near(&it.path));
        let mut candidates: Vec<_> = near.filter(|it| !is_test(&it.path)).collect();
        if candidates.len() > MAX_FILES {
            candidates.retain(|it| *it.path == *home);
        }
        Self { field, home, candidates }
    }

    pub fn paths(&self) -> impl Iterator<Item = &'a RepoPath> {
        self.candidates.iter().map(|it| &*it.path)
    }

    pub fn clues(&self, sources: &Sources) -> Vec<Clue> {
        let mut reads = Vec::new();
        for mention in &self.candidates {
            let Some(file) = sources.files.get(&*mention.path) else { continue };
            let lines = mention.lines.iter().copied().filter(|&line| {
                !sources.codebase.is_added(&file.path, line) && self.reads(file, line)
            });
            reads.extend(lines.enumerate().map(|(place, line)| (place, file, line)));
        }
        let is_alike = |(_, file, line): &(_, &Arc<SourceFile>, u32)| {
            self.field.access.is_some_and(|it| holds_word(file.line(*line), it))
        };
        if reads.iter().any(is_alike) {
            reads.retain(is_alike);
        }
        if reads.len() > MAX_READS {
            return Vec::new();
        }
        reads.sort_by_key(|(place, ..)| *place);
        let role = Role::User(format!("reads `{}`", self.field.name).into());
        let clue = |((_, file, line), rank): ((_, &Arc<SourceFile>, u32), u8)| Clue {
            cause: self.field.cause,
            file: Arc::clone(file),
            subject: line,
            lines: call_in_context(file, line, 4),
            score: 46.0 - 6.0 * f32::from(rank),
            role: role.clone(),
        };
        reads.into_iter().take(SAMPLES).zip(0..).map(clue).collect()
    }

    fn reads(&self, file: &SourceFile, line: u32) -> bool {
        let text = file.line(line);
        let is_read = |place: Range<usize>| {
            let before = &text[..place.start];
            let is_own = ["self.", "this.", "this->", "@"].iter().any(|it| before.ends_with(it));
            is_member(text, place.start)
                && !is_assigned(text, place.end)
                && !text[place.end..].starts_with('(')
                && before.matches('"').count().is_multiple_of(2)
                && (!is_own || file.path == *self.home)
        };
        text.len() <= LONGEST_LINE
            && !is_comment(text)
            && places(text, self.field.name).any(is_read)
    }
}
