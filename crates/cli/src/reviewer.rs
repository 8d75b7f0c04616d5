//! `hermit reviewer`: does one job and reports to the master. It has the read token and the model's
//! key, never the write token, and it never reads `.env`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use backon::{ExponentialBuilder, Retryable};
use hermit_core::{Change, Review, Target};
use hermit_engine::{ModelChoiceError, Options, Progress, Turnstile, await_git};
use hermit_http::{Api, Manners, join};
use hermit_jobs::{Assignment, LocalRunner, Report};
use hermit_repo::{Repository, TRUST_VARIABLES};
use hermit_sandbox::Readable;
use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::{
    Failure,
    logging::{self, Audience},
    settings::{Reader, ReviewerSettings, Source, catalog::*, parse},
    shutdown,
};

/// The model is stopped this long before the deadline, or a fifth of the limit if that is less, so
/// that a partial review still reaches the master.
const TIME_TO_REPORT: Duration = Duration::from_secs(30);
const DNS_PORT: u16 = 53;

#[derive(clap::Args)]
pub struct Arguments {
    /// Stay inside the workspace, and end when standard input closes
    #[arg(long)]
    confined: bool,
    /// The folder in which this repository's objects are kept between reviews
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
}

struct Work {
    settings: ReviewerSettings,
    assignment: Assignment,
    master: Url,
    workspace: PathBuf,
    /// Whether the master decides when each request may go to the model.
    takes_turns: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Failure> {
    let source = Source::environment();
    let mut reader = Reader::new(&source);
    logging::start(&mut reader, Audience::Master);
    let assignment =
        Assignment::from_environment().map_err(|problem| reader.complain(problem)).ok();
    // Never left: a reviewer has one thread, and all that it logs until it ends is about its job.
    let job = assignment.as_ref().map(|it| tracing::field::display(&it.job));
    std::mem::forget(tracing::error_span!("reviewer", job).entered());
    let (settings, master) = (reader.reviewer(), reader.required(&MASTER_URL, parse::url));
    let workspace = reader.value(&WORKSPACE, parse::absolute_path);
    let takes_turns = reader.max_model_requests().is_some();
    let work = || {
        Some(Work {
            settings: settings?,
            assignment: assignment?,
            master: master?,
            workspace,
            takes_turns,
        })
    };
    let work = reader.finish(work())?;
    if arguments.confined {
        let folders = [&work.workspace].into_iter().chain(&arguments.cache).map(PathBuf::as_path);
        confine(&work.settings, &Vec::from_iter(folders), Some(&work.master))?;
    }
    crate::on_one_thread(async {
        // As a pod's first process it would otherwise ignore the signal.
        let stop = shutdown::requested()?;
        tokio::select! {
            result = work.run(arguments) => result,
            signal = stop => Ok((128 + signal).into()),
        }
    })
}

/// What a confined reviewer may read.
pub fn readable(settings: &ReviewerSettings) -> Result<Readable, &'static str> {
    let system = TRUST_VARIABLES.into_iter().filter_map(std::env::var_os);
    let system = system.flat_map(|paths| std::env::split_paths(&paths).collect::<Vec<_>>());
    let bundle = settings.network.ca_bundle.iter().map(|it| it.path().to_owned());
    let opencode = settings.engine.opencode.iter().flat_map(|it| it.program.needs());
    Readable::find(system.chain(bundle).chain(opencode))
}

/// Reviews a pull request's change. A fetch that failed gives a failed review.
pub async fn review_fetched(
    fetched: Result<(Repository, Change), String>,
    target: &Target,
    options: &Options,
    deadline: Instant,
    progress: Progress<'_>,
) -> Result<Review, ModelChoiceError> {
    match fetched {
        Ok((repository, change)) => {
            hermit_engine::review(&repository, &change, options, deadline, progress).await
        }
        Err(reason) => Ok(target.failed(reason)),
    }
}

impl Work {
    async fn run(mut self, arguments: &Arguments) -> Result<ExitCode, Failure> {
        let turnstile = self.takes_turns.then(|| self.turnstile()).transpose()?;
        if let Some(model) = &mut self.settings.engine.model {
            model.turnstile = turnstile;
        }
        let (settings, target) = (&self.settings, &self.assignment.target);
        let deadline = Instant::now() + settings.time_limit;
        let last_moment = deadline - TIME_TO_REPORT.min(settings.time_limit / 5);
        let remote = settings.access.remote(&target.repo, &settings.network);
        let fetch = Repository::fetch(&remote, target, &self.workspace, arguments.cache.as_deref());
        let fetched = tokio::select! {
            fetched = await_git(last_moment, fetch) => fetched,
            Ok(()) = LocalRunner::end_with_master(), if arguments.confined => return Ok(ExitCode::FAILURE),
        };
        if arguments.confined {
            // Before anything of the change is parsed, so that it cannot alter what later reviews read.
            hermit_sandbox::write_only(&self.workspace).map_err(Failure::broken)?;
            // From here on this thread can be busy for long.
            std::thread::spawn(|| {
                let ended = async { LocalRunner::end_with_master().await.map_err(Failure::broken) };
                crate::on_one_thread(async { ended.await.map(|()| ExitCode::FAILURE) }).ok();
            });
        }
        let progress = |done, total| tracing::debug!("{done} of {total} units done");
        let review = review_fetched(fetched, target, &settings.engine, last_moment, &progress);
        let review = review.await.unwrap_or_else(|error| target.failed(error.to_string()));
        let reported = timeout_at(deadline, self.report(&review)).await;
        reported.map_err(|_| Failure::broken("the master could not be reached in time"))??;
        Ok(ExitCode::SUCCESS)
    }

    fn turnstile(&self) -> Result<Turnstile, Failure> {
        let Assignment { job, report_secret, .. } = &self.assignment;
        let url = join(&self.master, ["internal", "turn", job.as_str()]);
        Turnstile::new(&self.settings.network.without_proxies(), url, report_secret.clone())
            .map_err(Failure::broken)
    }

    async fn report(&self, review: &Review) -> Result<(), Failure> {
        let network = self.settings.network.without_proxies();
        let secret = Some(self.assignment.report_secret.clone());
        let api = Api::new(&network, self.master.clone(), secret, Manners::default())
            .map_err(Failure::broken)?;
        let url = api.url(["internal", "report", self.assignment.job.as_str()]);
        let send = async |review: &Review| {
            let body =
                json!(Report { review: review.clone(), warnings: logging::kept_warnings().into() });
            let delays = ExponentialBuilder::new()
                .with_max_delay(Duration::from_secs(10))
                .without_max_times();
            let once = || api.send::<Value>(Method::POST, url.clone(), Some(&body));
            let warn = |error: &_, _| tracing::warn!("the report did not get through: {error}");
            once.retry(delays).when(hermit_http::Error::is_passing).notify(warn).await
        };
        let mut sent = send(review).await;
        if sent.as_ref().is_err_and(|error| error.status() == Some(413)) {
            let reason =
                "its report is over HERMIT_MAX_BODY_BYTES, or too large for a job's Secret";
            sent = send(&self.assignment.target.failed(reason)).await;
        }
        sent.map(drop)
            .map_err(|error| Failure::broken(format!("the master refused the report: {error}")))
    }
}

/// Keeps this process to its own folders, and to the ports of the forge, the model, the master, the
/// proxies and opencode's gateway.
pub fn confine(
    settings: &ReviewerSettings,
    folders: &[&Path],
    master: Option<&Url>,
) -> Result<(), Failure> {
    let ReviewerSettings { access, engine, network, .. } = settings;
    let servers = [Some(&access.host), master, engine.model.as_ref().map(|it| &it.endpoint)];
    let servers = servers.into_iter().flatten().map(Url::port_or_known_default);
    let proxies = [&network.http_proxy, &network.https_proxy].into_iter().flatten();
    let proxies = proxies.filter_map(|proxy| Url::parse(proxy.expose_secret()).ok());
    let proxy_ports = proxies.map(|url| url.port_or_known_default());
    let gateway = engine.opencode.as_ref().map(|it| it.port.number()).transpose();
    let gateway = gateway.map_err(Failure::broken)?;
    let ports: Vec<_> =
        servers.chain(proxy_ports).chain([gateway, Some(DNS_PORT)]).flatten().collect();
    let readable = readable(settings).map_err(Failure::broken)?;
    hermit_sandbox::confine(folders, &readable, &ports).map_err(Failure::broken)
}
