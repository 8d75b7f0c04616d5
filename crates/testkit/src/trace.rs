//! The real strace's record of the binary and of all that it starts.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use crate::hermit::Hermit;
use crate::tools::tool;

const CALLS: &str = "execve,listen,connect,sendto,sendmsg,sendmmsg";

pub struct Trace(TempDir);

impl Trace {
    pub fn begin() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }

    /// Records every run of `hermit` from now on. It keeps its process id, and its place as the
    /// test's child.
    pub fn of(&self, mut hermit: Hermit) -> Hermit {
        let script = self.0.path().join("hermit");
        let binary = std::mem::replace(&mut hermit.binary, script.clone());
        let command = format!(
            "#!/bin/sh\nexec {:?} --daemonize --follow-forks --seccomp-bpf --decode-fds=socket \
             --trace={CALLS} --string-limit=4096 --output={:?}/$$.log {binary:?} \"$@\"\n",
            tool("HERMIT_TEST_STRACE"),
            self.0.path(),
        );
        fs::write(&script, command).expect("a writable folder");
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).expect("a script");
        hermit
    }

    /// Each program that was started, with its arguments.
    pub fn commands(&self) -> Vec<String> {
        self.calls(" execve(")
    }

    /// The addresses on which it listened.
    pub fn listeners(&self) -> BTreeSet<String> {
        self.calls(" listen(").iter().map(|call| between(call, "<TCP:[", "]").to_owned()).collect()
    }

    /// Where it tried to connect or send to, even if the sandbox or the network refused. A name
    /// look-up shows as port 53, or as the socket of a caching daemon.
    pub fn destinations(&self) -> BTreeSet<String> {
        let calls = self.calls("{sa_family=");
        let addresses = calls.iter().flat_map(|call| call.split("{sa_family=").skip(1));
        // Netlink only asks the kernel for this machine's own addresses.
        addresses.filter(|it| !it.starts_with("AF_NETLINK")).map(destination).collect()
    }

    fn calls(&self, sign: &str) -> Vec<String> {
        let files = fs::read_dir(&self.0).expect("its folder").flatten().map(|file| file.path());
        let logs = files.filter(|file| file.extension().is_some_and(|it| it == "log"));
        let log =
            Vec::from_iter(logs.map(|file| fs::read_to_string(file).expect("a log"))).join("\n");
        log.lines().filter(|line| line.contains(sign)).map(str::to_owned).collect()
    }
}

/// `host:port` for a socket address of IPv4 in strace's spelling, and any other as it is.
fn destination(address: &str) -> String {
    let address = between(address, "", "}");
    match address.starts_with("AF_INET,") {
        true => format!("{}:{}", between(address, "(\"", "\""), between(address, "htons(", ")")),
        false => address.to_owned(),
    }
}

#[track_caller]
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let found = text.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    found.unwrap_or_else(|| panic!("no {start}…{end} in {text}")).0
}
