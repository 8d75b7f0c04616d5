//! Running the real `hermit` binary, with nothing inherited but the `PATH`. Whatever it writes is
//! searched for its secrets.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::model::Model;
use crate::secrets::{assert_no_secret, secret_settings};
use crate::wait::DEADLINE;

/// Where it is set, the binary logs all that it can, unless a test names a level.
const VERBOSE: &str = "HERMIT_TEST_VERBOSE";
/// Tests give shorter secrets too, which are words that messages use.
const LEAST_SECRET_BYTES: usize = 16;

/// The binary and the environment it runs in. It can be run any number of times.
pub struct Hermit {
    pub(crate) binary: PathBuf,
    home: TempDir,
    dir: PathBuf,
    env: BTreeMap<String, OsString>,
    /// Shell commands that set the limits of its process.
    caps: String,
}

impl Hermit {
    /// `binary` is the caller's `env!("CARGO_BIN_EXE_hermit")`. It starts in an empty folder,
    /// which is also its `HOME`.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let home = TempDir::new().expect("a temporary folder");
        let dir = home.path().to_owned();
        let env = BTreeMap::from([
            ("PATH".into(), std::env::var_os("PATH").unwrap_or_default()),
            ("HOME".into(), dir.clone().into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ]);
        let binary = binary.into();
        Self { binary, home, dir, env, caps: String::new() }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.set_env(name, value);
        self
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub(crate) fn default_env(mut self, name: &str, value: &str) -> Self {
        self.env.entry(name.to_owned()).or_insert_with(|| value.into());
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// Points the binary at a scripted model.
    pub fn model(self, model: &Model) -> Self {
        self.env("HERMIT_VLLM_ENDPOINT", model.url()).env("HERMIT_MODEL", Model::NAME)
    }

    /// Starts in `dir` instead of the home folder.
    pub fn in_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = dir.into();
        self
    }

    /// Runs it, and all that it starts, under `ulimit` with this option, such as `-n 256`.
    pub fn capped(mut self, option: &str) -> Self {
        self.caps += &format!("ulimit {option} && ");
        self
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The command, for a caller that manages the process itself. Dropping the child kills it.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        if !self.caps.is_empty() {
            command = Command::new("sh");
            command.arg("-c").arg(format!(r#"{}exec "$0" "$@""#, self.caps)).arg(&self.binary);
        }
        command
            .args(args)
            .current_dir(&self.dir)
            .env_clear()
            .envs(std::env::var_os(VERBOSE).map(|_| ("HERMIT_LOG_LEVEL", "trace")))
            .envs(&self.env)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// Runs to the end. Panics if the binary outlives the deadline or dies of a signal.
    pub async fn run(&self, args: &[&str]) -> Run {
        let output = tokio::time::timeout(DEADLINE, self.command(args).output())
            .await
            .unwrap_or_else(|_| panic!("hermit {args:?} did not finish"))
            .expect("the hermit binary");
        let mut stderr = String::from_utf8(output.stderr).expect("UTF-8 on standard error");
        let stdout = String::from_utf8(output.stdout).expect("UTF-8 on standard output");
        let Some(status) = output.status.code() else {
            panic!("hermit {args:?} ended with {}\n{stderr}", output.status);
        };
        self.assert_no_secret_in(&stderr);
        if !args.starts_with(&["jobs", "token"]) {
            self.assert_no_secret_in(&stdout);
        }
        if std::env::var_os(VERBOSE).is_some() && !self.env.contains_key("HERMIT_LOG_LEVEL") {
            let is_usual = |line: &&str| !line.starts_with("DEBUG") && !line.starts_with("TRACE");
            stderr = stderr.split_inclusive('\n').filter(is_usual).collect();
        }
        Run { status, stdout, stderr }
    }

    pub(crate) fn assert_no_secret_in(&self, text: &str) {
        let values = secret_settings().filter_map(|name| self.env.get(name)?.to_str());
        // An address with no login is no secret.
        let is_secret =
            |it: &&str| it.len() >= LEAST_SECRET_BYTES && (it.contains('@') || !it.contains("://"));
        assert_no_secret(text, &Vec::from_iter(values.filter(is_secret)));
    }
}

/// What a finished run left behind. Its `Display` form suits snapshots and failure messages.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn expect_status(&self, status: i32) -> &Self {
        assert_eq!(self.status, status, "unexpected exit status\n{self}");
        self
    }

    /// Standard output, which must be one JSON value and nothing else.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("standard output is not JSON: {error}\n{self}"),
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, stdout, stderr } = self;
        write!(f, "status: {status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
