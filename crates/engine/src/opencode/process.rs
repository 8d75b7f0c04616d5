//! Starts opencode where it finds nothing to load, and with nothing of HERMIT's environment.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use hermit_core::text::{printable, shorten, squeeze};
use hermit_sandbox::Readable;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    process::{Child, Command},
    runtime::Handle,
};

use super::{Gateway, OpencodeOptions};

/// Beside a copy that was taken out of an image: its loader and libraries.
const LIBRARIES: &str = "opencode-libs";
const OUTPUT: &str = "output";
const VERSION_PATIENCE: Duration = Duration::from_secs(60);
const SWITCHES: [&str; 9] = [
    "OPENCODE_PURE",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_AUTOCOMPACT",
];
/// Without a title, opencode spends a request on making one.
const FLAGS: [[&str; 2]; 4] = [
    ["--format", "json"],
    ["--agent", "reviewer"],
    ["--model", "hermit/model"],
    ["--title", "review"],
];

#[derive(Clone, Debug)]
pub struct Program {
    path: PathBuf,
    libraries: Option<PathBuf>,
}

impl Program {
    /// `name` is a path, or is on `PATH`.
    pub fn find(name: &str) -> Option<Self> {
        let path = which::which(name).ok()?.canonicalize().ok()?;
        let libraries =
            Some(path.with_file_name(LIBRARIES)).filter(|it| it.join("loader").exists());
        Some(Self { path, libraries })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it, and a confined reviewer, must be able to read. opencode's runtime needs `/proc/self`, which
    /// cannot be named before the process exists.
    pub fn needs(&self) -> impl Iterator<Item = PathBuf> {
        [self.path.clone(), "/proc".into()].into_iter().chain(self.libraries.clone())
    }

    /// With `home`, `tmp` and `work` in `folder`.
    fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.path);
        if let Some(libraries) = &self.libraries {
            command = Command::new(libraries.join("loader"));
            command.arg("--library-path").arg(libraries).arg(&self.path);
        }
        let at = |path| folder.join(path);
        command
            .current_dir(at("work"))
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs([("HOME", at("home")), ("TMPDIR", at("tmp")), ("PWD", at("work"))])
            .envs(SWITCHES.map(|name| (name, "1")));
        command
    }

    /// It can use no files but the system's and those in `folder`, and connect to `port` alone.
    fn spawn(&self, command: &mut Command, folder: &Path, port: u16) -> io::Result<Child> {
        let readable = Readable::find(self.needs()).map_err(io::Error::other)?;
        let runtime = Handle::current();
        hermit_sandbox::apart(folder, &readable, port, || {
            let _context = runtime.enter();
            command.spawn()
        })
    }
}

/// Dropping it ends opencode and removes its folder.
pub struct Process {
    child: Child,
    folder: TempDir,
}

impl Process {
    pub fn start(
        options: &OpencodeOptions,
        scratch: &Path,
        gateway: &Gateway,
        request: &str,
    ) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("opencode-").tempdir_in(scratch)?;
        let at = |path| folder.path().join(path);
        // opencode runs the plugins of each parent folder, up to the first that holds a repository.
        for made in
            ["work/.git/objects", "work/.git/refs", "tmp", "home/.config/opencode/node_modules"]
        {
            fs::create_dir_all(at(made))?;
        }
        fs::write(at("work/.git/HEAD"), "ref: refs/heads/main\n")?;
        // Without this it tries to install that package at every start.
        let installed = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
        fs::write(at("home/.config/opencode/package-lock.json"), installed.to_string())?;
        fs::write(at("request"), request)?;
        let output = File::create(at(OUTPUT))?;

        let mut command = options.program.command(folder.path());
        command
            .args(without_own_flags(&options.arguments))
            .args(FLAGS.as_flattened())
            .env("OPENCODE_CONFIG_CONTENT", configuration(gateway).to_string())
            // Whatever else a later version may ask for ends at the gateway, with no name looked up.
            .envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, gateway.origin())))
            .env("NO_PROXY", "127.0.0.1")
            .stdin(File::open(at("request"))?)
            .stdout(output.try_clone()?)
            .stderr(output);
        let child = options.program.spawn(&mut command, folder.path(), gateway.port)?;
        Ok(Self { child, folder })
    }

    /// How it ended, in words that may be published. What it said is logged.
    pub async fn ended(&mut self) -> String {
        let status = self.child.wait().await;
        let mut said = Vec::new();
        let output = File::open(self.folder.path().join(OUTPUT));
        let _ = output.and_then(|file| file.take(1 << 20).read_to_end(&mut said));
        let said = String::from_utf8_lossy(&said);
        let is_progress = |line: &&str| {
            serde_json::from_str::<Value>(line).is_ok_and(|event| event["type"] != "error")
        };
        let complaints: Vec<_> = said.lines().filter(|line| !is_progress(line)).collect();
        if !complaints.is_empty() {
            let complaints = squeeze(&complaints.join(" "));
            tracing::warn!("opencode said: {}", printable(&shorten(&complaints, 1000)));
        }
        status.map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    /// Waits for its end, so that nothing writes in its folder while that is removed.
    pub async fn stop(mut self) {
        self.kill();
        let _ = self.child.wait().await;
    }

    fn kill(&self) {
        // It stays in this process's group, so that it ends with a reviewer that is killed.
        let family = self.child.id().map(with_descendants).unwrap_or_default();
        for member in family.into_iter().filter_map(|id| Pid::from_raw(id.try_into().ok()?)) {
            // Fails if it has just ended.
            let _ = kill_process(member, Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl OpencodeOptions {
    /// As the program tells it, which shows that it runs here.
    pub async fn version(&self, scratch: &Path) -> io::Result<String> {
        let folder = tempfile::Builder::new().prefix("opencode-").tempdir_in(scratch)?;
        ["work", "tmp", "home"].iter().try_for_each(|it| fs::create_dir(folder.path().join(it)))?;
        let mut command = self.program.command(folder.path());
        command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child =
            self.program.spawn(command.kill_on_drop(true), folder.path(), self.port.number()?)?;
        let output = tokio::time::timeout(VERSION_PATIENCE, child.wait_with_output()).await??;
        let said = |bytes| shorten(&squeeze(&String::from_utf8_lossy(bytes)), 200);
        match output.status.success() {
            true => Ok(said(&output.stdout)),
            false => Err(io::Error::other(format!("{} ({})", said(&output.stderr), output.status))),
        }
    }
}

/// The program may be a script that starts the real one.
fn with_descendants(id: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
    let children: String = lists.collect();
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    [id].into_iter().chain(children.flat_map(with_descendants)).collect()
}

/// opencode takes a flag that is given twice for a list.
fn without_own_flags(arguments: &[String]) -> Vec<&str> {
    let is_own = |flag: &str| flag == "-m" || FLAGS.iter().any(|[own, _]| *own == flag);
    let (mut words, mut kept) = (arguments.iter(), Vec::new());
    while let Some(word) = words.next() {
        if is_own(word) {
            words.next();
        } else if !word.split_once('=').is_some_and(|(flag, _)| is_own(flag)) {
            kept.push(word.as_str());
        }
    }
    kept
}

/// opencode expands `{env:…}` and `{file:…}` in this, so it holds no text but HERMIT's own. The
/// gateway puts in the real instructions, model and limits.
fn configuration(gateway: &Gateway) -> Value {
    let url = gateway.url();
    json!({
        "enabled_providers": ["hermit"],
        "provider": {"hermit": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "timeout": false},
            "models": {"model": {"limit": {"context": 100_000_000, "output": 8192}}},
        }},
        "agent": {"reviewer": {"mode": "primary", "prompt": "You review code."}},
        "mcp": {"repo": {"type": "remote", "url": format!("{url}/mcp"), "oauth": false, "timeout": 600_000}},
        // The last rule that matches wins.
        "permission": {"*": "deny", "repo_*": "allow", "doom_loop": "allow"},
        "tool_output": {"max_bytes": 100_000_000, "max_lines": 100_000_000},
        "autoupdate": false,
        "share": "disabled",
        "snapshot": false,
        "lsp": false,
        "formatter": false,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_that_hermit_sets_are_taken_out_of_the_operators() {
        let given = ["run", "--format", "default", "--print-logs", "--agent=build", "-m", "a/b"];
        assert_eq!(super::without_own_flags(&given.map(String::from)), ["run", "--print-logs"]);
    }
}
