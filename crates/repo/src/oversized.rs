//! Keeps git from storing huge uncommitted files, which no review would read.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, path::Path};

use bstr::ByteSlice;

use crate::{Error, MAX_FILE_BYTES, git::Git};

/// No search reaches a larger file.
pub const MAX_SEARCHED_BYTES: u64 = 16 << 20;

/// Gives each a stand-in that is just too large to review, in an index that `git add` is to fill.
pub(crate) async fn stage_stand_ins(git: &Git) -> Result<(), Error> {
    let unstaged = ["--others", "--modified", "--exclude-standard", "--deduplicate"];
    let list = [&["ls-files", "-z", "--full-name"][..], &unstaged, &["--", ":/"]].concat();
    let listing = git.run(&list).await?;
    if listing.is_empty() {
        return Ok(());
    }
    let root = git.run(&["rev-parse", "--show-toplevel"]).await?;
    let root = Path::new(OsStr::from_bytes(root.strip_suffix(b"\n").unwrap_or(&root)));
    let is_huge = |path: &&[u8]| {
        let file = fs::symlink_metadata(root.join(OsStr::from_bytes(path)));
        file.is_ok_and(|it| it.is_file() && it.len() > MAX_SEARCHED_BYTES)
    };
    let huge: Vec<_> = listing.split_str("\0").filter(is_huge).collect();
    if huge.is_empty() {
        return Ok(());
    }
    let git = git.clone().in_folder(root);
    let zeros = vec![0; MAX_FILE_BYTES as usize + 1];
    let stand_in = git.feed(&["hash-object", "-w", "--stdin"], &zeros).await?;
    let records =
        |before: &[u8]| Vec::from_iter(huge.iter().flat_map(|path| [before, path, b"\0"].concat()));
    let entry = [b"100644 ", stand_in.trim_ascii(), b"\t"].concat();
    git.feed(&["update-index", "-z", "--index-info"], &records(&entry)).await?;
    git.feed(&["update-index", "--assume-unchanged", "-z", "--stdin"], &records(b"")).await?;
    Ok(())
}
