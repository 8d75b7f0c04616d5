//! A GitHub with an App, an issue and a pull request, and the connector with a profile for it.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;

use hermit_testkit::forge::{AppKeyPair, Fake, Forge, Person, Proposal, Recorded, Source};
use hermit_testkit::net::Authority;
use hermit_testkit::repo::Repo;
use hermit_testkit::secrets::assert_no_secret;
use hermit_testkit::wait::DEADLINE;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_hermit-github");
pub const REPO: &str = "acme/shop";
pub const PULL: u64 = 7;
pub const ISSUE: u64 = 100;
pub const BOT: &str = "code-critic[bot]";

pub struct Rig {
    pub forge: Fake,
    pub repo: Repo,
    pub head: String,
    pub key: AppKeyPair,
    pub home: TempDir,
    pub settings: Value,
    pub variables: Value,
    /// Laid over each message.
    pub overrides: Value,
    pub child: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Rig {
    /// Writes are on, and the App's key is in a file.
    pub async fn start() -> Self {
        let authority = Authority::generate();
        let forge = Fake::github(Some(&authority)).await;
        forge.expect_verdicts();
        let repo = Repo::init();
        repo.write("cart.py", "total = 0\nitems = []\n").write("old.txt", "kept\n").commit("Start");
        forge.push(&repo, Source::Origin, "main").await;
        repo.branch("feature").write("cart.py", "total = 1\nitems = []\n");
        let head = repo.rename("old.txt", "new.txt").commit("Change");
        forge.propose(&repo, &Proposal::from_branch("feature")).await;
        forge.open_issue(
            json!({"title": "The total is wrong", "body": "By one.", "labels": ["bug"]}),
        );

        let (key, home) = (forge.register_app(), TempDir::new().unwrap());
        fs::write(home.path().join("app.pem"), key.pkcs1()).unwrap();
        let settings = json!({
            "api_url": format!("{}/api/v3", forge.site().url()),
            "ca_bundle": authority.bundle(),
            "allow_write_actions": true,
        });
        let variables = json!({
            "GITHUB_APP_ID": Fake::APP_ID.to_string(),
            "GITHUB_APP_INSTALLATION_ID": Fake::INSTALLATION.to_string(),
            "GITHUB_APP_PRIVATE_KEY_PATH": "app.pem",
        });
        let mut command = Command::new(PROGRAM);
        command.arg("hermes").env_clear().stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(fs::File::create(home.path().join("stderr")).unwrap());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap()).lines();
        Self {
            forge,
            repo,
            head,
            key,
            home,
            settings,
            variables,
            overrides: json!({}),
            child,
            replies,
        }
    }

    pub fn token_of(&self, person: Person) -> String {
        self.forge.site().token(person).to_owned()
    }

    /// Every answer of every test is searched for secrets here.
    pub async fn step(&mut self, step: &str, action: &str, arguments: &Value) -> Value {
        let mut message = json!({
            "id": 1,
            "step": step,
            "tool": format!("github_{action}"),
            "arguments": arguments,
            "session": "morning",
            "call_id": "first",
            "home": self.home.path(),
            "profile": {
                "unattended": false,
                "routed": false,
                "entry": {"settings": self.settings},
                "variables": self.variables,
            },
        });
        for (name, value) in self.overrides.as_object().unwrap() {
            let is_outer = message.get(name).is_some();
            (if is_outer { &mut message } else { &mut message["profile"] })[name] = value.clone();
        }
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        let reply = tokio::time::timeout(DEADLINE, self.replies.next_line()).await;
        let reply = reply.unwrap().unwrap().expect("a reply");
        self.assert_no_secret(&reply);
        self.assert_no_secret(&fs::read_to_string(self.home.path().join("stderr")).unwrap());
        let reply: Value = serde_json::from_str(&reply).unwrap();
        reply.get("answer").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    /// With no question asked.
    pub async fn call(&mut self, action: &str, arguments: Value) -> Value {
        let result = self.step("call", action, &arguments).await;
        assert!(result["attribution"]["auth_method"].is_string(), "{result}");
        result
    }

    /// With an operator who agrees.
    pub async fn approved(&mut self, action: &str, arguments: Value) -> Value {
        self.step("propose", action, &arguments).await;
        let result = self.call(action, arguments.clone()).await;
        self.step("revoke", action, &arguments).await;
        result
    }

    /// A good call of each write tool.
    pub fn each_write(&self) -> [(&'static str, Value); 4] {
        let review =
            json!({"repo": REPO, "number": PULL, "event": "APPROVE", "commit_id": self.head});
        [
            (
                "create_issue",
                json!({"repo": REPO, "title": "Slow checkout", "body": "It takes 9 s."}),
            ),
            ("comment_issue", comment("Seen here too.")),
            ("review_pr", review),
            ("merge_pr", json!({"repo": REPO, "number": PULL, "expected_head_sha": self.head})),
        ]
    }

    /// Pushes to the pull request.
    pub async fn push(&mut self, path: &str, content: &str) {
        self.head = self.repo.write(path, content).commit("More");
        self.forge.push(&self.repo, Source::Origin, "feature").await;
    }

    pub fn writes(&self) -> Vec<Recorded> {
        self.forge.requests().into_iter().filter(is_change).collect()
    }

    pub fn audit(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.home.path().join("logs/github_app-audit.jsonl")).unwrap();
        self.assert_no_secret(&log);
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// For a snapshot.
    pub fn steady(&self, text: impl std::fmt::Display) -> String {
        let address = self.forge.site().front.address().to_string();
        let home = self.home.path().to_str().unwrap();
        format!("{text:#}").replace(&address, "[host]").replace(home, "[home]")
    }

    fn assert_no_secret(&self, text: &str) {
        let key = self.key.pkcs1() + &self.key.pkcs8();
        let lines = key.lines().filter(|line| line.len() == 64).map(str::to_owned);
        let tokens = self.forge.requests().into_iter().filter_map(|request| request.token());
        assert_no_secret(text, &Vec::from_iter(lines.chain(tokens).collect::<BTreeSet<_>>()));
    }
}

pub fn is_change(request: &Recorded) -> bool {
    request.is_write() && !request.path().ends_with("/access_tokens")
}

pub fn comment(body: &str) -> Value {
    json!({"repo": REPO, "number": ISSUE, "body": body})
}

pub fn issue() -> Value {
    json!({"repo": REPO, "number": ISSUE})
}

pub fn with(mut arguments: Value, name: &str, value: impl Into<Value>) -> Value {
    arguments[name] = value.into();
    arguments
}

/// The error's code, or `done`.
pub fn code(result: &Value) -> &str {
    assert_eq!(result["success"], result["error"].is_null(), "{result}");
    result["error"]["code"].as_str().unwrap_or("done")
}

/// The error as one line of a snapshot.
pub fn line(result: &Value) -> String {
    format!("{}: {}\n", code(result), result["error"]["message"].as_str().unwrap_or_default())
}
