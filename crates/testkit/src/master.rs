//! A running `hermit serve`, with its log kept and its processes in reach.

use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use rusqlite::{Connection, OpenFlags};
use rustix::process::{Pid, kill_process};
use tempfile::NamedTempFile;
use tokio::process::Child;

use crate::hermit::Hermit;
use crate::wait;

pub use rustix::process::Signal;

/// Dropping it ends the master and its reviewers, and prints the log if the test is failing.
/// Otherwise it fails the test if the log holds a secret.
pub struct Master {
    hermit: Hermit,
    log: NamedTempFile,
    child: Option<Child>,
    url: String,
}

impl Master {
    /// Starts on a free loopback port and waits until it listens. Pushes wait for no quiet
    /// moment, unless `hermit` has that setting.
    pub async fn start(hermit: Hermit) -> Self {
        let hermit = hermit.default_env("HERMIT_PUSH_QUIET_SECONDS", "0");
        let mut master = Self {
            hermit: hermit
                .env("HERMIT_HOST", "127.0.0.1")
                .env("HERMIT_PORT", "0")
                .env("HERMIT_ADMIN_PORT", "0"),
            log: NamedTempFile::new().expect("a temporary file"),
            child: None,
            url: String::new(),
        };
        master.start_again().await;
        master
    }

    /// Starts after a [`stop`](Self::stop), with the same state and settings on another port.
    pub async fn start_again(&mut self) {
        assert!(self.child.is_none(), "the master is still running");
        let earlier = self.log().len();
        let log = || OpenOptions::new().append(true).open(&self.log).expect("the log file");
        let mut command = self.hermit.command(&["serve"]);
        command.stdout(Stdio::from(log())).stderr(Stdio::from(log()));
        self.child = Some(command.spawn().expect("the hermit binary"));
        self.url = wait::until_some("the master to listen", async || {
            let exit = self.child().try_wait().expect("the master's status");
            assert_eq!(exit, None, "the master ended at its start");
            let log = self.log();
            let (_, rest) = log[earlier..].split_once("listening on ")?;
            Some(rest.split_once([' ', '\n', '"'])?.0.to_owned())
        })
        .await;
    }

    /// Sends `signal` to the master alone, and waits for it to end.
    pub async fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.process().signal(signal);
        let status = wait::until_some("the master to end", async || {
            self.child().try_wait().expect("the master's status")
        })
        .await;
        self.child = None;
        status
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn admin_url(&self) -> String {
        let url = fs::read_to_string(self.state_dir().join("admin-url"));
        url.expect("the admin port's address").trim().to_owned()
    }

    pub fn hermit(&self) -> &Hermit {
        &self.hermit
    }

    /// Takes effect at the next start.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.hermit.set_env(name, value);
    }

    /// Where the state is kept by default.
    pub fn state_dir(&self) -> PathBuf {
        self.hermit.home().join("hermit-state")
    }

    /// Waits until every job is finished or waits for a model to come back, after which a test can say what did not happen. Nothing
    /// outside the master's database shows that moment.
    pub async fn settle(&self) {
        let database = self.database();
        let query = "SELECT NOT EXISTS (SELECT 1 FROM jobs WHERE NOT finished AND NOT
            (job ->> 'state' = 'queued' AND ifnull(job ->> '$.retry.due', 0) > unixepoch()))";
        wait::until("every job to finish", async || {
            database.query_row(query, [], |row| row.get(0)).expect("a table of jobs")
        })
        .await;
    }

    /// How many jobs are in `state`, such as `ready`.
    pub fn jobs_in(&self, state: &str) -> usize {
        let query = "SELECT count(*) FROM jobs
            WHERE job ->> 'state' = ?1 OR job -> 'state' -> ?1 IS NOT NULL";
        self.database().query_row(query, [state], |row| row.get(0)).expect("a table of jobs")
    }

    /// The JSON of each job that is finished, or of each that is not.
    pub fn jobs(&self, finished: bool) -> Vec<String> {
        let database = self.database();
        let query = database.prepare("SELECT job FROM jobs WHERE finished = ?");
        let rows = query.and_then(|mut it| it.query_map([finished], |row| row.get(0))?.collect());
        rows.expect("a table of jobs")
    }

    fn database(&self) -> Connection {
        let file = self.state_dir().join("jobs.db");
        Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .expect("the master's database")
    }

    /// Both output streams of every start so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).expect("the log file")).into_owned()
    }

    pub fn process(&self) -> Process {
        Process(self.child.as_ref().and_then(Child::id).expect("a running master"))
    }

    /// The master's living children.
    pub fn reviewers(&self) -> Vec<Process> {
        let master = self.child.as_ref().and_then(Child::id);
        Process::all().filter(|process| master.is_some() && process.parent() == master).collect()
    }

    fn child(&mut self) -> &mut Child {
        self.child.as_mut().expect("a running master")
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        let reviewers = self.reviewers();
        // The master goes first, or it would replace them.
        self.child = None;
        for reviewer in reviewers {
            reviewer.signal(Signal::KILL);
        }
        if std::thread::panicking() {
            eprintln!("--- the master's log\n{}", self.log());
        } else {
            self.hermit.assert_no_secret_in(&self.log());
        }
    }
}

/// A master or a reviewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(pub(crate) u32);

impl Process {
    /// Those that live.
    pub fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").expect("a /proc folder").flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.map(Self).filter(|process| process.is_alive())
    }

    /// Whether `file`, which is `cmdline` or `environ`, has this entry. Not once it has ended.
    pub fn lists(self, file: &str, entry: &str) -> bool {
        let entries = fs::read_to_string(format!("/proc/{}/{file}", self.0));
        entries.is_ok_and(|all| all.split('\0').any(|it| it == entry))
    }

    pub fn id(self) -> u32 {
        self.0
    }

    /// Does nothing if the process has just ended.
    pub fn signal(self, signal: Signal) {
        let _ = kill_process(Pid::from_raw(self.0.cast_signed()).expect("a process id"), signal);
    }

    pub fn is_alive(self) -> bool {
        self.parent().is_some()
    }

    /// The `NAME=value` entries that it was started with.
    pub fn environment(self) -> Vec<String> {
        self.strings("environ")
    }

    pub fn arguments(self) -> Vec<String> {
        self.strings("cmdline")
    }

    pub fn variable(self, name: &str) -> Option<String> {
        let prefix = format!("{name}=");
        self.environment().iter().find_map(|entry| Some(entry.strip_prefix(&prefix)?.to_owned()))
    }

    /// One of its files in `/proc`, such as `mounts`, or `root/etc/hosts` for its own view of a file.
    pub fn read(self, file: &str) -> String {
        let path = format!("/proc/{}/{file}", self.0);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    fn strings(self, file: &str) -> Vec<String> {
        self.read(file).split_terminator('\0').map(str::to_owned).collect()
    }

    /// Nothing once it has ended, even if nobody has collected its status.
    fn parent(self) -> Option<u32> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0)).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        fields.next().filter(|state| *state != "Z")?;
        fields.next()?.parse().ok()
    }
}
