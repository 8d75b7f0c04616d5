//! `hermit jobs`: what the admin page shows and does, from a terminal.

use std::process::ExitCode;

use hermit_core::text::{columns, printable, shorten};
use hermit_http::{Api, Fault, Manners, Network};
use hermit_jobs::{Overview, Phase, now};
use hermit_server::admin::{Found, words};
use reqwest::Method;
use secrecy::ExposeSecret;
use serde::{Serialize, de::DeserializeOwned};
use url::Url;

use crate::{
    Failure, output,
    settings::{Reader, Source, catalog::*},
};

const REASON_CHARS: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true, value_enum, default_value = "text")]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the latest jobs, or find a pull request's jobs and deliveries
    List {
        /// A pull request's URL, REPO#NUMBER, or words of a name, a title or a reason
        search: Vec<String>,
        /// queued, running, publishing, done, partial, failed, skipped or cancelled
        #[arg(long)]
        state: Option<Phase>,
        /// The most jobs to list
        #[arg(long, default_value = "30")]
        limit: usize,
    },
    /// Show a job's timeline, coverage, tokens and failure
    Show { id: String },
    /// Begin a job again, or end the pause of one that is in trouble
    Retry { id: String },
    /// Stop a job and its reviewer
    Cancel { id: String },
    /// Print the admin token, to sign in to the page with
    Token,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode, Failure> {
    let source = Source::for_a_command().await;
    let mut reader = Reader::new(&source);
    let settings = (reader.admin(), reader.network());
    let (admin, network) = reader.finish(Some(settings))?;
    // The token must not pass through the forge's proxy.
    let network = Network { ca_bundle: network.ca_bundle, ..Network::default() };
    let token = admin.token().map_err(Failure::usage)?;
    let api = Api::new(&network, admin.url(), Some(token.clone()), Manners::default());
    let client = Client { api: api.map_err(Failure::usage)?, format: arguments.format };
    let order = async |id: &str, order| {
        let url = client.api.url(["api", "jobs", id, order]);
        client.ask(Method::POST, url, headline).await
    };
    let text = match arguments.command {
        Command::List { search, state, limit } => {
            let mut url = client.api.url(["api", "jobs"]);
            url.query_pairs_mut()
                .append_pair("q", &search.join(" "))
                .append_pair("state", state.map_or("", Phase::name))
                .append_pair("limit", &limit.to_string());
            client.ask(Method::GET, url, listing).await?
        }
        Command::Show { id } => {
            client.ask(Method::GET, client.api.url(["api", "jobs", &id]), account).await?
        }
        Command::Retry { id } => order(&id, "retry").await?,
        Command::Cancel { id } => order(&id, "cancel").await?,
        Command::Token => format!("{}\n", token.expose_secret()),
    };
    output::print(&printable(&text)).map(|()| ExitCode::SUCCESS)
}

struct Client {
    api: Api,
    format: Format,
}

impl Client {
    async fn ask<T: DeserializeOwned + Serialize>(
        &self,
        method: Method,
        url: Url,
        as_text: fn(&T) -> String,
    ) -> Result<String, Failure> {
        let place = url.origin().ascii_serialization();
        let answer = self.api.send(method, url, None).await.map_err(|error| match error.fault {
            Fault::Refused { status, .. } if status == 401 => Failure::usage(format!(
                "the master at {place} has another token; check {} and {}",
                ADMIN_TOKEN.name, STATE_DIR.name
            )),
            Fault::Refused { status, message }
                if status.is_client_error() && !message.is_empty() =>
            {
                Failure::usage(message)
            }
            fault => Failure::broken(format!(
                "{place}: {fault}. Is the master running? {} names its admin port.",
                ADMIN_URL.name
            )),
        })?;
        Ok(match self.format {
            Format::Text => as_text(&answer),
            Format::Json => format!("{:#}\n", serde_json::json!(answer)),
        })
    }
}

fn listing(found: &Found) -> String {
    let jobs = found.jobs.iter().map(|job| {
        [
            words::short_id(&job.id).into(),
            job.phase.name().into(),
            job.pull.to_string(),
            words::ago(job.received_at, now()),
            shorten(&job.reason, REASON_CHARS),
        ]
    });
    let deliveries = found.deliveries.iter().map(|it| {
        let job = it.job.as_ref().map_or("", words::short_id);
        [
            it.fate.name().into(),
            it.subject(),
            it.event.clone(),
            words::ago(it.at, now()),
            it.times.to_string(),
            format!("{} {job}", it.reason),
        ]
    });
    let (shown, total) = (found.jobs.len(), found.total);
    let remark = match &found.advice {
        Some(advice) => format!("{advice}\n"),
        None if total == 0 => "No job fits.\n".into(),
        None if shown < total => format!("{shown} of {total} jobs. --limit gives more.\n"),
        None => String::new(),
    };
    paragraphs([
        table(Some(["JOB", "STATE", "PULL REQUEST", "DELIVERED", "WHAT HAPPENED"]), jobs),
        remark,
        table(Some(["DELIVERY", "ABOUT", "EVENT", "LAST CAME", "TIMES", "WHY"]), deliveries),
    ])
}

fn headline(job: &Overview) -> String {
    format!("{} {}: {}\n", job.pull, job.phase.name(), job.reason)
}

fn account(job: &Overview) -> String {
    let history = &job.history;
    let about = [
        ("Job", Some(job.id.to_string())),
        ("Title", history.title.clone()),
        ("Commit", history.head.as_ref().map(ToString::to_string)),
    ];
    let about = about.into_iter().filter_map(|(name, value)| Some([name.into(), value?]));
    let events = history.events.iter();
    let events = events.map(|it| [words::moment(it.at), it.step.name().into(), it.detail.clone()]);
    let reports = history.tallies.iter().map(|tally| {
        let facts = words::facts(tally).into_iter().map(|(name, value)| [name.into(), value]);
        let gaps = tally.gaps.iter().map(|gap| {
            let name = if gap.failed { "Failed" } else { "Skipped" };
            [name.into(), format!("{}: {}", gap.path, gap.reason)]
        });
        let more = Some(tally.unlisted_gaps()).filter(|number| *number > 0);
        let more = more.map(|number| [String::new(), format!("and {number} more")]);
        let heading = ["Report of".into(), words::moment(tally.at)];
        table(None, [heading].into_iter().chain(facts).chain(gaps).chain(more))
    });
    let timeline = table(Some(["TIME (UTC)", "STEP", ""]), events);
    paragraphs([headline(job), table(None, about), timeline].into_iter().chain(reports))
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Nothing if there are no rows.
fn table<const N: usize>(
    heads: Option<[&str; N]>,
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let mut rows = rows.peekable();
    let heads = heads.filter(|_| rows.peek().is_some()).map(|it| it.map(String::from));
    columns(&Vec::from_iter(heads.into_iter().chain(rows)))
}
