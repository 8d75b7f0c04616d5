//! Thins out a change of too many files. Such a change is nearly always a few edits beside one
//! crowd, such as a vendored tree, so whole folders go and the edits stay.

use bstr::ByteSlice;
use hermit_core::{FileOutcome, FileStatus, RepoPath};
use hermit_repo::ChangedFile;

pub const MAX_CHANGED_FILES: usize = 20_000;

/// The first to go is first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Worth {
    Skipped,
    AddedDeletedOrMoved,
    Edited,
}

/// Takes files out until `limit` are left, and gives one entry for each crowd.
pub fn thin_out<T>(
    files: &mut Vec<(ChangedFile, T)>,
    limit: usize,
    is_skipped: impl Fn(&ChangedFile, &T) -> bool,
) -> Vec<FileOutcome> {
    let worth = |(file, facts): &(ChangedFile, T)| match (&file.old, &file.new) {
        _ if is_skipped(file, facts) => Worth::Skipped,
        (Some(old), Some(new)) if old.path == new.path => Worth::Edited,
        _ => Worth::AddedDeletedOrMoved,
    };
    let mut crowds = Vec::new();
    // Each round takes out over a quarter.
    while files.len() > limit {
        let folder = crowded_folder(files.iter().map(|(file, _)| file.path.as_bytes()).collect());
        let is_inside = |it: &(ChangedFile, T)| it.0.path.as_bytes().starts_with(&folder);
        let inside = Vec::from_iter(files.iter().filter(|it| is_inside(it)).map(worth));
        let covers_most =
            |most: &Worth| inside.iter().filter(|it| *it <= most).count() > inside.len() / 2;
        let most = [Worth::Skipped, Worth::AddedDeletedOrMoved].into_iter().find(covers_most);
        let (most, before) = (most.unwrap_or(Worth::Edited), files.len());
        files.retain(|it| !is_inside(it) || worth(it) > most);

        let number = before - files.len();
        let (status, fate) = match most {
            Worth::Skipped => (FileStatus::Skipped, "would each be skipped, and are not listed"),
            _ => (FileStatus::Failed, "were left out"),
        };
        crowds.push(FileOutcome {
            path: match folder.is_empty() {
                true => FileOutcome::ROOT.into(),
                false => RepoPath::new(folder).to_string(),
            },
            status,
            reason: Some(format!("{number} files {fate}, since a change may have at most {limit}")),
            files: number.try_into().ok(),
        });
    }
    crowds
}

/// The deepest that holds most of the paths, with its slash. The root is empty.
fn crowded_folder(mut paths: Vec<&[u8]>) -> Vec<u8> {
    paths.sort_unstable();
    let middle = paths[paths.len() / 2];
    let holds_most = |folder: &&[u8]| {
        let from_first = &paths[paths.partition_point(|path| path < folder)..];
        from_first.partition_point(|path| path.starts_with(folder)) > paths.len() / 2
    };
    let mut above = middle.rfind_iter("/").map(|slash| &middle[..=slash]);
    above.find(holds_most).unwrap_or_default().to_vec()
}

#[cfg(test)]
mod tests {
    use hermit_repo::{Entry, EntryKind};

    use super::*;

    /// A pattern's `#` makes ten files. `+` marks those that are added, and `!` those to skip.
    fn thinned(patterns: &[&str]) -> (Vec<String>, Vec<(String, FileStatus, usize)>) {
        let names = patterns.iter().flat_map(|pattern| {
            let copies = if pattern.contains('#') { 10 } else { 1 };
            (0..copies).map(|number| pattern.replace('#', &number.to_string()))
        });
        let file = |name: String| {
            let (path, id) = (RepoPath::new(&*name), "a".repeat(40).parse().unwrap());
            let new = Some(Entry { path: path.clone(), id, kind: EntryKind::File, size: 1 });
            let old = new.clone().filter(|_| !name.ends_with('+'));
            (ChangedFile { path, old, new }, name.ends_with('!'))
        };
        let mut files = names.map(file).collect();
        let crowds = thin_out(&mut files, 5, |_, is_skipped| *is_skipped);
        let crowds = crowds.iter().map(|it| (it.path.clone(), it.status, it.number())).collect();
        (files.iter().map(|(file, _)| file.path.to_string()).collect(), crowds)
    }

    #[test]
    fn the_crowd_goes_and_what_stands_beside_it_stays() {
        use FileStatus::{Failed, Skipped};
        for (patterns, kept, folder, status) in [
            (&["web/lib/#/a+", "web/new+"][..], "web/new+", "web/lib/", Failed),
            (&["#/a+", "3/edited"], "3/edited", "./", Failed),
            (&["all/#", "all.py"], "all.py", "all/", Failed),
            (&["gen/#!", "gen/new+"], "gen/new+", "gen/", Skipped),
        ] {
            assert_eq!(thinned(patterns), (vec![kept.into()], vec![(folder.into(), status, 10)]));
        }
        let (kept, crowds) = thinned(&["a/#+", "a/b#+", "c/#+", "d+"]);
        assert_eq!((kept, crowds.len()), (vec!["d+".into()], 2));
    }
}
