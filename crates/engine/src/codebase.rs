//! The repository after the change: where words are mentioned, and the files that hold them.
//!
//! There is no index. One pass over the text files finds every wanted word at once, whatever their
//! number, and only the files that it points to are parsed.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::ControlFlow,
    sync::{Arc, Mutex, MutexGuard},
};

use bstr::ByteSlice;
use hermit_core::{Change, FileDiff, RepoPath, Side, anchor::Source};
use hermit_repo::{Blob, BlobId, Error, Repository};
use hermit_syntax::Language;
use tokio::sync::OnceCell;

use crate::{
    finder::Finder,
    paths::{is_lock_file, is_media, is_prose},
    select::Selection,
    source::SourceFile,
    words::may_define,
};

const MAX_SCANNED_BYTES: usize = 2 << 30;
const MAX_FILES_A_WORD: usize = 1000;
const SPARE_FILES_A_WORD: usize = 100;
const MAX_LINES_A_FILE: usize = 200;
/// Past this the files that were read are forgotten, and read again when they are wanted.
const MAX_CACHED_BYTES: usize = 32 << 20;

pub struct Codebase<'a> {
    pub repository: &'a Repository,
    pub change: &'a Change,
    pub selection: &'a Selection,
    /// The index of each file under review.
    changed: HashMap<&'a RepoPath, usize>,
    listing: OnceCell<Listing>,
    cache: Mutex<Cache>,
}

struct Listing {
    /// In the order of their paths.
    blobs: Vec<(Arc<RepoPath>, BlobId)>,
    is_whole: bool,
}

#[derive(Default)]
struct Cache {
    words: HashMap<String, Arc<Found>>,
    files: HashMap<RepoPath, Arc<SourceFile>>,
    file_bytes: usize,
}

#[derive(Default)]
struct Found {
    mentions: Vec<Mention>,
    is_cut: bool,
}

/// The lines of one file that hold a word.
pub struct Mention {
    pub path: Arc<RepoPath>,
    pub lines: Vec<u32>,
    /// One of them looks like a definition. Only parsing can tell.
    pub may_define: bool,
}

impl Mention {
    pub fn may_lack_lines(&self) -> bool {
        self.lines.len() == MAX_LINES_A_FILE
    }
}

pub struct Mentions(HashMap<String, Arc<Found>>);

impl Mentions {
    /// In the order of their paths.
    pub fn of(&self, word: &str) -> &[Mention] {
        self.0.get(word).map_or(&[], |found| &found.mentions)
    }

    /// Whether every file that holds the word is listed.
    pub fn is_whole(&self, word: &str) -> bool {
        self.0.get(word).is_some_and(|found| !found.is_cut)
    }
}

impl<'a> Codebase<'a> {
    pub fn new(repository: &'a Repository, change: &'a Change, selection: &'a Selection) -> Self {
        let changed = selection.reviewable.iter().enumerate();
        let changed = changed.map(|(index, file)| (&file.diff.path, index)).collect();
        let (listing, cache) = (OnceCell::new(), Mutex::default());
        Self { repository, change, selection, changed, listing, cache }
    }

    /// The file's index among those under review.
    pub fn changed(&self, path: &RepoPath) -> Option<usize> {
        self.changed.get(path).copied()
    }

    /// Whether the change added that line of that file.
    pub fn is_added(&self, path: &RepoPath, line: u32) -> bool {
        self.changed(path)
            .is_some_and(|at| self.selection.reviewable[at].diff.changes(Side::New, line))
    }

    /// Lends what findings in a file are made from, whether the change touches it or not.
    pub fn anchoring<T>(&self, file: &SourceFile, work: impl FnOnce(&Source) -> T) -> T {
        let path = &file.path;
        let changed = self.changed(path).map(|index| &self.selection.reviewable[index]);
        let secret = || self.selection.withheld.iter().find(|it| it.diff.path == *path);
        if let Some(changed) = changed.or_else(secret) {
            return work(&Source::new(&changed.diff, &changed.old.text, &file.text));
        }
        let (old_path, path) = (Some(path.clone()), path.clone());
        let unchanged = FileDiff { old_path, path, deleted: false, hunks: Vec::new() };
        work(&Source::new(&unchanged, "", &file.text))
    }

    /// In all but prose, which can be much of a repository and breaks nothing.
    pub async fn mentions(&self, words: &[&str]) -> Result<Mentions, Error> {
        let is_new = |word: &&str| !word.is_empty() && !self.cache().words.contains_key(*word);
        let new: BTreeSet<_> = words.iter().copied().filter(is_new).collect();
        if !new.is_empty() {
            let new = Vec::from_iter(new);
            let found = self.scan(&new, |path| !is_prose(path)).await?.into_iter().map(Arc::new);
            self.cache().words.extend(new.iter().map(|word| word.to_string()).zip(found));
        }
        let cache = self.cache();
        let known = words.iter().filter_map(|word| cache.words.get_key_value(*word));
        Ok(Mentions(known.map(|(word, found)| (word.clone(), Arc::clone(found))).collect()))
    }

    pub async fn mentions_in_prose(&self, word: &str) -> Result<Vec<Mention>, Error> {
        Ok(self.scan(&[word], is_prose).await?.remove(0).mentions)
    }

    /// In the order given, without those that are not there, not text or never shown.
    pub async fn files(&self, paths: &[&RepoPath]) -> Result<Vec<Arc<SourceFile>>, Error> {
        let at_hand = |path: &RepoPath| match self.changed(path) {
            Some(index) => Some(Arc::clone(&self.selection.reviewable[index].new)),
            None => self.cache().files.get(path).cloned(),
        };
        let mut files: HashMap<_, _> =
            paths.iter().filter_map(|&path| Some((path, at_hand(path)?))).collect();
        let wanted: HashSet<_> = paths.iter().filter(|path| !files.contains_key(*path)).collect();
        if !wanted.is_empty() {
            let blobs = &self.listing().await?.blobs;
            let place = |path: &RepoPath| {
                blobs.binary_search_by_key(&path.as_bytes(), |it| it.0.as_bytes())
            };
            let wanted = wanted.into_iter().filter_map(|&it| Some((it, blobs[place(it).ok()?].1)));
            let (paths, ids): (Vec<_>, Vec<_>) = wanted.unzip();
            let keep = |index: usize, blob: Blob| {
                if let Some(text) = text_of(blob) {
                    let file = SourceFile::new(paths[index].clone(), text.to_str_lossy().into());
                    files.insert(paths[index], self.keep(file));
                }
                ControlFlow::Continue(())
            };
            self.repository.visit(ids, keep).await.map(drop)?;
        }
        Ok(paths.iter().filter_map(|path| files.get(path).cloned()).collect())
    }

    fn keep(&self, file: SourceFile) -> Arc<SourceFile> {
        let (file, mut cache) = (Arc::new(file), self.cache());
        if cache.file_bytes > MAX_CACHED_BYTES {
            (cache.files, cache.file_bytes) = Default::default();
        }
        cache.file_bytes += file.text.len();
        cache.files.insert(file.path.clone(), Arc::clone(&file));
        file
    }

    async fn scan(
        &self,
        words: &[&str],
        is_wanted: fn(&RepoPath) -> bool,
    ) -> Result<Vec<Found>, Error> {
        let listing = self.listing().await?;
        let finder = Finder::new(words);
        let mut all: Vec<_> = words.iter().map(|_| Found::default()).collect();
        let mut search = |path: &Arc<RepoPath>, text: &[u8]| {
            let (mut line, mut counted) = (1, 0);
            for (word, place) in finder.find(text) {
                line += memchr::memchr_iter(b'\n', &text[counted..place.start]).count() as u32;
                counted = place.start;
                all[word].add(path, line, || may_define(text, place.clone()));
            }
        };
        let mut blobs = Vec::new();
        for blob @ (path, _) in listing.blobs.iter().filter(|(path, _)| is_wanted(path)) {
            match self.changed(path) {
                Some(at) => search(path, self.selection.reviewable[at].new.text.as_bytes()),
                None => blobs.push(blob),
            }
        }
        let (mut bytes, mut lacks_code) = (0, false);
        let visit = |index: usize, blob: Blob| {
            let path = &blobs[index].0;
            lacks_code |=
                matches!(blob, Blob::Absent) && Language::of(&path.to_string(), "").is_some();
            if let Blob::Content(content) = blob {
                bytes += content.len();
            }
            search(path, text_of(blob).unwrap_or_default());
            if bytes > MAX_SCANNED_BYTES {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let end = self.repository.visit(blobs.iter().map(|(_, id)| *id).collect(), visit).await?;
        for found in &mut all {
            found.keep_first();
            found.is_cut |= !listing.is_whole || lacks_code || end.is_break();
        }
        Ok(all)
    }

    async fn listing(&self) -> Result<&Listing, Error> {
        let list = async || {
            let is_wanted = |path: &RepoPath| {
                !(self.selection.hides(path) || is_lock_file(path) || is_media(path))
            };
            let files = self.repository.files(self.change.new_tree(), is_wanted).await?;
            let blobs = files.all.into_iter().map(|(path, id)| (Arc::new(path), id)).collect();
            Ok(Listing { blobs, is_whole: files.is_whole })
        };
        self.listing.get_or_try_init(list).await
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().expect("no holder panics")
    }
}

fn text_of(blob: Blob<'_>) -> Option<&[u8]> {
    let Blob::Content(content) = blob else { return None };
    memchr::memchr(0, content).is_none().then_some(content)
}

impl Found {
    /// Files come in any order, and those that are kept must not depend on it.
    fn keep_first(&mut self) {
        self.mentions.sort_by(|a, b| a.path.as_bytes().cmp(b.path.as_bytes()));
        self.is_cut |= self.mentions.len() > MAX_FILES_A_WORD;
        self.mentions.truncate(MAX_FILES_A_WORD);
    }

    fn add(&mut self, path: &Arc<RepoPath>, line: u32, may_define: impl Fn() -> bool) {
        if !self.mentions.last().is_some_and(|last| Arc::ptr_eq(&last.path, path)) {
            if self.mentions.len() == MAX_FILES_A_WORD + SPARE_FILES_A_WORD {
                self.keep_first();
            }
            if self.is_cut && path.as_bytes() > self.mentions[MAX_FILES_A_WORD - 1].path.as_bytes()
            {
                return;
            }
            let path = Arc::clone(path);
            self.mentions.push(Mention { path, lines: Vec::new(), may_define: false });
        }
        let mention = self.mentions.last_mut().expect("one was begun");
        mention.may_define = mention.may_define || may_define();
        if mention.lines.last() != Some(&line) && mention.lines.len() < MAX_LINES_A_FILE {
            mention.lines.push(line);
        }
    }
}
