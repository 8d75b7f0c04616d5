//! Works out the change in a repository on this machine, without writing to it.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use hermit_core::{Change, Sha};

use crate::{Error, Repository, git::Git, oversized};

/// Tried in turn where `origin` does not say which branch is its default.
const USUAL_DEFAULTS: [&str; 4] = ["main", "master", "trunk", "develop"];
const SUBJECTS_SHOWN: &str = "--max-count=20";

/// What the user asked to compare.
#[derive(Clone, Debug, Default)]
pub struct Revisions {
    /// `None` for the default branch.
    pub base: Option<String>,
    /// `None` for the current branch with its uncommitted work.
    pub head: Option<String>,
}

/// The user's repository.
pub(crate) struct Checkout {
    git: Git,
    bare: bool,
    pub shallow: bool,
    object_format: String,
    objects: PathBuf,
    index: PathBuf,
}

impl Repository {
    pub async fn open(folder: &Path, revisions: &Revisions) -> Result<(Self, Change), Error> {
        let checkout = Checkout::find(folder).await?;
        let base = match &revisions.base {
            Some(base) => base.clone(),
            None => checkout.default_branch().await?,
        };
        let head = revisions.head.as_deref().unwrap_or("HEAD");
        let [head, base_tip, merge_base] = checkout.three_commits(&base, head).await?;

        let repository = checkout.borrow().await?;
        let scratch = std::path::absolute(repository.folder.path())?;
        let uncommitted = match revisions.head.is_none() && !checkout.bare {
            true => checkout.uncommitted_tree(&head, &scratch).await?,
            false => None,
        };
        let range = format!("{merge_base}..{head}");
        let log = [
            "log",
            "--no-show-signature",
            "--no-merges",
            "--format=%s",
            SUBJECTS_SHOWN,
            &range,
            "--",
        ];
        let description = checkout.git.text(&log).await?;
        let change =
            Change { base_tip, uncommitted, description, ..Change::between(merge_base, head) };
        Ok((repository, change))
    }
}

/// Whether a file in the working directory is part of a repository's content. `None` outside a
/// repository, or where git cannot tell.
pub async fn is_tracked(name: &str) -> Option<bool> {
    // CI checkouts often belong to another user, and git's refusal must not read as "untracked".
    let git =
        Git::users(Path::new(".")).config("safe.directory", "*").config("core.fsmonitor", "false");
    let pattern = format!(":(icase){name}");
    git.run(&["ls-files", "--", &pattern]).await.ok().map(|listed| !listed.is_empty())
}

impl Checkout {
    pub async fn find(folder: &Path) -> Result<Self, Error> {
        if !folder.is_dir() {
            return Err(Error::Usage(format!("{} is not a folder", folder.display())));
        }
        let git = Git::users(folder);
        let facts = [
            "rev-parse",
            "--is-inside-work-tree",
            "--is-shallow-repository",
            "--show-object-format",
            "--path-format=absolute",
            "--git-path",
            "objects",
            "--git-path",
            "index",
        ];
        let output = git.run(&facts).await.map_err(|error| match error {
            Error::Git { message, .. } => Error::Usage(format!(
                "{} cannot be read as a git repository; name one with --repo ({message})",
                folder.display()
            )),
            other => other,
        })?;
        let lines: Vec<_> = output.trim_ascii_end().split(|&byte| byte == b'\n').collect();
        let &[in_work_tree, shallow, format, objects, index] = lines.as_slice() else {
            return Err(Error::Usage("HERMIT needs git 2.31 or later".into()));
        };
        let path = |bytes| PathBuf::from(std::ffi::OsStr::from_bytes(bytes));
        Ok(Self {
            git,
            bare: in_work_tree != b"true",
            shallow: shallow == b"true",
            object_format: String::from_utf8_lossy(format).into_owned(),
            objects: path(objects),
            index: path(index),
        })
    }

    /// A scratch repository with this one's objects, and none of its branches or settings.
    pub async fn borrow(&self) -> Result<Repository, Error> {
        let repository = Repository::scratch(&std::env::temp_dir(), &self.object_format)?;
        let alternates = repository.folder.path().join("objects/info/alternates");
        fs::write(alternates, self.objects.as_os_str().as_bytes())?;
        Ok(repository)
    }

    /// The id that a command prints, or `None` if it fails.
    async fn id(&self, args: &[&str]) -> Option<Sha> {
        self.git.text(args).await.ok()?.parse().ok()
    }

    pub async fn commit(&self, revision: &str) -> Result<Sha, Error> {
        let commit = format!("{revision}^{{commit}}");
        let id = self.id(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).await;
        let fix = match self.shallow {
            true => {
                "this checkout is shallow, so fetch it, or all history with `git fetch --unshallow`"
            }
            false => "check the name, or fetch it",
        };
        id.ok_or_else(|| Error::Usage(format!("the repository has no commit {revision:?}; {fix}")))
    }

    /// The head, the base and their merge base.
    async fn three_commits(&self, base: &str, head: &str) -> Result<[Sha; 3], Error> {
        let range = format!("{base}^{{commit}}...{head}^{{commit}}");
        let listed = self.git.text(&["rev-parse", "--revs-only", "--end-of-options", &range]).await;
        let listed = listed.unwrap_or_default();
        let ids = listed.lines().take(3).filter_map(|it| it.trim_start_matches('^').parse().ok());
        if let Ok(ids) = Vec::from_iter(ids).try_into() {
            return Ok(ids);
        }
        // Asked one by one, git shows which is at fault.
        let (head, base) = (self.commit(head).await?, self.commit(base).await?);
        let merge_base = self.merge_base(&base, &head).await?;
        Ok([head, base, merge_base])
    }

    async fn default_branch(&self) -> Result<String, Error> {
        let list = ["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes/origin"];
        let refs = self.git.text(&list).await?;
        let refs: Vec<_> = refs.lines().collect();
        let usual = ["refs/remotes/origin", "refs/heads"]
            .into_iter()
            .flat_map(|prefix| USUAL_DEFAULTS.map(|name| format!("{prefix}/{name}")));
        if refs.contains(&"refs/remotes/origin/HEAD") {
            return Ok("refs/remotes/origin/HEAD".into());
        }
        if self.bare && self.commit("HEAD").await.is_ok() {
            return Ok("HEAD".into());
        }
        usual.into_iter().find(|name| refs.contains(&name.as_str())).ok_or_else(|| {
            let shallow =
                if self.shallow { " (this checkout is shallow: fetch it first)" } else { "" };
            Error::Usage(format!("cannot tell the default branch; name it with --base{shallow}"))
        })
    }

    pub async fn merge_base(&self, base: &Sha, head: &Sha) -> Result<Sha, Error> {
        let cause = match self.shallow {
            true => {
                "this checkout is shallow and lacks the merge base; run `git fetch --unshallow` \
                 (in CI, set `fetch-depth: 0` or `GIT_DEPTH: 0`)"
            }
            false => "the base and the head share no history; name another --base",
        };
        let id = self.id(&["merge-base", base.as_str(), head.as_str()]).await;
        id.ok_or_else(|| Error::Usage(cause.into()))
    }

    /// The working tree as `git add --all` would record it, if that differs from the head. The
    /// index and the new objects go to the scratch repository.
    async fn uncommitted_tree(&self, head: &Sha, scratch: &Path) -> Result<Option<Sha>, Error> {
        let index = scratch.join("working-index");
        if let Ok(original) = fs::metadata(&self.index) {
            fs::copy(&self.index, &index)?;
            // Git trusts an entry's timestamp only if it is older than the index.
            fs::File::open(&index)?.set_modified(original.modified()?)?;
        }
        let git = (self.git.clone())
            .env("GIT_INDEX_FILE", &index)
            .env("GIT_OBJECT_DIRECTORY", scratch.join("objects"))
            .config("core.hooksPath", "/dev/null")
            .config("core.fsmonitor", "false")
            .config("core.splitIndex", "false")
            .config("core.safecrlf", "false");
        oversized::stage_stand_ins(&git).await?;
        git.run(&["add", "--all", "--", ":/"]).await?;
        let tree = git.text(&["write-tree"]).await?;
        let committed = self.git.text(&["rev-parse", &format!("{head}^{{tree}}")]).await?;
        let parsed = tree.parse().map_err(|_| Error::Unparsable("tree id"))?;
        Ok((tree != committed).then_some(parsed))
    }
}
