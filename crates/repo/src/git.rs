//! Runs the `git` program.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Stdio,
    sync::LazyLock,
};

use hermit_core::{
    secrets,
    text::{printable, squeeze},
};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use crate::Error;

/// Variables that name the system's trust store. With `PATH`, all that an isolated git inherits.
pub const TRUST_VARIABLES: [&str; 4] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"];
/// A git hook that calls HERMIT sets these, and they would override `--repo`.
const LOCATING: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// Given a bare name and another environment, a child is forked, which copies our page tables.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap_or("git".into()));

/// A git with its folder and settings. The settings go through the environment, so a token among
/// them reaches no command line.
#[derive(Clone)]
pub(crate) struct Git {
    folder: PathBuf,
    isolated: bool,
    env: Vec<(&'static str, OsString)>,
    config: Vec<(&'static str, String)>,
}

impl Git {
    /// Reads no configuration but ours.
    pub fn isolated(git_dir: &Path) -> Self {
        let inherited = TRUST_VARIABLES
            .into_iter()
            .chain(["PATH"])
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        Self { isolated: true, env: inherited.collect(), ..Self::users(git_dir) }
            .env("GIT_DIR", ".")
            // With none, curl asks the system for the user's, which may ask a directory server, and
            // then reads the `.netrc` there.
            .env("HOME", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .config("core.fsync", "none")
    }

    /// Reads the user's configuration, as finding their branches and their uncommitted work needs.
    pub fn users(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), isolated: false, env: Vec::new(), config: Vec::new() }
            .env("GIT_NO_REPLACE_OBJECTS", "1")
    }

    pub fn in_folder(self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self }
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    pub fn config(mut self, key: &'static str, value: impl Into<String>) -> Self {
        self.config.push((key, value.into()));
        self
    }

    pub async fn run(&self, args: &[&str]) -> Result<Vec<u8>, Error> {
        self.feed(args, &[]).await
    }

    /// The output as text, without its last line ending.
    pub async fn text(&self, args: &[&str]) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.run(args).await?).trim_end().to_owned())
    }

    pub async fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        let mut child = self.spawn(args)?;
        let mut stdin = child.stdin.take().expect("stdin is piped");
        // If git stops reading, its exit status tells why.
        let write = async move { stdin.write_all(input).await.ok() };
        tokio::join!(finish(args[0], child), write).0
    }

    /// The child ends when it is dropped, so a caller's deadline is git's too.
    pub fn spawn(&self, args: &[&str]) -> Result<Child, Error> {
        let mut command = Command::new(&*PROGRAM);
        // A user's own GIT_CONFIG_COUNT entries, such as safe.directory, stay ahead of ours.
        let mut first = 0;
        if self.isolated {
            command.env_clear();
        } else {
            first =
                std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok()).unwrap_or(0);
            for name in LOCATING {
                command.env_remove(name);
            }
        }
        for (index, (key, value)) in (first..).zip(&self.config) {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command
            .args(args)
            .current_dir(&self.folder)
            .env("GIT_CONFIG_COUNT", (first + self.config.len()).to_string())
            .envs([("LC_ALL", "C"), ("GIT_NO_LAZY_FETCH", "1")])
            .envs(self.env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(Error::NoGit)
    }
}

/// Waits for a child, and gives what is left of its output.
pub(crate) async fn finish(command: &str, child: Child) -> Result<Vec<u8>, Error> {
    let output = child.wait_with_output().await?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(failure(command, &String::from_utf8_lossy(&output.stderr)))
}

pub(crate) fn failure(command: &str, errors: &str) -> Error {
    // Git passes on what the forge said.
    Error::Git { command: command.to_owned(), message: printable(&squeeze(&secrets::hide(errors))) }
}
