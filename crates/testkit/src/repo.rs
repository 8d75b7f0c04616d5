//! Temporary git repositories that owe nothing to the user's git configuration.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A repository in a temporary folder. Paths and contents are any bytes. Author and dates are
/// fixed, so the same steps always give the same commit ids.
pub struct Repo {
    dir: TempDir,
}

impl Repo {
    /// An empty repository on the branch `main`.
    pub fn init() -> Self {
        Self::created_by(&["init", "--initial-branch=main", "."])
    }

    /// A clone of this repository, made with `options` such as `--bare` or `--depth=1`.
    pub fn clone_with(&self, options: &[&str]) -> Self {
        let url = format!("file://{}", self.path().display());
        Self::created_by(&[&["clone"], options, &[&url, "."]].concat())
    }

    fn created_by(args: &[&str]) -> Self {
        let dir = TempDir::new().expect("a temporary folder");
        let repo = Self { dir };
        repo.git(args);
        repo
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Writes a file in the work tree, creating its folders.
    pub fn write(&self, path: impl AsRef<[u8]>, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.prepare(path), content).expect("a writable file");
        self
    }

    pub fn symlink(&self, path: impl AsRef<[u8]>, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.prepare(path)).expect("a new symlink");
        self
    }

    pub fn remove(&self, path: impl AsRef<[u8]>) -> &Self {
        fs::remove_file(self.locate(path)).expect("a file to remove");
        self
    }

    pub fn rename(&self, from: impl AsRef<[u8]>, to: impl AsRef<[u8]>) -> &Self {
        fs::rename(self.locate(from), self.prepare(to)).expect("a file to rename");
        self
    }

    /// Commits the whole work tree and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message", message]);
        self.sha("HEAD")
    }

    /// Adds a commit with these files to a branch, and leaves the work tree alone. That is far
    /// quicker for many files or huge ones.
    pub fn import(&self, branch: &str, files: impl IntoIterator<Item = (String, String)>) {
        let mut command = git_command(self.path());
        command.args(["-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0"]);
        let mut import = command.stdin(Stdio::piped()).spawn().expect("git on the PATH");
        let mut stream = BufWriter::new(import.stdin.take().expect("stdin is piped"));
        let (name, committer) = (format!("refs/heads/{branch}"), "Ada <ada@example.test> 0 +0000");
        write!(stream, "commit {name}\ncommitter {committer}\ndata 4\nAdd\nfrom {name}^0\n")
            .unwrap();
        for (path, text) in files {
            writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
        }
        drop(stream);
        assert!(import.wait().expect("git's status").success(), "git fast-import failed");
    }

    /// Creates a branch at the current commit and switches to it.
    pub fn branch(&self, name: &str) -> &Self {
        self.git(&["switch", "--create", name]);
        self
    }

    pub fn switch(&self, name: &str) -> &Self {
        self.git(&["switch", name]);
        self
    }

    pub fn sha(&self, revision: &str) -> String {
        self.git(&["rev-parse", "--verify", revision])
    }

    /// Runs git here and returns its trimmed output. Panics if git fails.
    pub fn git(&self, args: &[&str]) -> String {
        let output = git_output(self.path(), args);
        String::from_utf8_lossy(&output).trim().to_owned()
    }

    fn locate(&self, path: impl AsRef<[u8]>) -> PathBuf {
        self.path().join(OsStr::from_bytes(path.as_ref()))
    }

    fn prepare(&self, path: impl AsRef<[u8]>) -> PathBuf {
        let file = self.locate(path);
        fs::create_dir_all(file.parent().expect("a parent folder")).expect("a writable folder");
        file
    }
}

/// An isolated `git` in `dir`. Convert it to tokio's `Command` to talk to a server that runs on
/// the test's own thread.
pub fn git_command(dir: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .current_dir(dir)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_TERMINAL_PROMPT", "0")
        // Background maintenance would change the repository behind a test's back.
        .args(["-c", "maintenance.auto=false", "-c", "gc.auto=0"]);
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "Ada")
            .env(format!("GIT_{role}_EMAIL"), "ada@example.test")
            .env(format!("GIT_{role}_DATE"), "2024-01-01T00:00:00Z");
    }
    command
}

/// The exact output of an isolated `git` in `dir`. Panics if git fails.
pub fn git_output(dir: &Path, args: &[impl AsRef<OsStr>]) -> Vec<u8> {
    let mut command = git_command(dir);
    let output = command.args(args).output().expect("git on the PATH");
    assert!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}
