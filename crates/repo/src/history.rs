//! A local repository's past: its commits, their diffs, and where lines came from.

use std::{collections::HashSet, path::Path};

use bstr::ByteSlice;
use hermit_core::{Change, FileDiff, Hunk, RepoPath, Sha, patch::Patch};

use crate::{EntryKind, Error, MAX_FILE_BYTES, Repository, local::Checkout};

const MAX_DIFF_BYTES: usize = 32 << 20;

pub struct History {
    checkout: Checkout,
    repository: Repository,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Sha,
    pub parents: Vec<Sha>,
    /// When it was committed, in Unix seconds.
    pub time: i64,
    pub subject: String,
    pub body: String,
}

/// A line as it was in the commit that last changed it.
#[derive(Clone, Debug)]
pub struct Origin {
    pub commit: Sha,
    pub path: RepoPath,
    pub line: u32,
}

impl History {
    pub async fn open(folder: &Path) -> Result<Self, Error> {
        let checkout = Checkout::find(folder).await?;
        Ok(Self { repository: checkout.borrow().await?, checkout })
    }

    pub fn is_shallow(&self) -> bool {
        self.checkout.shallow
    }

    pub async fn resolve(&self, revision: &str) -> Result<Sha, Error> {
        self.checkout.commit(revision).await
    }

    pub async fn merge_base(&self, base: &Sha, head: &Sha) -> Result<Sha, Error> {
        self.checkout.merge_base(base, head).await
    }

    /// Up to `limit` commits that lead to `tip`, the newest first.
    pub async fn commits(&self, tip: &Sha, limit: usize) -> Result<Vec<Commit>, Error> {
        let limit = format!("--max-count={limit}");
        let log = ["log", "-z", "--format=%ct %H %P%n%s%n%b", &limit, tip.as_str(), "--"];
        let output = self.repository.git.run(&log).await?;
        let commit = |record: &[u8]| {
            let record = record.to_str_lossy();
            let mut parts = record.splitn(3, '\n');
            let facts = parts.next()?;
            let [subject, body] = [(); 2].map(|()| parts.next().unwrap_or_default().into());
            let mut facts = facts.split_whitespace();
            // Some imported histories have commits with no date.
            let time = facts.next()?.parse().unwrap_or_default();
            let id = facts.next()?.parse().ok()?;
            let parents = facts.map(|it| it.parse().ok()).collect::<Option<_>>()?;
            Some(Commit { id, parents, time, subject, body })
        };
        Ok(output.split_str("\0").filter_map(commit).collect())
    }

    /// The text files that differ, or `None` if more than `max_files` do. Of a renamed file, only
    /// what was edited counts as changed.
    pub async fn diff(
        &self,
        base: &Sha,
        head: &Sha,
        max_files: usize,
    ) -> Result<Option<Vec<FileDiff>>, Error> {
        let change = &Change::between(base.clone(), head.clone());
        let changed = self.repository.changed_files(change).await?;
        if changed.len() > max_files {
            return Ok(None);
        }
        let is_edited = |file: &&crate::ChangedFile| {
            let ids: HashSet<_> = file.entries().map(|it| &it.id).collect();
            ids.len() == file.entries().count()
                && file.entries().all(|it| it.kind == EntryKind::File && it.size <= MAX_FILE_BYTES)
        };
        let edited: Vec<_> = changed.iter().filter(is_edited).collect();
        let patches = self.repository.patches(&edited, MAX_DIFF_BYTES).await?;
        let diffs = edited.into_iter().zip(patches).filter_map(|(file, patch)| match patch {
            Patch::Text(hunks) => Some(file.diff(hunks)),
            Patch::Binary | Patch::OverBudget => None,
        });
        Ok(Some(diffs.collect()))
    }

    /// `None` if the commit has no such file, or one that is too large to review.
    pub async fn text(&self, commit: &Sha, path: &RepoPath) -> Result<Option<String>, Error> {
        let Some(blob) = self.blob(commit, path)? else { return Ok(None) };
        Ok(self.repository.texts(&[Some(&blob)]).await?.pop())
    }

    /// How one version of a file became another. `None` if either is not there.
    pub async fn compare(
        &self,
        (old_commit, old_path): (&Sha, &RepoPath),
        (new_commit, new_path): (&Sha, &RepoPath),
    ) -> Result<Option<Vec<Hunk>>, Error> {
        let pair = (self.blob(old_commit, old_path)?, self.blob(new_commit, new_path)?);
        let (Some(old), Some(new)) = &pair else { return Ok(None) };
        let diff = ["diff", "--full-index", "--unified=1", old.as_str(), new.as_str()];
        Ok(match self.repository.read_patches(&diff, MAX_DIFF_BYTES).await?.remove(&pair) {
            Some(Patch::Text(hunks)) => Some(hunks),
            Some(_) => None,
            None => Some(Vec::new()),
        })
    }

    /// The origin of each of a file's ascending `lines`, or `None` for one that was last changed
    /// before `since` or by the first commit.
    pub async fn blame(
        &self,
        commit: &Sha,
        path: &str,
        lines: &[u32],
        since: i64,
    ) -> Result<Vec<Option<Origin>>, Error> {
        let ranges: Vec<_> = lines.iter().map(|line| format!("-L{line},{line}")).collect();
        let since = format!("--max-age={}", since.max(0));
        let mut args = vec!["blame", "--line-porcelain", &since];
        args.extend(ranges.iter().map(String::as_str).chain([commit.as_str(), "--", path]));
        let git = self.repository.git.clone().config("core.quotePath", "false");
        let output = git.run(&args).await?;
        let rows: Vec<_> = output.split_str("\n").collect();
        // Each record ends in its line of the file, after a tab.
        let records = rows.split_inclusive(|row| row.starts_with(b"\t")).take(lines.len());
        let origin = |record: &[&[u8]]| {
            let mut heading = record[0].to_str().ok()?.split(' ');
            let (commit, line) = (heading.next()?.parse().ok()?, heading.next()?.parse().ok()?);
            let path = record.iter().find_map(|row| row.strip_prefix(b"filename "))?;
            let is_boundary = record.iter().any(|row| *row == b"boundary");
            (!is_boundary).then(|| Origin { commit, path: RepoPath::new(path), line })
        };
        Ok(records.map(origin).collect())
    }

    fn blob(&self, commit: &Sha, path: &RepoPath) -> Result<Option<Sha>, Error> {
        let Some(path) = path.as_str().filter(|it| !it.is_empty()) else { return Ok(None) };
        let entry = self.repository.entries(commit, path)?.into_iter().next();
        Ok(entry
            .filter(|it| it.kind == EntryKind::File && it.size <= MAX_FILE_BYTES)
            .map(|it| it.id))
    }
}
