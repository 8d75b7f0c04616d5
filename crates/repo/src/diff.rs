//! Which files a change touches, and their patches.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use hermit_core::{
    Change, FileDiff, Hunk, RepoPath, Sha,
    patch::{self, BlobPair, Patch},
};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{Error, Repository, git::finish};

/// A fetch leaves out a larger file, and git makes no patch of one.
pub const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// The path at the head, or the last path of a deleted file.
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// What a tree holds at a path, such as one side of a changed file.
#[derive(Clone, Debug)]
pub struct Entry {
    pub path: RepoPath,
    pub id: Sha,
    pub kind: EntryKind,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Symlink,
    Submodule,
    /// Never one side of a changed file.
    Folder,
}

impl Entry {
    /// The size of what is no blob, or is one that a partial clone lacks.
    pub const ABSENT: u64 = u64::MAX;
}

impl EntryKind {
    fn of_mode(mode: &str) -> Self {
        match mode {
            "120000" => Self::Symlink,
            "160000" => Self::Submodule,
            _ => Self::File,
        }
    }
}

impl ChangedFile {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.old.iter().chain(&self.new)
    }

    pub fn diff(&self, hunks: Vec<Hunk>) -> FileDiff {
        let old_path = self.old.as_ref().map(|old| old.path.clone());
        FileDiff { old_path, path: self.path.clone(), deleted: self.new.is_none(), hunks }
    }

    fn is_large(&self) -> bool {
        self.entries().any(|entry| entry.size > MAX_FILE_BYTES)
    }

    /// The patches that make up its diff. A file that changes kind is removed and then added.
    fn blob_pairs(&self) -> Vec<BlobPair> {
        let blob = |entry: &Option<Entry>| entry.as_ref().map(|entry| entry.id.clone());
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if old.kind != new.kind => {
                vec![(blob(&self.old), None), (None, blob(&self.new))]
            }
            _ => vec![(blob(&self.old), blob(&self.new))],
        }
    }
}

impl Repository {
    pub async fn changed_files(&self, change: &Change) -> Result<Vec<ChangedFile>, Error> {
        // Finding renames reads blobs, so it must wait until the large ones are known.
        let mut files = self.list_changes(change, "--no-renames").await?;
        let entries = files.iter().flat_map(ChangedFile::entries);
        let blobs = entries.filter(|entry| entry.kind != EntryKind::Submodule);
        let blobs = Vec::from_iter(HashSet::<Sha>::from_iter(blobs.map(|it| it.id.clone())));
        let sizes: HashMap<_, _> = blobs.iter().zip(self.sizes(&blobs).await?).collect();
        if sizes.values().any(|size| *size == Entry::ABSENT) {
            return Err(Error::incomplete());
        }
        if files.iter().any(|it| it.old.is_none()) && files.iter().any(|it| it.new.is_none()) {
            // Git would hold a large file in memory whole to compare it with another.
            let large = blobs.iter().filter(|id| sizes[id] > MAX_FILE_BYTES);
            self.stand_in_for(&Vec::from_iter(large)).await?;
            files = self.list_changes(change, "--find-renames").await?;
        }
        for entry in files.iter_mut().flat_map(|file| file.old.iter_mut().chain(&mut file.new)) {
            entry.size = sizes.get(&entry.id).copied().unwrap_or_default();
        }
        Ok(files)
    }

    /// Without their sizes.
    async fn list_changes(
        &self,
        change: &Change,
        renames: &str,
    ) -> Result<Vec<ChangedFile>, Error> {
        let (base, head) = (change.merge_base.as_str(), change.new_tree().as_str());
        let args = ["diff-tree", "-r", renames, "--raw", "-z", "--no-abbrev", base, head];
        let output = self.with_stand_ins().run(&args).await?;
        parse_listing(&output).ok_or(Error::Unparsable("list of changed files"))
    }

    /// The patch of each of `files`, whose content must have changed. Once the patches hold
    /// `budget` bytes, the rest are [`Patch::OverBudget`].
    pub async fn patches(
        &self,
        files: &[&ChangedFile],
        mut budget: usize,
    ) -> Result<Vec<Patch>, Error> {
        let pairs = files.iter().filter(|file| !file.is_large()).flat_map(|it| it.blob_pairs());
        let mut seen = HashSet::new();
        let trees = self.trees_of(pairs.filter(|pair| seen.insert(pair.clone())))?;
        // Git's defaults are the forges' too, so these hunks are the ones that they accept comments on.
        let mut args = vec!["diff-tree", "--no-renames", "--patch", "--full-index", "--unified=3"];
        args.extend(trees.iter().map(Sha::as_str));
        let patches = self.read_patches(&args, budget).await?;
        let past_the_end = patches.values().find(|it| matches!(it, Patch::OverBudget));
        files.iter().map(|file| assemble(file, &patches, past_the_end, &mut budget)).collect()
    }

    /// The ids of two trees that differ in just these blobs, in this order, so that git spends
    /// nothing on the change's other files.
    fn trees_of(&self, pairs: impl Iterator<Item = BlobPair>) -> Result<[Sha; 2], Error> {
        let (olds, news): (Vec<_>, Vec<_>) = pairs.unzip();
        let store = self.store()?;
        Ok([store.write_tree(&olds)?, store.write_tree(&news)?])
    }

    /// Ends git once the patches hold `budget` bytes.
    pub(crate) async fn read_patches(
        &self,
        args: &[&str],
        budget: usize,
    ) -> Result<HashMap<BlobPair, Patch>, Error> {
        // By default git keeps every version that it passes on its way to a blob.
        let mut child = self.git.clone().config("core.deltaBaseCacheLimit", "512k").spawn(args)?;
        let mut output = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let (mut reader, mut line) = (patch::Reader::new(budget), Vec::new());
        while !reader.is_full() && output.read_until(b'\n', &mut line).await? > 0 {
            reader.take_line(&line)?;
            line.clear();
        }
        match reader.is_full() {
            true => child.kill().await?,
            false => drop(finish(args[0], child).await?),
        }
        Ok(reader.finish()?)
    }
}

/// Files with the same content share a patch, and each copy of it is charged.
fn assemble(
    file: &ChangedFile,
    patches: &HashMap<BlobPair, Patch>,
    past_the_end: Option<&Patch>,
    budget: &mut usize,
) -> Result<Patch, Error> {
    if file.is_large() {
        return Ok(Patch::Binary);
    }
    let mut all = Vec::new();
    for pair in file.blob_pairs() {
        match patches.get(&pair).or(past_the_end).ok_or(Error::Unparsable("diff"))? {
            Patch::Text(hunks) => match budget.checked_sub(hunks.iter().map(patch::size).sum()) {
                Some(left) => {
                    *budget = left;
                    all.extend_from_slice(hunks);
                }
                None => return Ok(Patch::OverBudget),
            },
            other => return Ok(other.clone()),
        }
    }
    Ok(Patch::Text(all))
}

/// Records are `:MODE MODE ID ID STATUS`, then one path or, for a rename, two.
fn parse_listing(output: &[u8]) -> Option<Vec<ChangedFile>> {
    let mut fields = output.split_str("\0");
    let mut files = Vec::new();
    while let Some(record) = fields.next()?.strip_prefix(b":") {
        let words: Vec<_> = record.to_str().ok()?.split(' ').collect();
        let &[old_mode, new_mode, old_id, new_id, status] = words.as_slice() else { return None };
        let old_path = RepoPath::new(fields.next()?);
        let path =
            if status.starts_with('R') { RepoPath::new(fields.next()?) } else { old_path.clone() };
        let entry = |mode, id: Sha, path| {
            (!id.is_zero()).then_some(Entry { path, id, kind: EntryKind::of_mode(mode), size: 0 })
        };
        let old = entry(old_mode, old_id.parse().ok()?, old_path);
        let new = entry(new_mode, new_id.parse().ok()?, path.clone());
        // A file that takes a submodule's place, or gives way to one, is added or deleted.
        let has_file = old.iter().chain(&new).any(|it| it.kind != EntryKind::Submodule);
        let [old, new] =
            [old, new].map(|side| side.filter(|it| !has_file || it.kind != EntryKind::Submodule));
        files.push(ChangedFile { path, old, new });
    }
    Some(files)
}
