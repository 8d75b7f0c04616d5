//! Finds paths in one commit, reading each folder on the way once.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
    sync::MutexGuard,
};

use bstr::ByteSlice;
use gix_hash::ObjectId;
use gix_object::tree::EntryKind as Mode;
use hermit_core::{RepoPath, Sha};

use crate::{
    Entry, EntryKind, Error, Repository,
    store::{Place, Store, object_id, sha},
};

/// Linux's limits.
const MAX_LINKS: usize = 40;
pub(crate) const MAX_PATH_BYTES: usize = 4096;

pub(crate) struct Snapshot<'a> {
    repository: &'a Repository,
    store: MutexGuard<'a, Store>,
    pub root: ObjectId,
    folders: HashMap<ObjectId, Rc<Folder>>,
}

type Folder = BTreeMap<Vec<u8>, Item>;

#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub id: ObjectId,
    pub kind: EntryKind,
}

impl<'a> Snapshot<'a> {
    /// Of a commit or a tree.
    pub fn of(repository: &'a Repository, id: &Sha) -> Result<Self, Error> {
        let (mut store, id) = (repository.store()?, object_id(id));
        let place = store.place(id)?;
        let root = match store.read(place)?.try_into_commit_iter() {
            Some(mut commit) => commit.tree_id()?,
            None => id,
        };
        Ok(Self { repository, store, root, folders: HashMap::new() })
    }

    /// What the folder at `path` holds, by name. Nothing if there is none, or a link leads to it.
    pub fn folder(&mut self, path: &[u8]) -> Result<Rc<Folder>, Error> {
        let mut folder = self.read(self.root)?;
        for name in path.split_str("/").filter(|it| !it.is_empty()) {
            match folder.get(name) {
                Some(&Item { id, kind: EntryKind::Folder }) => folder = self.read(id)?,
                _ => return Ok(Rc::default()),
            }
        }
        Ok(folder)
    }

    /// The entry at `path`, or else one whose name differs from it in letter case alone.
    pub fn entry_like(&mut self, path: &[u8]) -> Result<Option<Entry>, Error> {
        let (above, name) = path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1));
        let folder = self.folder(above)?;
        let alike = || folder.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        let found = folder.get_key_value(name).or_else(alike);
        found.map(|(name, item)| self.entry([above, name].concat(), *item)).transpose()
    }

    /// The file that `path` leads to. Links are followed inside the commit only.
    pub fn follow(&mut self, path: &[u8]) -> Result<Option<Entry>, Error> {
        let names = |path: &[u8]| Vec::from_iter(path.rsplit_str("/").map(<[u8]>::to_vec));
        let (mut ahead, mut behind, mut links) = (names(path), vec![self.root], 0);
        while let Some((name, &folder)) = ahead.pop().zip(behind.last()) {
            match (&name[..], self.read(folder)?.get(&name).copied()) {
                (b"" | b".", _) => {}
                (b"..", _) => drop(behind.pop()),
                (_, Some(Item { id, kind: EntryKind::Folder })) => behind.push(id),
                (_, Some(Item { id, kind: EntryKind::Symlink })) if links < MAX_LINKS => {
                    let place = self.store.place(id)?;
                    if self.repository.size(&mut self.store, place)? > MAX_PATH_BYTES as u64 {
                        break;
                    }
                    let target = self.store.read(place)?.data;
                    if target.starts_with(b"/") {
                        break;
                    }
                    ahead.extend(names(target));
                    links += 1;
                }
                (_, Some(item @ Item { kind: EntryKind::File, .. })) if ahead.is_empty() => {
                    return self.entry(path.to_vec(), item).map(Some);
                }
                _ => break,
            }
        }
        Ok(None)
    }

    pub fn entry(&mut self, path: Vec<u8>, Item { id, kind }: Item) -> Result<Entry, Error> {
        let size = match kind {
            EntryKind::File | EntryKind::Symlink => {
                let place = self.store.place(id)?;
                self.repository.size(&mut self.store, place)?
            }
            EntryKind::Folder | EntryKind::Submodule => Entry::ABSENT,
        };
        Ok(Entry { path: RepoPath::new(path), id: sha(id), kind, size })
    }

    fn read(&mut self, id: ObjectId) -> Result<Rc<Folder>, Error> {
        if !self.folders.contains_key(&id) {
            let place = self.store.place(id)?;
            let items = items(&mut self.store, place)?.into_iter();
            let folder = items.map(|(name, item)| (name.to_vec(), item)).collect();
            self.folders.insert(id, Rc::new(folder));
        }
        Ok(Rc::clone(&self.folders[&id]))
    }
}

/// What a tree holds, with their names.
pub(crate) fn items(store: &mut Store, tree: Place) -> Result<Vec<(&[u8], Item)>, Error> {
    let entries = store.read(tree)?.try_into_tree_iter().ok_or(Error::Unparsable("tree"))?;
    let items = entries.map(|entry| {
        let entry = entry?;
        let kind = match entry.mode.kind() {
            Mode::Tree => EntryKind::Folder,
            Mode::Blob | Mode::BlobExecutable => EntryKind::File,
            Mode::Link => EntryKind::Symlink,
            Mode::Commit => EntryKind::Submodule,
        };
        Ok((entry.filename.as_bytes(), Item { id: entry.oid.to_owned(), kind }))
    });
    items.collect()
}
