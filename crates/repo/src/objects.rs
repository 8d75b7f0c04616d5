//! Reads blobs.

use std::ops::ControlFlow;

use bstr::ByteVec;
use gix_hash::ObjectId;
use hermit_core::Sha;

use crate::{
    Entry, Error, MAX_FILE_BYTES, Repository,
    store::{Place, Store, object_id},
};

/// A file's content, by its id.
#[derive(Clone, Copy)]
pub struct BlobId(pub(crate) ObjectId);

pub enum Blob<'a> {
    Content(&'a [u8]),
    /// Over [`MAX_FILE_BYTES`], and so not read.
    Large,
    /// A partial clone lacks it.
    Absent,
}

impl Repository {
    /// Each blob as text, in which bytes that are not UTF-8 become U+FFFD. `None` gives no text.
    pub async fn texts(&self, ids: &[Option<&Sha>]) -> Result<Vec<String>, Error> {
        let contents = self.contents(ids.iter().flatten().copied()).await?;
        let mut contents = contents.into_iter().map(Vec::into_string_lossy);
        Ok(ids.iter().map(|id| id.and_then(|_| contents.next()).unwrap_or_default()).collect())
    }

    /// Whatever their size, which the caller must know.
    pub async fn contents(
        &self,
        ids: impl IntoIterator<Item = &Sha>,
    ) -> Result<Vec<Vec<u8>>, Error> {
        self.map_objects(ids, |store, place| Ok(store.read(place)?.data.to_vec())).await
    }

    /// As [`Entry::size`] gives them.
    pub(crate) async fn sizes(
        &self,
        ids: impl IntoIterator<Item = &Sha>,
    ) -> Result<Vec<u64>, Error> {
        self.map_objects(ids, |store, place| self.size(store, place)).await
    }

    pub(crate) fn size(&self, store: &mut Store, place: Place) -> Result<u64, Error> {
        Ok(store.size(place)?.unwrap_or(self.size_of_missing()))
    }

    /// Shows `visit` each blob with its index, in any order, holding only one at a time.
    pub async fn visit(
        &self,
        ids: Vec<BlobId>,
        mut visit: impl FnMut(usize, Blob) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        let show = |store: &mut Store, index: usize, place: Place| {
            let blob = match self.size(store, place)? {
                ..=MAX_FILE_BYTES => Blob::Content(store.read(place)?.data),
                Entry::ABSENT => Blob::Absent,
                _ => Blob::Large,
            };
            Ok(visit(index, blob))
        };
        self.each_object(ids.into_iter().map(|it| it.0).collect(), show).await
    }

    async fn map_objects<T: Clone + Default>(
        &self,
        ids: impl IntoIterator<Item = &Sha>,
        work: impl Fn(&mut Store, Place) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let ids: Vec<_> = ids.into_iter().map(object_id).collect();
        let mut results = vec![T::default(); ids.len()];
        let keep = |store: &mut Store, index: usize, place: Place| {
            results[index] = work(store, place)?;
            Ok(ControlFlow::Continue(()))
        };
        self.each_object(ids, keep).await.map(|_| results)
    }
}
