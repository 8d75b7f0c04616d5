//! What a commit's `.gitattributes` files say about paths.

use bstr::ByteSlice;
use hermit_core::{RepoPath, Sha};

use crate::{Entry, Error, MAX_FILE_BYTES, Repository, snapshot::Snapshot, tree::folders_above};

const NAMES: [&str; 4] = ["linguist-generated", "gitlab-generated", "linguist-vendored", "diff"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    /// `Some(false)` where a path is expressly marked as not generated.
    pub generated: Option<bool>,
    pub vendored: bool,
    /// Marked `-diff` or `binary`.
    pub no_diff: bool,
}

impl Repository {
    /// The attributes of each path according to `commit`.
    pub async fn attributes(
        &self,
        commit: &Sha,
        paths: &[&RepoPath],
    ) -> Result<Vec<Attributes>, Error> {
        if !self.stage_attribute_files(commit, paths).await? {
            return Ok(vec![Attributes::default(); paths.len()]);
        }
        let input: Vec<u8> =
            paths.iter().flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect();
        let args = [&["check-attr", "--cached", "--stdin", "-z"][..], &NAMES].concat();
        let output = self.git.feed(&args, &input).await?;
        // Each answer is a path, a name and a value.
        let values: Vec<_> = output.split_str("\0").skip(2).step_by(3).map(switch).collect();
        let (rows, _) = values.as_chunks::<{ NAMES.len() }>();
        if rows.len() != paths.len() {
            return Err(Error::Unparsable("attributes"));
        }
        let read = |&[linguist, gitlab, vendored, diff]: &[Option<bool>; 4]| Attributes {
            generated: linguist.or(gitlab),
            vendored: vendored == Some(true),
            no_diff: diff == Some(false),
        };
        Ok(rows.iter().map(read).collect())
    }

    /// Puts the attribute files above `paths` in the index, and says whether any matters. Reading
    /// the whole tree would cost time with the repository's size, not the change's.
    async fn stage_attribute_files(
        &self,
        commit: &Sha,
        paths: &[&RepoPath],
    ) -> Result<bool, Error> {
        let files = self.attribute_files(commit, paths)?;
        let contents = self.contents(files.iter().map(|file| &file.id)).await?;
        // Most only set line endings. `binary` is git's own macro for `-diff`.
        let matters =
            |text: &Vec<u8>| NAMES.iter().chain(&["binary"]).any(|it| text.contains_str(it));
        if !contents.iter().any(matters) {
            return Ok(false);
        }
        let mut entries = Vec::new();
        for (Entry { path, id, .. }, content) in files.into_iter().zip(contents) {
            // Git skips a byte-order mark in a working tree's file, but not in the index's.
            let id = match content.strip_prefix("\u{FEFF}".as_bytes()) {
                Some(bare) => self.git.feed(&["hash-object", "-w", "--stdin"], bare).await?,
                None => id.as_str().into(),
            };
            entries.extend([b"100644 ", id.trim_ascii(), b"\t", path.as_bytes(), b"\0"].concat());
        }
        self.git.feed(&["update-index", "-z", "--index-info"], &entries).await?;
        Ok(true)
    }

    fn attribute_files(&self, commit: &Sha, paths: &[&RepoPath]) -> Result<Vec<Entry>, Error> {
        let (mut snapshot, mut files) = (Snapshot::of(self, commit)?, Vec::new());
        for folder in folders_above(paths) {
            let file = snapshot.follow(&[folder, b".gitattributes"].concat())?;
            files.extend(file.filter(|it| it.size <= MAX_FILE_BYTES));
        }
        Ok(files)
    }
}

fn switch(value: &[u8]) -> Option<bool> {
    match value.to_ascii_lowercase().as_slice() {
        b"set" | b"true" => Some(true),
        b"unset" | b"false" => Some(false),
        _ => None,
    }
}
