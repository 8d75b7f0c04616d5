//! What a model may ask to see of a repository. All of it is read from git objects, so no path
//! leads outside, and no file that may hold secrets is shown.

pub use hermit_core::reply::LookUp;
use hermit_core::{
    RepoPath, Sha,
    credentials::mask,
    reply::Version,
    text::{ZERO_WIDTH_SPACE, printable, printable_name, shorten},
};
use hermit_repo::{Entry, EntryKind, MAX_FILE_BYTES, MAX_SEARCHED_BYTES};
use hermit_syntax::Kind;

use crate::{
    codebase::Codebase, defuse::defuse, model::tokens, names::Names, plan::Unit,
    source::SourceFile, words::holds_word,
};

/// Whole files make a model overlook more.
const MAX_RESULT_TOKENS: usize = 6000;
/// With less room than this, a look-up is not worth its request.
const LEAST_ROOM: usize = 300;
/// Of files that are too large to read, or are lock files, a search shows this much.
const MAX_LARGE_FILES: usize = 4;
const MAX_DEFINING_FILES: usize = 12;
const MAX_DEFINITIONS: usize = 6;
const DEFINITION_LINES: u32 = 120;
const MAX_HITS: usize = 100;
const HIT_CHARS: usize = 200;
const LINE_CHARS: usize = 1000;
const MAX_ARGUMENT_BYTES: usize = 4096;

/// The tokens that one result may take of a conversation's `room`, if it is worth asking for.
pub fn result_limit(room: usize) -> Option<usize> {
    (room >= LEAST_ROOM).then_some((room / 2).min(MAX_RESULT_TOKENS))
}

/// An error is for the model to read, and to try again after.
pub type Found = Result<String, String>;

pub struct LookUps<'a> {
    pub codebase: &'a Codebase<'a>,
    pub names: &'a Names,
}

impl LookUps<'_> {
    /// An answer of at most `limit` tokens, safe to put in a prompt. A diff without a path is that
    /// of `unit`.
    pub async fn answer(&self, look_up: &LookUp, unit: &Unit<'_>, limit: usize) -> Found {
        let found = match look_up {
            LookUp::Diff { path } => {
                self.diff(path.as_deref(), unit).map(|it| it.render(&Default::default()))
            }
            LookUp::Read { path, start, end, side } => {
                let text = self.file(path, side.unwrap_or(Version::New)).await;
                text.and_then(|text| numbered(&text, start.unwrap_or(1), end.unwrap_or(u32::MAX)))
            }
            LookUp::Search { text, path } => self.search(text, path.as_deref()).await,
            LookUp::Definition { name } => self.definitions(name).await,
            LookUp::References { name } => self.references(name).await,
            LookUp::List { path } => self.list(path.as_deref()).await,
        };
        let fitted = |text: String| within(&defuse(&printable(&text)), limit);
        found.map(fitted).map_err(fitted)
    }

    /// The answers, or the reasons why there are none, within a conversation's `room`.
    pub async fn answer_all(
        &self,
        wanted: Vec<LookUp>,
        unit: &Unit<'_>,
        mut room: usize,
    ) -> Vec<(LookUp, String)> {
        let mut results = Vec::new();
        for look_up in wanted {
            let found = self.answer(&look_up, unit, result_limit(room).unwrap_or(0)).await;
            let found = found.unwrap_or_else(|refusal| refusal);
            room = room.saturating_sub(tokens::estimate(&found));
            results.push((look_up, found));
        }
        results
    }

    /// The part of `unit` that is in a file, or else all of that file's diff.
    pub fn diff<'a>(&'a self, path: Option<&str>, unit: &Unit<'a>) -> Result<Unit<'a>, String> {
        let Some(path) = path.filter(|path| tidy(path) != Ok(String::new())) else {
            return Ok(unit.clone());
        };
        let index = self.names.file(path).ok_or("That file is not among those under review.")?;
        let pieces: Vec<_> = unit.pieces.iter().filter(|it| it.index == index).copied().collect();
        Ok(match pieces.is_empty() {
            true => Unit::of_file(index, &self.codebase.selection.reviewable[index]),
            false => Unit { pieces },
        })
    }

    async fn file(&self, given: &str, version: Version) -> Found {
        let path = tidy(given)?;
        let tree =
            if version == Version::Old { &self.codebase.change.merge_base } else { self.head() };
        let entries = self.codebase.repository.entries(tree, &path).map_err(failed)?;
        let Some(entry) = entries.first() else {
            // A changed file may be known by its other name, or by one that cannot be typed.
            let index = self.names.file(given).ok_or("There is no such file.")?;
            let file = [&self.codebase.selection.reviewable[index]];
            match version {
                Version::New if file[0].diff.deleted => {
                    return Err("The change deletes that file.".into());
                }
                Version::Old if file[0].diff.old_path.is_none() => {
                    return Err("The change adds that file.".into());
                }
                _ => {}
            }
            let side = if version == Version::Old { &file[0].old } else { &file[0].new };
            return Ok(side.text.to_string());
        };
        let objection = match entry.kind {
            _ if path.is_empty() => "That is a folder.",
            EntryKind::Folder => "That is a folder.",
            EntryKind::Symlink => "That is a symbolic link, which is not followed.",
            EntryKind::Submodule => "That is a submodule, which is not fetched.",
            _ if self.codebase.selection.hides(&entry.path) => {
                "That file may hold secrets, so it is not shown."
            }
            _ if entry.size == Entry::LEFT_OUT => "That file is too large to read or search.",
            _ if entry.size > MAX_FILE_BYTES => "That file is too large to read. Search it.",
            EntryKind::File => {
                let text = self
                    .codebase
                    .repository
                    .texts(&[Some(&entry.id)])
                    .await
                    .map_err(failed)?
                    .concat();
                if !text.contains('\0') {
                    return Ok(mask(&text).0.into_owned());
                }
                "That file is binary."
            }
        };
        Err(objection.into())
    }

    async fn search(&self, text: &str, path: Option<&str>) -> Found {
        let (text, path) = (argument(text.trim_matches(['\r', '\n']))?, tidy(path.unwrap_or(""))?);
        if text.trim().is_empty() || text.contains('\n') {
            return Err("Give text from one line.".into());
        }
        // Otherwise a mistyped path would pass for a name that nothing uses.
        if self.codebase.repository.entries(self.head(), &path).map_err(failed)?.is_empty() {
            return Err("There is no such file or folder.".into());
        }
        let is_shown = |path: &RepoPath| !self.codebase.selection.hides(path);
        let hits =
            self.codebase.repository.search(self.head(), &text, &path, is_shown, MAX_HITS + 1);
        let (hits, passed_over) = hits.await.map_err(failed)?;
        // From the masked files, so that a search neither shows a credential nor confirms a guess.
        let paths: Vec<_> = hits.iter().map(|hit| &hit.path).collect();
        let mut files = self.codebase.files(&paths).await.map_err(failed)?;
        let is_unread = |path: &&RepoPath| files.iter().all(|file| file.path != **path);
        let mut large: Vec<_> =
            paths.into_iter().filter(is_unread).filter_map(RepoPath::as_str).collect();
        large.dedup();
        for path in large.into_iter().take(MAX_LARGE_FILES) {
            let repository = self.codebase.repository;
            let entries = repository.entries(self.head(), path).map_err(failed)?;
            for entry in entries.into_iter().filter(|entry| entry.size <= MAX_SEARCHED_BYTES) {
                let text = repository.texts(&[Some(&entry.id)]).await.map_err(failed)?.concat();
                files.push(SourceFile::new(entry.path, text).into());
            }
        }
        let lines = hits.iter().filter_map(|hit| {
            let file = files.iter().find(|file| file.path == hit.path)?;
            Some((&hit.path, hit.line, file.line(hit.line)))
        });
        let found =
            listed(lines.filter(|(.., line)| line.contains(&text)), "No line holds that text.");
        Ok(match passed_over {
            true => format!("Files over {} MiB were not searched.\n{found}", MAX_FILE_BYTES >> 20),
            false => found,
        })
    }

    async fn references(&self, name: &str) -> Found {
        let name = last_name(name)?;
        let mentions = self.codebase.mentions(&[&name]).await.map_err(failed)?;
        let in_prose = self.codebase.mentions_in_prose(&name).await.map_err(failed)?;
        let mentions: Vec<_> = mentions.of(&name).iter().chain(&in_prose).collect();
        let paths: Vec<_> = mentions.iter().take(MAX_HITS + 1).map(|it| &*it.path).collect();
        let files = self.codebase.files(&paths).await.map_err(failed)?;
        let lines = files.iter().flat_map(|file| {
            let own = mentions.iter().filter(|it| *it.path == file.path).flat_map(|it| &it.lines);
            own.map(|&line| (&file.path, line, file.line(line)))
        });
        Ok(listed(lines.filter(|(.., line)| holds_word(line, &name)), "No line holds that name."))
    }

    async fn definitions(&self, name: &str) -> Found {
        let name = last_name(name)?;
        let mentions = self.codebase.mentions(&[&name]).await.map_err(failed)?;
        let mut mentions: Vec<_> = mentions.of(&name).iter().collect();
        mentions.sort_by_key(|it| !it.may_define);
        let paths: Vec<_> = mentions.iter().take(MAX_DEFINING_FILES).map(|it| &*it.path).collect();
        let files = self.codebase.files(&paths).await.map_err(failed)?;
        let all = files.iter().flat_map(|file| file.definitions().iter().map(move |it| (file, it)));
        let mut all: Vec<_> = all.filter(|(_, it)| it.name == name).collect();
        all.sort_by_key(|(_, it)| it.kind == Kind::Declaration);
        let mut text = String::new();
        for (file, it) in all.iter().take(MAX_DEFINITIONS) {
            let end = it.last_line.min(it.first_line + DEFINITION_LINES);
            let path = printable_name(&file.path.to_string());
            text += &format!("{path}:\n{}", numbered(&file.text, it.first_line, end)?);
        }
        match all.len() {
            0 => Err(
                "No definition was found. It may be a library's, or in a file that is not parsed."
                    .into(),
            ),
            1..=MAX_DEFINITIONS => Ok(text),
            _ => Ok(text + CUT),
        }
    }

    async fn list(&self, path: Option<&str>) -> Found {
        let path = tidy(path.unwrap_or(""))?;
        let folder = if path.is_empty() { path } else { path + "/" };
        let entries = self.codebase.repository.entries(self.head(), &folder).map_err(failed)?;
        let lines = entries.iter().map(|entry| {
            let kind = match entry.kind {
                EntryKind::File => "",
                EntryKind::Folder => "/",
                EntryKind::Symlink => " (symbolic link)",
                EntryKind::Submodule => " (submodule)",
            };
            format!("{}{kind}\n", printable_name(&entry.path.to_string()))
        });
        if entries.is_empty() {
            Err("There is no such folder.".into())
        } else {
            Ok(lines.collect())
        }
    }

    fn head(&self) -> &Sha {
        self.codebase.change.new_tree()
    }
}

const CUT: &str = "[There is more. Ask for a narrower part.]";

fn listed<'a>(
    lines: impl Iterator<Item = (&'a RepoPath, u32, impl AsRef<str>)>,
    none: &str,
) -> String {
    let mut lines = lines.map(|(path, number, text)| {
        let path = printable_name(&path.to_string());
        format!("{path}:{number}: {}\n", shorten(text.as_ref().trim(), HIT_CHARS))
    });
    let text: String = lines.by_ref().take(MAX_HITS).collect();
    match lines.next() {
        _ if text.is_empty() => none.to_owned(),
        Some(_) => text + CUT,
        None => text,
    }
}

/// `total` of `Cart::total()` or `cart.total`.
fn last_name(given: &str) -> Found {
    let given = argument(given)?;
    let path = given.split('(').next().unwrap_or_default().trim().trim_matches('`');
    let name = path.rsplit(['.', ':', '#', '>', '\\', ' ', '\n']).next().unwrap_or_default();
    if name.is_empty() { Err("Give a name.".into()) } else { Ok(name.to_owned()) }
}

fn within(text: &str, limit: usize) -> String {
    let fitting = tokens::prefix_within(text, limit);
    match fitting.len() == text.len() {
        true => text.to_owned(),
        false => format!("{}{CUT}", &fitting[..fitting.rfind('\n').map_or(0, |end| end + 1)]),
    }
}

fn numbered(text: &str, start: u32, end: u32) -> Found {
    let lines = text.trim_start_matches('\u{FEFF}').lines().zip(1..);
    let wanted = lines.clone().filter(|(_, number)| (start..=end).contains(number));
    let shown: String =
        wanted.map(|(line, number)| format!("{number}: {}\n", shorten(line, LINE_CHARS))).collect();
    match shown.is_empty() {
        true => Err(format!("No line is in that range. That side has {} in all.", lines.count())),
        false => Ok(shown),
    }
}

/// Without what [`defuse`] put in the text that the model copied it from.
fn argument(given: &str) -> Found {
    let fits = given.len() <= MAX_ARGUMENT_BYTES && !given.contains('\0');
    fits.then(|| given.replace(ZERO_WIDTH_SPACE, "")).ok_or("That is too long, or not text.".into())
}

/// From the repository's root, which is the empty path.
fn tidy(path: &str) -> Found {
    let path = argument(path)?;
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    match parts.contains(&"..") {
        true => Err("Give a path from the repository's root, without `..`.".into()),
        false => Ok(parts.join("/")),
    }
}

fn failed(error: hermit_repo::Error) -> String {
    tracing::warn!("a look-up failed: {}", error.detailed());
    format!("The look-up failed: {}.", error.publishable())
}
