//! One master with child processes, whose state is on a small disk of its own.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hermit_jobs::Job;
use hermit_testkit::hermit::Hermit;
use hermit_testkit::master::{Master, Process, Signal};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{Installation, PLACES, World};

const INSIDE: &str = "HERMIT_TEST_IN_NAMESPACES";

pub struct Local<'a> {
    world: &'a World,
    disk: Disk,
    master: Mutex<Master>,
}

/// Runs this program anew, where its mounts are its own and it sees no process but those it starts.
pub fn enter_namespaces() {
    if std::env::var_os(INSIDE).is_none() {
        let is_root = rustix::process::geteuid().is_root();
        let error = Command::new("unshare")
            .args(["--mount", "--pid", "--fork", "--mount-proc", "--kill-child"])
            .args((!is_root).then_some("--map-root-user"))
            .args(std::env::args_os())
            .env(INSIDE, "1")
            .exec();
        panic!("cannot run unshare: {error}");
    }
}

impl<'a> Local<'a> {
    /// After [`enter_namespaces`].
    pub async fn start(world: &'a World, mut hermit: Hermit) -> Self {
        world.settings().iter().for_each(|(name, value)| hermit.set_env(name, value));
        let disk = Disk::mount(hermit.home().join("hermit-state"));
        let hermit = hermit
            .env("HERMIT_GITHUB_APP_PRIVATE_KEY", world.app_key.pkcs1())
            .env("HERMIT_MAX_CONCURRENT_JOBS", PLACES.to_string());
        let master = Master::start(hermit).await;
        world.direct_to(master.url());
        Self { world, disk, master: master.into() }
    }
}

impl Installation for Local<'_> {
    async fn states(&self) -> Vec<String> {
        let name =
            |json: &String| match serde_json::from_str::<Value>(json).unwrap()["state"].take() {
                Value::Object(state) => state.keys().next().unwrap().clone(),
                name => name.as_str().unwrap().to_owned(),
            };
        self.master.lock().await.jobs(false).iter().map(name).collect()
    }

    async fn finished_jobs(&self) -> Vec<Job> {
        let jobs = self.master.lock().await.jobs(true);
        jobs.iter().map(|json| serde_json::from_str(json).unwrap()).collect()
    }

    async fn kill_masters(&self, state: Option<&str>) -> usize {
        if let Some(state) = state
            && !self.states().await.iter().any(|it| it == state)
        {
            return 0;
        }
        let mut master = self.master.lock().await;
        master.stop(Signal::KILL).await;
        master.start_again().await;
        self.world.direct_to(master.url());
        1
    }

    async fn set_storage_full(&self, is_full: bool) {
        let ballast = self.disk.0.join("ballast");
        if !is_full {
            return fs::remove_file(ballast).unwrap();
        }
        let mut file = File::options().create(true).append(true).open(ballast).unwrap();
        let error = io::copy(&mut io::repeat(0), &mut file).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }

    async fn log(&self) -> String {
        self.master.lock().await.log()
    }

    async fn remains(&self) -> Vec<String> {
        let wanted = [std::process::id(), self.master.lock().await.process().id()];
        let processes = Process::all().filter(|process| !wanted.contains(&process.id()));
        let processes =
            processes.map(|it| fs::read_to_string(format!("/proc/{}/cmdline", it.id())));
        let cached = entries(&self.disk.0.join("cache")).into_iter().flat_map(|it| entries(&it));
        let half_fetched =
            cached.filter(|path| path.file_name().unwrap().as_encoded_bytes().starts_with(b"."));
        let files = entries(&self.disk.0.join("work")).into_iter().chain(half_fetched);
        processes.flatten().chain(files.map(|path| path.display().to_string())).collect()
    }
}

/// A tmpfs, mounted at this path.
struct Disk(PathBuf);

impl Disk {
    fn mount(path: PathBuf) -> Self {
        assert_eq!(std::process::id(), 1, "the mount would be seen outside this run");
        fs::create_dir(&path).unwrap();
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs"]).arg(&path);
        assert!(mount.status().unwrap().success());
        Self(path)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(&self.0).status().ok();
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
