//! Looks around in one commit's files.

use std::{collections::BTreeSet, ops::ControlFlow};

use bstr::ByteSlice;
use hermit_core::{RepoPath, Sha, text};

use crate::{
    BlobId, Entry, EntryKind, Error, MAX_FILE_BYTES, Repository,
    snapshot::{MAX_PATH_BYTES, Snapshot, items},
    store::{Place, Store},
};

/// A few trees that name each other many times stand for any number of files.
const MAX_LISTED_ENTRIES: usize = 2_000_000;
const MAX_LISTED_PATH_BYTES: usize = 256 << 20;

/// The plain files of a commit, in the order of their paths.
pub struct Files {
    pub all: Vec<(RepoPath, BlobId)>,
    /// No limit has cut the list short.
    pub is_whole: bool,
}

impl Repository {
    /// The entry at `path` or, if that is empty or ends in a slash, the entries of that folder.
    pub fn entries(&self, tree: &Sha, path: &str) -> Result<Vec<Entry>, Error> {
        let (above, wanted) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let mut snapshot = Snapshot::of(self, tree)?;
        let folder = snapshot.folder(above.as_bytes())?;
        let named =
            folder.iter().filter(|(name, _)| wanted.is_empty() || *name == wanted.as_bytes());
        named.map(|(name, item)| snapshot.entry([above.as_bytes(), name].concat(), *item)).collect()
    }

    /// The entry at `path`, or else one whose name differs from it in letter case alone.
    pub fn entry_like(&self, tree: &Sha, path: &str) -> Result<Option<Entry>, Error> {
        Snapshot::of(self, tree)?.entry_like(path.as_bytes())
    }

    /// A file that people write, such as a policy, with LF line endings. Its name may be in any
    /// letter case, and it may be a symlink to another file of the commit.
    pub async fn document(&self, commit: &Sha, path: &str) -> Result<Option<String>, Error> {
        let Some(named) = self.entry_like(commit, path)? else { return Ok(None) };
        let file = Snapshot::of(self, commit)?.follow(named.path.as_bytes())?;
        let Some(file) = file.filter(|it| it.size != Entry::ABSENT) else { return Ok(None) };
        if file.size > MAX_FILE_BYTES {
            let (name, limit) = (named.path, MAX_FILE_BYTES >> 20);
            return Err(Error::Usage(format!("{name} is over {limit} MiB")));
        }
        Ok(Some(text::from_saved(&self.contents([&file.id]).await?.concat())))
    }

    /// The folders above the `files` that hold something [like](Self::entry_like) `path`. Each ends
    /// in a slash, but for the root, which is empty.
    pub fn folders_with(
        &self,
        tree: &Sha,
        path: &str,
        files: &[&RepoPath],
    ) -> Result<BTreeSet<String>, Error> {
        let (mut snapshot, mut found) = (Snapshot::of(self, tree)?, BTreeSet::new());
        for folder in folders_above(files).into_iter().filter_map(|it| it.to_str().ok()) {
            if snapshot.entry_like(format!("{folder}{path}").as_bytes())?.is_some() {
                found.insert(folder.to_owned());
            }
        }
        Ok(found)
    }

    /// Those that are `wanted`. The shallowest are listed first, and so kept past a limit.
    pub async fn files(
        &self,
        tree: &Sha,
        wanted: impl Fn(&RepoPath) -> bool,
    ) -> Result<Files, Error> {
        let mut level = vec![(Vec::new(), Snapshot::of(self, tree)?.root)];
        let (mut all, mut is_whole, mut entries, mut bytes) = (Vec::new(), true, 0, 0);
        while !level.is_empty() {
            let (paths, ids): (Vec<_>, Vec<_>) = level.drain(..).unzip();
            let list = |store: &mut Store, index: usize, place: Place| {
                for (name, item) in items(store, place)? {
                    let slash: &[u8] = if item.kind == EntryKind::Folder { b"/" } else { b"" };
                    let path = [&paths[index], name, slash].concat();
                    (entries, bytes) = (entries + 1, bytes + path.len());
                    if entries > MAX_LISTED_ENTRIES || bytes > MAX_LISTED_PATH_BYTES {
                        return Ok(ControlFlow::Break(()));
                    }
                    match item.kind {
                        _ if path.len() > MAX_PATH_BYTES => is_whole = false,
                        EntryKind::Folder => level.push((path, item.id)),
                        EntryKind::File => {
                            let path = Some(RepoPath::new(path)).filter(&wanted);
                            all.extend(path.map(|path| (path, BlobId(item.id))));
                        }
                        EntryKind::Symlink | EntryKind::Submodule => {}
                    }
                }
                Ok(ControlFlow::Continue(()))
            };
            if self.each_object(ids, list).await?.is_break() {
                is_whole = false;
                break;
            }
        }
        all.sort_by(|a, b| a.0.as_bytes().cmp(b.0.as_bytes()));
        Ok(Files { all, is_whole })
    }
}

/// Each ends in a slash, but for the root, which is empty and always among them.
pub(crate) fn folders_above<'a>(paths: &[&'a RepoPath]) -> BTreeSet<&'a [u8]> {
    let folders = paths.iter().map(|path| path.as_bytes());
    let folders = folders.flat_map(|path| path.find_iter("/").map(move |slash| &path[..=slash]));
    // Such a name would break a line of a prompt, or pass for another folder.
    let usable = |folder: &&[u8]| {
        !folder.contains(&b'\n') && !folder.split_str("/").any(|part| matches!(part, b"." | b".."))
    };
    folders.filter(usable).chain([&b""[..]]).collect()
}
