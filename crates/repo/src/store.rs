//! Reads objects in this process, which costs far less than asking a `git` for them.

use std::{
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard},
};

use gix_hash::ObjectId;
use gix_object::{Data, Tree, Write, tree};
use gix_odb::{alternate, loose};
use gix_pack::{
    Bundle,
    cache::lru::MemoryCappedHashmap,
    data::{self, decode::header::ResolvedBase},
};
use hermit_core::Sha;
use tokio::task::yield_now;

use crate::{Error, Repository};

/// A pack is mapped, and what was read of it stays resident. So it is mapped anew for each stretch.
const STRETCH_BYTES: u64 = 1 << 20;
const MAX_OBJECTS_A_STRETCH: usize = 4000;
const DELTA_CACHE_BYTES: usize = 512 << 10;

/// The packs that were there when it was opened, and all loose objects.
pub(crate) struct Store {
    /// The largest first.
    packs: Vec<Bundle>,
    loose: Vec<loose::Store>,
    inflate: gix_zlib::Inflate,
    deltas: MemoryCappedHashmap,
    buffer: Vec<u8>,
}

/// Where an object is. They sort in the order of storage.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Packed {
        pack: usize,
        offset: u64,
        entry: u32,
    },
    /// Or nowhere.
    Loose(ObjectId),
}

impl Store {
    fn open(own: PathBuf, hash: gix_hash::Kind) -> Result<Self, Error> {
        let mut folders = alternate::resolve(own.clone(), &own)?;
        folders.push(own);
        // As git does, it passes over an index whose pack is being written or removed.
        let indexes = folders.iter().flat_map(|folder| pack_indexes(folder));
        let mut packs: Vec<_> = indexes.filter_map(|path| Bundle::at(path, hash).ok()).collect();
        packs.sort_by_key(|it| std::cmp::Reverse(it.index.num_objects()));
        Ok(Self {
            packs,
            loose: folders.into_iter().map(|folder| loose::Store::at(folder, hash)).collect(),
            inflate: Default::default(),
            deltas: MemoryCappedHashmap::new(DELTA_CACHE_BYTES),
            buffer: Vec::new(),
        })
    }

    pub fn place(&self, id: ObjectId) -> Result<Place, Error> {
        for (pack, Bundle { index, .. }) in self.packs.iter().enumerate() {
            if let Some(entry) = index.lookup(id) {
                return Ok(Place::Packed {
                    pack,
                    offset: index.pack_offset_at_index(entry)?,
                    entry,
                });
            }
        }
        Ok(Place::Loose(id))
    }

    /// `None` if the object is not here.
    pub fn size(&mut self, place: Place) -> Result<Option<u64>, Error> {
        match place {
            Place::Packed { pack, offset, .. } => {
                let Bundle { pack, index } = &self.packs[pack];
                let base = |id: &gix_hash::oid| {
                    let entry =
                        index.lookup(id).map(|it| pack.entry(index.pack_offset_at_index(it)?));
                    Ok(entry.transpose()?.map(ResolvedBase::InPack))
                };
                let header = pack.decode_header(pack.entry(offset)?, &mut self.inflate, &base)?;
                Ok(Some(header.object_size))
            }
            Place::Loose(id) => {
                let header = self.loose.iter().find_map(|it| it.try_header(&id).transpose());
                Ok(header.transpose()?.map(|(size, _)| size))
            }
        }
    }

    pub fn read(&mut self, place: Place) -> Result<Data<'_>, Error> {
        let Self { packs, loose, inflate, deltas, buffer } = self;
        let found = match place {
            Place::Packed { pack, entry, .. } => {
                Some(packs[pack].get_object_by_index(entry, buffer, inflate, deltas)?.0)
            }
            Place::Loose(id) => match loose.iter().find(|it| it.contains(&id)) {
                Some(folder) => folder.try_find(&id, buffer)?,
                None => None,
            },
        };
        found.ok_or_else(Error::incomplete)
    }

    /// A folder in which each blob is named by its place in the list.
    pub fn write_tree(&self, blobs: &[Option<Sha>]) -> Result<Sha, Error> {
        let entry = |(index, blob): (usize, &Option<Sha>)| {
            let (mode, filename) = (tree::EntryKind::Blob.into(), format!("{index:010}").into());
            Some(tree::Entry { mode, filename, oid: object_id(blob.as_ref()?) })
        };
        let tree = Tree { entries: blobs.iter().enumerate().filter_map(entry).collect() };
        Ok(sha(self.loose.last().expect("its own folder is the last").write(&tree)?))
    }

    /// Of a pack that `git gc` has removed meanwhile, the old mapping still serves.
    fn release(&mut self, place: Place) {
        if let Place::Packed { pack, .. } = place
            && let pack = &mut self.packs[pack].pack
            && let Ok(fresh) = data::File::at(pack.path(), pack.object_hash())
        {
            *pack = fresh;
        }
    }
}

impl Repository {
    /// It is opened on first use, which must follow any fetch.
    pub(crate) fn store(&self) -> Result<MutexGuard<'_, Store>, Error> {
        let store = match self.store.get() {
            Some(store) => store,
            None => {
                let opened = Store::open(self.folder.path().join("objects"), self.hash)?;
                self.store.get_or_init(|| Mutex::new(opened))
            }
        };
        Ok(store.lock().expect("no holder panics"))
    }

    /// Gives `work` the index and the place of each of `ids`, in the order of storage.
    pub(crate) async fn each_object(
        &self,
        ids: Vec<ObjectId>,
        mut work: impl FnMut(&mut Store, usize, Place) -> Result<ControlFlow<()>, Error>,
    ) -> Result<ControlFlow<()>, Error> {
        let mut places = {
            let store = self.store()?;
            let place = |(index, id)| Ok((store.place(id)?, index));
            ids.into_iter().enumerate().map(place).collect::<Result<Vec<_>, Error>>()?
        };
        places.sort_unstable();
        let stretch = |(place, _): &(Place, usize)| match *place {
            Place::Packed { pack, offset, .. } => Some((pack, offset / STRETCH_BYTES)),
            Place::Loose(_) => None,
        };
        for stretch in places.chunk_by(|a, b| stretch(a) == stretch(b)) {
            for part in stretch.chunks(MAX_OBJECTS_A_STRETCH) {
                // A deadline can end the work only here.
                yield_now().await;
                let mut store = self.store()?;
                for &(place, index) in part {
                    if work(&mut store, index, place)?.is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                }
                store.release(part[0].0);
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn pack_indexes(objects: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let files = fs::read_dir(objects.join("pack")).into_iter().flatten().flatten();
    files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|it| it == "idx"))
}

pub(crate) fn object_id(id: &Sha) -> ObjectId {
    ObjectId::from_hex(id.as_str().as_bytes()).expect("it has 40 or 64 digits")
}

pub(crate) fn sha(id: ObjectId) -> Sha {
    id.to_string().parse().expect("it has 40 or 64 digits")
}
