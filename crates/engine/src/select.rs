//! Decides which changed files are reviewed, and names the reason for each of the others.

mod crowds;

use std::{
    cmp::Ordering,
    collections::HashMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

use crowds::{MAX_CHANGED_FILES, thin_out};
use hermit_core::{
    Change, FileDiff, FileOutcome, FileStatus, Hunk, LineKind, RepoPath, Side,
    config::PathMatcher,
    credentials::MASK,
    patch::{LEAST_LINE_BYTES, Patch},
};
use hermit_repo::{Attributes, ChangedFile, EntryKind, Error, MAX_FILE_BYTES, Repository};
use hermit_syntax::Focus;

use crate::{
    paths::{is_for_secrets, is_lock_file},
    source::SourceFile,
};

const MAX_DIFF_BYTES: usize = 32 << 20;
/// Of both sides of all the files under review.
const MAX_TEXT_BYTES: u64 = 256 << 20;
/// Nobody writes a longer line by hand.
const MAX_LINE_BYTES: usize = 10_000;
const MAY_HOLD_SECRETS: &str = "may hold secrets, so it is never sent to the model";
const IGNORED: &str = "ignored, by this repository's or the operator's settings";

pub struct Selection {
    pub reviewable: Vec<Reviewable>,
    /// Files that are skipped, or past a limit.
    pub set_aside: Vec<FileOutcome>,
    /// Skipped too, and read only to look for credentials.
    pub withheld: Vec<Reviewable>,
    /// The old and the new path of each file that is renamed and not edited.
    pub renamed: Vec<(RepoPath, RepoPath)>,
    /// Both names of each changed file that may hold secrets.
    hidden: Vec<RepoPath>,
}

pub struct Reviewable {
    pub diff: FileDiff,
    pub is_symlink: bool,
    /// A side on which the file does not exist has empty text.
    pub old: Arc<SourceFile>,
    pub new: Arc<SourceFile>,
    excerpts: OnceLock<[Arc<SourceFile>; 2]>,
    /// What the model is to review, if not all: hunks by index, each with a run of its lines.
    pub due: Option<Vec<(usize, Range<usize>)>>,
}

impl Reviewable {
    fn new(file: &ChangedFile, hunks: Vec<Hunk>, [old, new]: [String; 2]) -> Self {
        let mut diff = file.diff(hunks);
        let mut old = SourceFile::new(diff.base_path().clone(), old);
        let mut new = SourceFile::new(diff.path.clone(), new);
        if !(old.credentials.is_empty() && new.credentials.is_empty()) {
            mask_alike(&diff, &mut old, &mut new);
            diff.hunks.iter_mut().for_each(|hunk| mask(hunk, &old, &new));
        }
        let is_symlink = file.entries().last().is_some_and(|it| it.kind == EntryKind::Symlink);
        Self::of_sides(diff, is_symlink, old.into(), new.into())
    }

    pub fn of_sides(
        diff: FileDiff,
        is_symlink: bool,
        old: Arc<SourceFile>,
        new: Arc<SourceFile>,
    ) -> Self {
        Self { diff, is_symlink, old, new, excerpts: OnceLock::new(), due: None }
    }

    /// It has the definitions that the hunks lie in.
    pub fn old_excerpt(&self) -> &SourceFile {
        &self.excerpts()[0]
    }

    /// It has those too, with every namesake of the old ones, and the uses on the added lines.
    pub fn new_excerpt(&self) -> &SourceFile {
        &self.excerpts()[1]
    }

    fn excerpts(&self) -> &[Arc<SourceFile>; 2] {
        self.excerpts.get_or_init(|| {
            let positions = || self.diff.lines().map(|line| line.position);
            let places = positions().map(|it| it.old).collect();
            let old = self.old.excerpt(&Focus { places, ..Focus::default() });
            let shared = old.definitions().iter().filter(|it| !it.is_local);
            let new = self.new.excerpt(&Focus {
                places: positions().map(|it| it.new).collect(),
                uses: positions()
                    .filter(|it| it.kind == LineKind::Added)
                    .map(|it| it.new)
                    .collect(),
                names: shared.map(|it| it.name.clone()).collect(),
            });
            [old, new]
        })
    }

    pub fn is_due(&self) -> bool {
        self.due.as_ref().is_none_or(|due| !due.is_empty())
    }
}

/// A value may be known for a credential on one side only, by a line that the change adds or removes.
fn mask_alike(diff: &FileDiff, old: &mut SourceFile, new: &mut SourceFile) {
    let unchanged = |side, file: &SourceFile| {
        (1..=file.line_count()).filter(move |&line| !diff.changes(side, line))
    };
    let (mut for_old, mut for_new) = (HashMap::new(), HashMap::new());
    for (before, after) in unchanged(Side::Old, old).zip(unchanged(Side::New, new)) {
        let (was, is) = (old.line(before), new.line(after));
        match was.matches(MASK).count().cmp(&is.matches(MASK).count()) {
            Ordering::Greater => for_new.insert(after, was.to_owned()),
            Ordering::Less => for_old.insert(before, is.to_owned()),
            Ordering::Equal => None,
        };
    }
    old.replace_lines(&for_old);
    new.replace_lines(&for_new);
}

/// From the whole files, since a hunk may begin in the middle of a key.
fn mask(hunk: &mut Hunk, old: &SourceFile, new: &SourceFile) {
    if !old.text.contains(&hunk.heading) {
        hunk.heading.clear();
    }
    for line in &mut hunk.lines {
        line.text = match line.position.kind {
            LineKind::Removed => old.line(line.position.old).to_owned(),
            _ => new.line(line.position.new).to_owned(),
        };
    }
}

impl Selection {
    pub async fn read(
        repository: &Repository,
        change: &Change,
        ignored: &PathMatcher,
    ) -> Result<Self, Error> {
        let changed = repository.changed_files(change).await?;
        let paths: Vec<_> = changed.iter().map(|file| &file.path).collect();
        let attributes = attributes(repository, change, &paths).await?;

        let hidden =
            changed.iter().filter(|file| may_hold_secrets(file)).flat_map(ChangedFile::entries);
        let hidden = hidden.map(|entry| entry.path.clone()).collect();
        let [reviewable, withheld] = Default::default();
        // By both its names, so that a move into an ignored folder hides no edit.
        let is_ignored = |file: &ChangedFile| file.entries().all(|it| ignored.covers(&it.path));
        let mut changed: Vec<_> = changed.into_iter().zip(attributes).collect();
        let set_aside = thin_out(&mut changed, MAX_CHANGED_FILES, |file, attributes| {
            is_ignored(file) || reason_to_skip(file, *attributes).is_some()
        });
        let renamed =
            changed.iter().filter(|(file, _)| !is_ignored(file)).filter_map(|(file, _)| {
                let (old, new) = file.old.as_ref().zip(file.new.as_ref())?;
                let is_bare = old.id == new.id && old.kind == new.kind && old.path != new.path;
                is_bare.then(|| (old.path.clone(), new.path.clone()))
            });
        let renamed = renamed.collect();
        let mut selection = Self { reviewable, set_aside, withheld, renamed, hidden };
        let mut wanted = Vec::new();
        for (file, attributes) in &changed {
            let reason = reason_to_skip(file, *attributes);
            let has_text = file.entries().any(|entry| entry.size > 0);
            if reason.as_deref().is_none_or(|reason| reason == MAY_HOLD_SECRETS && has_text) {
                wanted.push(file);
            }
            reason.into_iter().for_each(|it| selection.put_aside(file, FileStatus::Skipped, it));
        }
        // The limits are not to be used up by data, nor by what is read only for credentials.
        let size = |file: &ChangedFile| file.entries().map(|entry| entry.size).sum::<u64>();
        wanted.sort_by_cached_key(|file| (is_ignored(file), size(file)));
        for file in wanted.iter().filter(|file| is_ignored(file) && !may_hold_secrets(file)) {
            selection.put_aside(file, FileStatus::Skipped, IGNORED.into());
        }
        let patches = repository.patches(&wanted, MAX_DIFF_BYTES).await?;
        let (mut readable, mut bytes) = (Vec::new(), 0);
        for (file, patch) in wanted.into_iter().zip(patches) {
            match hunks_of(patch, bytes + size(file)) {
                Ok(hunks) => {
                    bytes += size(file);
                    readable.push((file, hunks));
                }
                Err(_) if may_hold_secrets(file) || is_ignored(file) => {}
                Err((status, reason)) => selection.put_aside(file, status, reason),
            }
        }
        readable.sort_by_key(|(file, _)| file.path.as_bytes());
        let sides = readable.iter().flat_map(|(file, _)| [&file.old, &file.new]);
        let blobs: Vec<_> = sides.map(|side| side.as_ref().map(|entry| &entry.id)).collect();
        let mut texts = repository.texts(&blobs).await?.into_iter();
        for (file, hunks) in readable {
            let read =
                Reviewable::new(file, hunks, [(); 2].map(|()| texts.next().unwrap_or_default()));
            if may_hold_secrets(file) || is_ignored(file) {
                selection.withheld.push(read);
            } else if changes_an_enormous_line(&read.diff.hunks) {
                let reason = format!("a changed line is over {MAX_LINE_BYTES} bytes long");
                selection.put_aside(file, FileStatus::Skipped, reason);
                selection.withheld.push(read);
            } else {
                selection.reviewable.push(read);
            }
        }
        Ok(selection)
    }

    /// Whether a file, changed or not, is never sent to the model.
    pub fn hides(&self, path: &RepoPath) -> bool {
        is_for_secrets(path) || self.hidden.contains(path)
    }

    /// Whether a file is, or may be, among those that are set aside.
    pub fn leaves_out(&self, path: &str) -> bool {
        self.set_aside.iter().any(|it| it.may_stand_for(path))
            && !self.reviewable.iter().any(|it| it.diff.path.as_bytes() == path.as_bytes())
    }

    fn put_aside(&mut self, file: &ChangedFile, status: FileStatus, reason: String) {
        self.set_aside.push(FileOutcome {
            path: file.path.to_string(),
            status,
            reason: Some(reason),
            files: None,
        });
    }
}

/// Or why the file is not reviewed. `bytes` counts its text and that of the files before it.
fn hunks_of(patch: Patch, bytes: u64) -> Result<Vec<Hunk>, (FileStatus, String)> {
    match patch {
        Patch::Binary => Err((FileStatus::Skipped, "binary".into())),
        Patch::OverBudget => {
            let (size, lines) = (MAX_DIFF_BYTES >> 20, MAX_DIFF_BYTES / LEAST_LINE_BYTES);
            let reason = format!("it lies past the diff's limit of {size} MiB or {lines} lines");
            Err((FileStatus::Failed, reason))
        }
        Patch::Text(_) if bytes > MAX_TEXT_BYTES => {
            let size = MAX_TEXT_BYTES >> 20;
            Err((
                FileStatus::Failed,
                format!("it lies past the limit of {size} MiB of changed files"),
            ))
        }
        Patch::Text(hunks) => Ok(hunks),
    }
}

fn reason_to_skip(file: &ChangedFile, attributes: Attributes) -> Option<String> {
    let unchanged = file.old.as_ref().zip(file.new.as_ref());
    let unchanged = unchanged.filter(|(old, new)| old.id == new.id && old.kind == new.kind);
    let reason = if file.entries().any(|entry| entry.kind == EntryKind::Submodule) {
        "submodule pointer changed; its contents were not reviewed"
    } else if let Some((old, new)) = unchanged {
        if old.path == new.path { "only its mode changed" } else { "renamed, content unchanged" }
    } else if attributes.generated == Some(true) {
        "generated, by .gitattributes"
    } else if attributes.vendored {
        "vendored, by .gitattributes"
    } else if attributes.no_diff {
        "binary or not to be diffed, by .gitattributes"
    } else if attributes.generated.is_none() && is_lock_file(&file.path) {
        "lock file"
    } else if may_hold_secrets(file) {
        MAY_HOLD_SECRETS
    } else if file.entries().all(|entry| entry.size == 0) {
        "empty file"
    } else if file.entries().any(|entry| entry.size > MAX_FILE_BYTES) {
        return Some(format!("larger than {} MiB", MAX_FILE_BYTES >> 20));
    } else {
        return None;
    };
    Some(reason.to_owned())
}

/// A path that is not plain has none. Git would fail on it, or take it for another.
async fn attributes(
    repository: &Repository,
    change: &Change,
    paths: &[&RepoPath],
) -> Result<Vec<Attributes>, Error> {
    let plain: Vec<_> = paths.iter().copied().filter(|path| path.is_plain()).collect();
    let mut found = repository.attributes(&change.base_tip, &plain).await?.into_iter();
    let each = paths.iter().map(|path| path.is_plain().then(|| found.next()).flatten());
    Ok(each.map(Option::unwrap_or_default).collect())
}

fn may_hold_secrets(file: &ChangedFile) -> bool {
    file.entries().any(|entry| is_for_secrets(&entry.path))
}

fn changes_an_enormous_line(hunks: &[Hunk]) -> bool {
    let mut lines = hunks.iter().flat_map(|hunk| &hunk.lines);
    lines.any(|line| line.position.is_changed() && line.text.len() > MAX_LINE_BYTES)
}
