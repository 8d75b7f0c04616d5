//! `hermit doctor`: tries everything that is configured, and names the fix for what does not work.
//! It changes nothing in any repository.

mod app;
mod chart;
mod connection;
mod forge;
mod git;
mod master;
mod model;
mod reviewer;
mod webhook;

use std::process::ExitCode;

use chart::{Chart, Format, Line, Verdict};
use hermit_core::text::count;
use hermit_http::Network;
use hermit_jobs::Variable;
use secrecy::ExposeSecret;

use crate::{
    Failure,
    hook::AdminToken,
    serve,
    settings::{GitAccess, Reader, Source, catalog::*, parse},
};

const FAILED: u8 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// A repository to clone and whose webhook to check, as OWNER/NAME
    #[arg(value_parser = parse::repository)]
    repository: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Have the forge send a test delivery, and see whether it arrives
    #[arg(long, requires = "repository")]
    send_test: bool,
    #[command(flatten)]
    token: AdminToken,
    /// For the doctor's own use: look from where a reviewer stands
    #[arg(long, hide = true, value_enum)]
    as_reviewer: Option<reviewer::Place>,
}

/// What most checks need. A wrong setting is named once, and then counts as unset.
struct Patient<'a> {
    source: &'a Source,
    network: Network,
    access: Option<GitAccess>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode, Failure> {
    match arguments.as_reviewer {
        Some(place) => reviewer::look(place, arguments.repository.as_deref()),
        None => crate::on_one_thread(examine(arguments)),
    }
}

async fn examine(arguments: Arguments) -> Result<ExitCode, Failure> {
    let source = Source::for_a_command().await;
    let mut chart = Chart::new(arguments.format);
    let mut reader = Reader::new(&source);
    let admin_token = arguments.token.read(&mut reader);
    // With none of these it is a set-up for `hermit review`.
    let serves = arguments.repository.is_some()
        || [GIT_PROVIDER, WEBHOOK_SECRET].iter().any(|it| source.get(it.name).is_some());
    settings(reader, &source, serves, &mut chart);

    let mut patient = Patient::new(&source);
    let has_git = chart.passes(git::version().await);
    let mut repository = forge::check(&patient, arguments.repository.as_deref(), &mut chart).await;
    if patient.reader().is_app() {
        let token = app::check(&patient, repository.as_deref(), &mut chart).await;
        token.iter().for_each(|token| hermit_core::secrets::remember(token.expose_secret()));
        patient.access = patient.access.map(|access| GitAccess { token, ..access });
    }
    if let Some(name) = &repository
        && !(has_git && git::check_access(&patient, name, &mut chart).await)
    {
        repository = None;
    }
    model::check(&patient, &mut chart).await;
    if serves {
        let master = master::check(&patient, &mut chart).await;
        if let Some(repository) = &arguments.repository {
            let inquiry =
                webhook::Inquiry { repository, admin_token, send_test: arguments.send_test };
            inquiry.check(&patient, master.as_ref(), &mut chart).await;
        }
        reviewer::check(&patient, repository.as_deref(), &mut chart).await?;
    } else if let Some(line) = reviewer::opencode(&patient).await {
        chart.add(line);
    }
    Ok(if chart.close()? { ExitCode::SUCCESS } else { FAILED.into() })
}

fn settings(mut reader: Reader, source: &Source, serves: bool, chart: &mut Chart) {
    const CHECK: &str = "settings";
    if serves {
        serve::Settings::read(&mut reader, source);
    } else {
        let network = reader.network();
        reader.engine(Some(&network));
    }
    reader.optional(&LOG_LEVEL, parse::log_level);
    reader.optional(&WEBHOOK_URL, parse::url);
    if Source::default().with_dotenv().get(FORGE_ADMIN_TOKEN.name).is_some() {
        let name = FORGE_ADMIN_TOKEN.name;
        reader.complain(format!("{name} must not be in .env: no master starts with it"));
    }
    let (problems, strangers) = (reader.into_problems(), source.strangers());
    if problems.is_empty() && strangers.is_empty() {
        let purpose = if serves { "a master" } else { "`hermit review`, with no master" };
        chart.add(Line::ok(CHECK, format!("complete for {purpose}")));
    }
    for stranger in strangers {
        let detail = format!("{} is no setting, and is ignored", stranger.name);
        chart.add(match stranger.nearest {
            Some(nearest) => Line::fail(CHECK, detail, format!("rename it to {nearest}")),
            None => Line::warn(CHECK, detail, "remove it, or find its name with `hermit settings`"),
        });
    }
    for problem in problems {
        let fix =
            "correct that in the environment or in .env; `hermit settings` describes each setting";
        chart.add(Line::fail(CHECK, problem, fix));
    }
    if let Some(bundle) = Patient::new(source).network.ca_bundle {
        let certificates = count(bundle.size(), "certificate");
        chart.add(Line::ok("ca", format!("{certificates} in {}", bundle.path().display())));
    }
}

impl<'a> Patient<'a> {
    fn new(source: &'a Source) -> Self {
        let mut reader = Reader::new(source);
        Self { source, network: reader.network(), access: reader.git_access() }
    }

    /// What a reviewer gets with its job, and not from the settings: an App's read token.
    fn minted(&self) -> Option<Variable> {
        let token = self.access.as_ref()?.token.as_ref().filter(|_| self.reader().is_app())?;
        Some(GIT_READ_TOKEN.with(token.expose_secret()))
    }

    /// Its complaints have been made already.
    fn reader(&self) -> Reader<'a> {
        let mut reader = Reader::new(self.source);
        reader.is_for_pods = reader.runs_pods();
        reader
    }
}
