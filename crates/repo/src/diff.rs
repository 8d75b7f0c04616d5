//! Which files a change touches, and their patches.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use hermit_core::{Change, FileDiff, Hunk, RepoPath, Sha};
use tokio::io::BufReader;

use crate::{
    Error, Patch, Repository,
    git::finish,
    patch::{self, BlobPair},
};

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
        // Finding renames reads blobs, so it must wait until those that were left out are known.
        let mut files = self.list_changes(change, "--no-renames").await?;
        let entries = files.iter().flat_map(ChangedFile::entries);
        let blobs = entries.filter(|entry| entry.kind != EntryKind::Submodule);
        let blobs = Vec::from_iter(HashSet::<Sha>::from_iter(blobs.map(|it| it.id.clone())));
        let sizes: HashMap<_, _> = blobs.iter().zip(self.sizes(&blobs).await?).collect();
        if sizes.values().any(|size| *size == Entry::ABSENT) {
            return Err(Error::incomplete());
        }
        let left_out = blobs.iter().filter(|id| sizes[id] == Entry::LEFT_OUT);
        self.stand_in_for(&Vec::from_iter(left_out)).await?;
        if files.iter().any(|it| it.old.is_none()) && files.iter().any(|it| it.new.is_none()) {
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
        let args = diff_tree(change, &[renames, "--raw", "-z", "--no-abbrev"]);
        let output = self.with_stand_ins().run(&args).await?;
        parse_listing(&output).ok_or(Error::Unparsable("list of changed files"))
    }

    /// The patch of each of `files`, whose content must have changed. Once the patches hold
    /// `budget` bytes, the rest are [`Patch::OverBudget`].
    pub async fn patches(
        &self,
        change: &Change,
        files: &[&ChangedFile],
        mut budget: usize,
    ) -> Result<Vec<Patch>, Error> {
        let wanted: HashSet<_> = files.iter().flat_map(|file| file.blob_pairs()).collect();
        let git = self.with_stand_ins().config("core.bigFileThreshold", MAX_FILE_BYTES.to_string());
        let format = ["--find-renames", "--patch", "--full-index", "--unified=3"];
        let mut child = git.spawn(&diff_tree(change, &format))?;
        let output = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let (patches, exit) =
            tokio::join!(patch::read(output, &wanted, budget), finish("diff-tree", child));
        let patches = patches?;
        exit?;
        files.iter().map(|file| assemble(file, &patches, &mut budget)).collect()
    }
}

/// Files with the same content share a patch, and each copy of it is charged.
fn assemble(
    file: &ChangedFile,
    patches: &HashMap<BlobPair, Patch>,
    budget: &mut usize,
) -> Result<Patch, Error> {
    // As git says of a large file that it has.
    if file.entries().any(|entry| entry.size == Entry::LEFT_OUT) {
        return Ok(Patch::Binary);
    }
    let mut all = Vec::new();
    for pair in file.blob_pairs() {
        match patches.get(&pair).ok_or(Error::Unparsable("diff"))? {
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

/// Git's defaults are the forges' too, so these hunks are the ones that they accept comments on.
fn diff_tree<'a>(change: &'a Change, format: &[&'a str]) -> Vec<&'a str> {
    let head = change.new_tree();
    [&["diff-tree", "-r"], format, &[change.merge_base.as_str(), head.as_str()]].concat()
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
        files.push(ChangedFile { path, old, new });
    }
    Some(files)
}
