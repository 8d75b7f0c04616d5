//! Reads objects in this process, which costs far less than asking a `git` for them.

use std::{
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use gix_hash::ObjectId;
use gix_object::Find;
use gix_odb::Header;
use gix_pack::{cache::lru::MemoryCappedHashmap, index};
use hermit_core::Sha;
use tokio::task::yield_now;

use crate::{Error, Repository};

/// A pack is mapped, and what was read of it stays resident. So it is opened anew for each stretch.
const STRETCH_BYTES: u64 = 2 << 20;
const MAX_OBJECTS_A_STRETCH: usize = 4000;
const DELTA_CACHE_BYTES: usize = 1 << 20;

/// The objects that were there when it was opened.
pub(crate) struct Store {
    handle: gix_odb::Handle,
    buffer: Vec<u8>,
}

impl Store {
    /// `None` if the object is not here.
    pub fn size(&self, id: ObjectId) -> Result<Option<u64>, Error> {
        Ok(self.handle.try_header(&id)?.map(|header| header.size()))
    }

    pub fn read(&mut self, id: ObjectId) -> Result<gix_object::Data<'_>, Error> {
        self.handle.try_find(&id, &mut self.buffer)?.ok_or_else(Error::incomplete)
    }
}

impl Repository {
    pub(crate) fn store(&self) -> Result<Store, Error> {
        let mut handle = gix_odb::at(self.objects_folder(), self.hash)?;
        // Or each blob that was left out would start a search for new packs.
        handle.refresh_never();
        handle.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_CACHE_BYTES)));
        Ok(Store { handle, buffer: Vec::new() })
    }

    /// Gives `work` the index of each of `ids`, in the order in which they are stored.
    pub(crate) async fn each_object(
        &self,
        ids: &[ObjectId],
        mut work: impl FnMut(&mut Store, usize) -> Result<ControlFlow<()>, Error>,
    ) -> Result<ControlFlow<()>, Error> {
        let places = self.places(ids)?;
        let stretch = |place: &Place| (place.pack, place.offset / STRETCH_BYTES);
        let stretches = places.chunk_by(|a, b| stretch(a) == stretch(b));
        for stretch in stretches.flat_map(|it| it.chunks(MAX_OBJECTS_A_STRETCH)) {
            // A deadline can end the work only here.
            yield_now().await;
            let mut store = self.store()?;
            for place in stretch {
                if work(&mut store, place.index)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Sorted. Only the order of reading depends on them.
    fn places(&self, ids: &[ObjectId]) -> Result<Vec<Place>, Error> {
        let own = self.objects_folder();
        let borrowed = gix_odb::alternate::resolve(own.clone(), &own)?;
        let indexes = borrowed.iter().chain([&own]).flat_map(|folder| pack_indexes(folder));
        let indexes = indexes.filter_map(|path| index::File::at(path, self.hash).ok());
        let unpacked = |index| Place { pack: None, offset: 0, index };
        let mut places = Vec::from_iter((0..ids.len()).map(unpacked));
        for (pack, index) in indexes.enumerate() {
            for place in places.iter_mut().filter(|it| it.pack.is_none()) {
                if let Some(entry) = index.lookup(ids[place.index]) {
                    (place.pack, place.offset) = (Some(pack), index.pack_offset_at_index(entry)?);
                }
            }
        }
        places.sort_unstable();
        Ok(places)
    }

    fn objects_folder(&self) -> PathBuf {
        self.folder.path().join("objects")
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    pack: Option<usize>,
    offset: u64,
    index: usize,
}

fn pack_indexes(objects: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(objects.join("pack")).into_iter().flatten().flatten();
    let paths = files.map(|file| file.path());
    let mut paths: Vec<_> =
        paths.filter(|it| it.extension().is_some_and(|it| it == "idx")).collect();
    paths.sort();
    paths
}

pub(crate) fn object_id(id: &Sha) -> ObjectId {
    ObjectId::from_hex(id.as_str().as_bytes()).expect("it has 40 or 64 digits")
}

pub(crate) fn sha(id: ObjectId) -> Sha {
    id.to_string().parse().expect("it has 40 or 64 digits")
}
