//! All that is around HERMIT: GitHub, the model, and a balancer before the masters.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use hermit_testkit::forge::{AppKeyPair, Fake, Forge, WEBHOOK_SECRET};
use hermit_testkit::master::Process;
use hermit_testkit::model::{Finding, Gate, Model, Reply, Request, Task};
use hermit_testkit::net::{self, Background};

/// As long as a forge waits for an answer.
const ANSWER_PATIENCE: Duration = Duration::from_secs(10);
const FAULTY: &str = " = total / 0";

pub struct World {
    /// HERMIT is an App there, so its tokens can expire.
    pub forge: Fake,
    pub app_key: AppKeyPair,
    /// Takes deliveries and reports.
    pub balancer_url: String,
    polls: bool,
    model: Model,
    shared: Arc<Shared>,
    _balancer: Background,
}

/// Keeps a request waiting, so that its sender is at a known step.
#[derive(Clone, Default)]
pub struct Snare {
    pub sprung: Gate,
    pub release: Gate,
}

type Spoiler = Box<dyn FnOnce(Reply) -> Reply + Send>;

#[derive(Default)]
struct Shared {
    masters_url: Mutex<String>,
    /// With how the path begins.
    snare: Mutex<Option<(&'static str, Snare)>>,
    spoilers: Mutex<VecDeque<(Task, Spoiler)>>,
}

impl World {
    /// Masters that poll do more at once, but may find again what they have lost.
    pub async fn start(polls: bool) -> Self {
        let (forge, shared) = (Fake::github(None).await, Arc::new(Shared::default()));
        let [reviews, checks] = [(); 2].map(|()| Arc::clone(&shared));
        let model = Model::start(move |request| reviews.spoil(Task::Review, review(request))).await;
        let (listener, address) = net::listen().await;
        let routes = axum::Router::new().fallback(pass_on).with_state(Arc::clone(&shared));
        Self {
            app_key: forge.register_app(),
            forge,
            balancer_url: format!("http://{address}"),
            model: model.checking(move |_| checks.spoil(Task::Check, Reply::stands())),
            polls,
            shared,
            _balancer: net::serve(listener, routes),
        }
    }

    /// All that a master needs, but for the App's key.
    pub fn settings(&self) -> [(&'static str, String); 12] {
        [
            ("HERMIT_GIT_PROVIDER", "github".into()),
            ("HERMIT_GIT_HOST_URL", self.forge.site().url()),
            ("HERMIT_GITHUB_APP_ID", Fake::APP_ID.to_string()),
            ("HERMIT_WEBHOOK_SECRET", WEBHOOK_SECRET.into()),
            ("HERMIT_VLLM_ENDPOINT", self.model.url()),
            ("HERMIT_MODEL", Model::NAME.into()),
            ("HERMIT_MASTER_URL", self.balancer_url.clone()),
            ("HERMIT_COMMIT_STATUS", "true".into()),
            ("HERMIT_POLL_SECONDS", if self.polls { "600" } else { "0" }.into()),
            ("HERMIT_PUSH_QUIET_SECONDS", "1".into()),
            ("HERMIT_MODEL_TIMEOUT_SECONDS", "5".into()),
            ("HERMIT_MODEL_OUTAGE_SECONDS", "240".into()),
        ]
    }

    pub fn direct_to(&self, masters_url: &str) {
        *lock(&self.shared.masters_url) = masters_url.to_owned();
    }

    /// The processes that run `hermit COMMAND` for this world's forge, and so no other's.
    pub fn processes(&self, command: &str) -> Vec<Process> {
        let forge = format!("HERMIT_GIT_HOST_URL={}", self.forge.site().url());
        let is_one = |it: &Process| it.lists("cmdline", command) && it.lists("environ", &forge);
        Process::all().filter(is_one).collect()
    }

    /// For the next request to a master whose path begins so.
    pub fn snare_request(&self, path: &'static str, snare: Snare) {
        *lock(&self.shared.snare) = Some((path, snare));
    }

    /// Changes one of the model's next replies.
    pub fn spoil_reply(&self, task: Task, spoil: impl FnOnce(Reply) -> Reply + Send + 'static) {
        lock(&self.shared.spoilers).push_back((task, Box::new(spoil)));
    }

    pub fn mishaps_waiting(&self) -> usize {
        self.forge.faults_waiting() + lock(&self.shared.spoilers).len()
    }
}

impl Shared {
    fn spoil(&self, task: Task, reply: Reply) -> Reply {
        let mut spoilers = lock(&self.spoilers);
        let next = spoilers.iter().position(|(its, _)| *its == task);
        match next.and_then(|index| spoilers.remove(index)) {
            Some((_, spoil)) => spoil(reply),
            None => reply,
        }
    }
}

/// A file's text, in which the model finds one defect.
pub fn faulty_code(name: &str) -> String {
    format!("{name}{FAULTY}\n")
}

pub fn finding(name: &str) -> Finding {
    let title = format!("{name} divides by zero");
    Finding::new(&format!("{name}.py"), faulty_code(name).trim(), &title)
}

fn review(request: &Request) -> Reply {
    let added = request.files().into_iter().flat_map(|file| file.added);
    Reply::findings(added.filter_map(|line| line.strip_suffix(FAULTY).map(finding)))
}

async fn pass_on(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, Bytes) {
    let passing = async move {
        let snare = lock(&shared.snare).take_if(|(path, _)| uri.path().starts_with(*path));
        if let Some((_, snare)) = snare {
            snare.sprung.release();
            snare.release.released().await;
        }
        let request = net::client(None).post(format!("{}{uri}", lock(&shared.masters_url)));
        let answer = request.headers(headers).body(body).timeout(ANSWER_PATIENCE).send().await?;
        Ok::<_, reqwest::Error>((answer.status(), answer.bytes().await?))
    };
    // On a task of its own, so that a request arrives although its sender has been killed.
    tokio::spawn(passing).await.unwrap().unwrap_or((StatusCode::BAD_GATEWAY, Bytes::new()))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}
