//! The lines that still refer to a renamed file by its old path.

use std::sync::Arc;

use hermit_core::{Change, FileDiff, LineKind, Position, RepoPath};
use hermit_repo::{Error, Repository};

use super::{Clue, Role, distinct, family_of};
use crate::{
    codebase::{Codebase, Mentions},
    select::{Reviewable, Selection},
    source::SourceFile,
    words::{holds_word, is_comment, is_compound, names},
};

const MAX_MOVES: usize = 500;
const MAX_FILES: usize = 200;
const MAX_LINES: usize = 24;
const MAX_LINES_A_FILE: usize = 2;
/// Such a file is imported by the name of its folder.
const INDEXES: [&str; 3] = ["__init__", "index", "mod"];
const LOADING: [&str; 8] =
    ["from", "import", "include", "mod", "require", "require_relative", "use", "using"];

pub struct Move<'a> {
    from: Place<'a>,
    to: Place<'a>,
}

struct Place<'a> {
    path: &'a RepoPath,
    file_name: &'a str,
    /// The folders, and then the name by which it is imported.
    module: Vec<&'a str>,
}

/// A file that is renamed and not edited has no line to review. It is put under review all the same
/// if another file may still refer to its old path.
pub async fn review_risky_renames(
    repository: &Repository,
    change: &Change,
    mut selection: Selection,
) -> Result<Selection, Error> {
    let codebase = &Codebase::new(repository, change, &selection);
    let moves = selection.renamed.iter().filter_map(|(from, to)| Move::new(from, to));
    let moves: Vec<_> = moves.take(MAX_MOVES).collect();
    let mentions = codebase.mentions(&Vec::from_iter(moves.iter().map(Move::word))).await?;
    let mut risky = Vec::new();
    for it in &moves {
        if it.importers(codebase, &mentions).await?.is_empty() {
            continue;
        }
        let (from, path) = (it.from.path.clone(), it.to.path.clone());
        let Some(new) = codebase.files(&[&path]).await?.pop() else { continue };
        let old = Arc::new(SourceFile::new(from.clone(), new.text.to_string()));
        let diff = FileDiff { old_path: Some(from), path, deleted: false, hunks: Vec::new() };
        risky.push(Reviewable::of_sides(diff, false, old, new));
    }
    for file in risky {
        let path = file.diff.path.to_string();
        selection.set_aside.retain(|it| it.path != path);
        selection.reviewable.push(file);
    }
    Ok(selection)
}

impl<'a> Move<'a> {
    /// With the index of each file.
    pub fn all(files: &'a [Reviewable]) -> Vec<(usize, Self)> {
        let of = |(index, file): (usize, &'a Reviewable)| {
            Some((index, Self::new(file.diff.base_path(), &file.diff.path)?))
        };
        // Those without edits come last, and are under review for nothing else.
        files.iter().enumerate().rev().filter_map(of).take(MAX_MOVES).collect()
    }

    fn new(from: &'a RepoPath, to: &'a RepoPath) -> Option<Self> {
        (from != to).then_some(Self { from: Place::of(from)?, to: Place::of(to)? })
    }

    pub fn word(&self) -> &'a str {
        self.from.name()
    }

    pub async fn clues(
        &self,
        diff: &FileDiff,
        codebase: &Codebase<'_>,
        mentions: &Mentions,
    ) -> Result<Vec<Clue>, Error> {
        let cause = diff.lines().map(|it| it.position).find(|it| it.is_changed());
        let cause = cause.unwrap_or(Position { kind: LineKind::Context, old: 1, new: 1 });
        let role = Role::AtRisk(format!("may refer to the old path `{}`", self.from.path).into());
        let clue = |(file, line)| Clue {
            cause,
            file,
            subject: line,
            lines: vec![line],
            score: 100.0,
            role: role.clone(),
        };
        Ok(self.importers(codebase, mentions).await?.into_iter().map(clue).collect())
    }

    async fn importers(
        &self,
        codebase: &Codebase<'_>,
        mentions: &Mentions,
    ) -> Result<Vec<(Arc<SourceFile>, u32)>, Error> {
        let all = mentions.of(self.word());
        let paths = distinct(all.iter().map(|it| &*it.path), MAX_FILES);
        let mut found = Vec::new();
        for file in codebase.files(&paths).await? {
            let mention = all.iter().find(|it| *it.path == file.path);
            let lines = mention.into_iter().flat_map(|it| &it.lines).filter(|&&line| {
                !codebase.is_added(&file.path, line) && self.is_missed_by(&file, file.line(line))
            });
            found.extend(lines.take(MAX_LINES_A_FILE).map(|&line| (Arc::clone(&file), line)));
        }
        found.truncate(MAX_LINES);
        Ok(found)
    }

    /// Whether a line with the file's old name seems to load it, by a part of the path that changed.
    fn is_missed_by(&self, file: &SourceFile, line: &str) -> bool {
        let Self { from, to } = self;
        let has_file_name = line.contains(from.file_name);
        let loads = has_file_name
            || names(line).any(|it| LOADING.contains(&it))
            || line.contains(&format!("/{}", from.name()));
        if is_comment(line) {
            false
        } else if from.name() != to.name() {
            loads || is_compound(from.name())
        } else if from.folders().last() != to.folders().last() {
            let holds = |it: &Place| it.folders().last().is_some_and(|it| holds_word(line, it));
            let is_beside = Place::of(&file.path).is_some_and(|it| it.folder() == from.folder());
            loads && (holds(from) || is_beside) && !holds(to)
        } else if from.file_name != to.file_name {
            has_file_name
        } else {
            let holds = |it: &Place| ["/", "."].iter().any(|by| line.contains(&it.module.join(by)));
            holds(from) && !holds(to)
        }
    }
}

impl<'a> Place<'a> {
    fn of(path: &'a RepoPath) -> Option<Self> {
        let mut module: Vec<_> = std::str::from_utf8(path.as_bytes()).ok()?.split('/').collect();
        let file_name = module.pop()?;
        let stem = file_name.split('.').find(|it| !it.is_empty())?;
        if module.is_empty() || !INDEXES.contains(&stem) || family_of(path).is_none() {
            module.push(stem);
        }
        Some(Self { path, file_name, module })
    }

    fn name(&self) -> &'a str {
        self.module[self.module.len() - 1]
    }

    fn folders(&self) -> &[&'a str] {
        &self.module[..self.module.len() - 1]
    }

    fn folder(&self) -> &[u8] {
        let path = self.path.as_bytes();
        &path[..path.len() - self.file_name.len()]
    }
}
