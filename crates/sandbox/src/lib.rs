//! Confines a local reviewer with Landlock: it may write its own folder, read the system's
//! programs, and connect to the ports that it needs. The master's `.env`, database and memory are
//! out of its reach, and so are other reviewers'. opencode, wherever it runs, is held to one folder
//! and one port.

use std::path::{Path, PathBuf};

/// Not all of `/usr` or `/etc`: people keep applications and their secrets there.
const SYSTEM: [&str; 36] = [
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/gnu/store",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/libexec",
    "/usr/local/share",
    "/dev/random",
    "/dev/urandom",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/passwd",
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/resolv.conf",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/gnutls",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/var/lib/ca-certificates",
];

/// What every reviewer may read and run.
pub struct Readable(Vec<PathBuf>);

impl Readable {
    /// The system's programs and trust store, the `git` on `PATH` wherever it is installed, and
    /// `others`. An error if there is no git.
    pub fn find(others: impl Iterator<Item = PathBuf>) -> Result<Self, &'static str> {
        // All of them, since the first may be a script that calls another.
        let gits = which::which_all("git").into_iter().flatten();
        let gits: Vec<_> = gits.filter_map(|git| git.canonicalize().ok()).collect();
        if gits.is_empty() {
            return Err("git was not found; install it and put it on PATH");
        }
        let prefixes =
            gits.iter().filter_map(|git| git.parent().filter(|it| it.ends_with("bin"))?.parent());
        let support =
            prefixes.flat_map(|prefix| ["lib", "libexec/git-core"].map(|it| prefix.join(it)));
        let installation = support.chain(gits.iter().cloned());
        let paths = SYSTEM.iter().map(PathBuf::from).chain(installation).chain(others);
        let paths = paths.filter(|path| path.is_absolute());
        Ok(Self(paths.filter_map(|path| path.canonicalize().ok()).collect()))
    }

    /// The readable folder that holds `path`, if one does.
    pub fn exposing(&self, path: &Path) -> Option<&Path> {
        let path = path.canonicalize().ok()?;
        self.0.iter().map(PathBuf::as_path).find(|folder| path.starts_with(folder))
    }
}

pub use platform::{confine, is_available, write_only};

/// Does `start` so that the processes it starts are [confined](confine) to `folder` and `port`, and
/// cannot read this one's memory or environment.
pub fn apart<T: Send>(
    folder: &Path,
    readable: &Readable,
    port: u16,
    start: impl FnOnce() -> std::io::Result<T> + Send,
) -> std::io::Result<T> {
    // Confinement lasts as long as its thread.
    let confined = || {
        platform::hide_memory()?;
        confine(&[folder], readable, &[port])?;
        start()
    };
    std::thread::scope(|scope| scope.spawn(confined).join()).expect("starting does not panic")
}

#[cfg(target_os = "linux")]
mod platform {
    use std::os::unix::fs::MetadataExt;

    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
        RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
    };
    use rustix::{
        process::{DumpableBehavior, set_dumpable_behavior},
        thread::{CapabilitySet, capabilities, set_capabilities},
    };

    use super::{Path, Readable};

    /// An older kernel enforces what it knows of this: files from 5.13, ports from 6.7, signals from 6.12.
    const WANTED: ABI = ABI::V6;
    const NULL: &str = "/dev/null";

    pub fn is_available() -> bool {
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        ruleset.handle_access(AccessFs::from_all(ABI::V1)).and_then(Ruleset::create).is_ok()
    }

    /// Confines this thread and all that it starts from now on, so call it before any other thread.
    pub fn confine(folders: &[&Path], readable: &Readable, ports: &[u16]) -> std::io::Result<()> {
        let writable = [folders, &[Path::new(NULL)]].concat();
        let port = |&port: &u16| Ok::<_, RulesetError>(NetPort::new(port, AccessNet::ConnectTcp));
        let restrict = || {
            Ruleset::default()
                .handle_access(AccessFs::from_all(WANTED))?
                .handle_access(AccessNet::from_all(WANTED))?
                .scope(Scope::from_all(WANTED))?
                .create()?
                .add_rules(ports.iter().map(port))?
                .add_rules(path_beneath_rules(&readable.0, AccessFs::from_read(WANTED)))?
                .add_rules(path_beneath_rules(writable, AccessFs::from_all(WANTED)))?
                .restrict_self()
        };
        restrict().map_err(std::io::Error::other)?;
        give_up_inspecting()
    }

    /// Gives up writing anywhere but in `folder`. An error if there is another thread, which would
    /// keep that right.
    pub fn write_only(folder: &Path) -> std::io::Result<()> {
        // A confined process cannot list that folder, which has two links and one for each thread.
        if std::fs::metadata("/proc/self/task").is_ok_and(|threads| threads.nlink() > 3) {
            return Err(std::io::Error::other("a thread was started before the fetch ended"));
        }
        let writing = AccessFs::from_write(WANTED);
        let rules = path_beneath_rules([folder, Path::new(NULL)], writing);
        let restrict = || {
            Ruleset::default().handle_access(writing)?.create()?.add_rules(rules)?.restrict_self()
        };
        restrict().map(drop).map_err(std::io::Error::other)
    }

    /// For a kernel that has no Landlock.
    pub fn hide_memory() -> std::io::Result<()> {
        Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
    }

    /// With either of these, root reads another process's environment without Landlock being asked.
    fn give_up_inspecting() -> std::io::Result<()> {
        let (inspecting, mut sets) =
            (CapabilitySet::PERFMON | CapabilitySet::SYS_ADMIN, capabilities(None)?);
        if sets.permitted.intersects(inspecting) {
            sets.effective -= inspecting;
            sets.permitted -= inspecting;
            set_capabilities(None, sets)?;
        }
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::{Path, Readable};

    pub fn is_available() -> bool {
        false
    }

    pub fn confine(_: &[&Path], _: &Readable, _: &[u16]) -> std::io::Result<()> {
        Ok(())
    }

    pub fn write_only(_: &Path) -> std::io::Result<()> {
        Ok(())
    }

    pub fn hide_memory() -> std::io::Result<()> {
        Ok(())
    }
}
