//! The bare repositories behind a fake: the target and its fork.

use std::collections::HashMap;
use std::path::PathBuf;

use tempfile::TempDir;

use super::diff::FileDiff;
use crate::forge::Source;
use crate::repo::{git_command, git_output};

pub struct Repositories(TempDir);

impl Repositories {
    pub fn init() -> Self {
        let dir = TempDir::new().expect("a temporary folder");
        for name in ["origin", "fork"] {
            git_output(
                dir.path(),
                &["init", "--bare", "--template=", "--initial-branch=main", name],
            );
        }
        let repositories = Self(dir);
        repositories.configure("uploadpack.allowFilter", "true");
        repositories
    }

    pub fn configure(&self, key: &str, value: &str) {
        git_output(&self.path(Source::Origin), &["config", key, value]);
    }

    pub fn path(&self, source: Source) -> PathBuf {
        self.0.path().join(match source {
            Source::Origin => "origin",
            Source::Fork => "fork",
        })
    }

    pub fn tip(&self, source: Source, branch: &str) -> String {
        self.ask(source, &["rev-parse", "--verify", "--end-of-options", branch])
            .expect("a pushed branch")
    }

    /// Each branch's, by its name.
    pub fn tips(&self, source: Source) -> HashMap<String, String> {
        let args = ["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"];
        let lines = self.ask(source, &args).expect("a repository");
        let pairs = lines.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(branch, tip)| (branch.to_owned(), tip.to_owned())).collect()
    }

    /// Copies a branch to `hidden_ref` in the target repository, and returns its tip.
    pub fn mirror(&self, source: Source, branch: &str, hidden_ref: &str) -> String {
        let from = self.path(source).display().to_string();
        let refspec = format!("+refs/heads/{branch}:{hidden_ref}");
        git_output(&self.path(Source::Origin), &["fetch", &from, &refspec]);
        self.tip(Source::Origin, hidden_ref)
    }

    /// Nothing where either is unknown.
    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.ask(Source::Origin, &["merge-base", "--end-of-options", one, other])
    }

    pub fn has_commit(&self, sha: &str) -> bool {
        self.merge_base(sha, sha).is_some()
    }

    /// Whether a branch of the target repository holds the commit.
    pub fn is_on_a_branch(&self, sha: &str) -> bool {
        self.ask(Source::Origin, &["branch", "--contains", sha]).is_some_and(|it| !it.is_empty())
    }

    pub fn file(&self, revision: &str, path: &str) -> Option<Vec<u8>> {
        self.run(Source::Origin, &["cat-file", "blob", &format!("{revision}:{path}")])
    }

    /// The diff of the file that is at `path` in `head`, or was there until it was deleted.
    pub fn file_diff(&self, base: &str, head: &str, path: &str) -> Option<FileDiff> {
        let names = self.ask(Source::Origin, &["diff", "-M", "--name-status", "-z", base, head])?;
        let mut fields = names.split('\0');
        let old_path = loop {
            let renamed = fields.next()?.starts_with('R');
            let old_path = fields.next()?;
            if path == if renamed { fields.next()? } else { old_path } {
                break old_path;
            }
        };
        let args = ["--literal-pathspecs", "diff", "-M", "-U3", base, head, "--", old_path, path];
        Some(FileDiff::parse(old_path, &self.ask(Source::Origin, &args)?))
    }

    pub fn ask(&self, source: Source, args: &[&str]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.run(source, args)?).trim_end_matches('\n').to_owned())
    }

    fn run(&self, source: Source, args: &[&str]) -> Option<Vec<u8>> {
        let output = git_command(&self.path(source)).args(args).output().expect("git on the PATH");
        output.status.success().then_some(output.stdout)
    }
}
