//! `hermit hook install`: makes or corrects a webhook.

use std::process::ExitCode;

use hermit_core::{Provider, text::printable};
use hermit_forge::setup::{Holder, Installed, Setup, webhook_url};
use secrecy::SecretString;
use url::Url;

use crate::{
    Failure, output,
    settings::{Reader, Source, catalog::*, parse},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the webhook of a repository, a group or the whole forge, or correct the one that is there
    Install(Install),
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("holder").required(true))]
pub struct Install {
    /// The repository, as OWNER/NAME
    #[arg(group = "holder", value_parser = parse::repository)]
    repository: Option<String>,
    /// All repositories of this group or organisation
    #[arg(long, visible_alias = "org", group = "holder", value_name = "NAME", value_parser = parse::group)]
    group: Option<String>,
    /// All repositories of a GitLab or Gitea
    #[arg(long, group = "holder")]
    system: bool,
    /// The master's address, as the forge reaches it [default: HERMIT_WEBHOOK_URL]
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    token: AdminToken,
}

#[derive(clap::Args)]
pub struct AdminToken {
    /// Read the administrator's token from standard input, not from HERMIT_FORGE_ADMIN_TOKEN
    #[arg(long)]
    token_stdin: bool,
}

impl AdminToken {
    pub fn read(&self, reader: &mut Reader) -> Option<SecretString> {
        if !self.token_stdin {
            return reader.optional(&FORGE_ADMIN_TOKEN, parse::token);
        }
        let line = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        let line = line.trim_start_matches('\u{FEFF}').trim();
        let token = parse::token(line).ok().filter(|_| !line.is_empty());
        if token.is_none() {
            reader.complain("standard input must begin with the token, on a line of its own");
        }
        token
    }
}

pub async fn run(Command::Install(arguments): Command) -> Result<ExitCode, Failure> {
    let source = Source::for_a_command().await;
    let mut reader = Reader::new(&source);
    let provider = reader.required(&GIT_PROVIDER, str::parse::<Provider>);
    let host = reader.required(&GIT_HOST_URL, parse::url);
    let secret = reader.required(&WEBHOOK_SECRET, parse::long_secret);
    let master = match arguments.url.as_deref().map(parse::url) {
        Some(url) => url.map_err(|problem| reader.complain(format!("--url {problem}"))).ok(),
        None => reader.required(&WEBHOOK_URL, parse::url),
    };
    let token = match arguments.token.token_stdin {
        true => arguments.token.read(&mut reader),
        false => reader.required(&FORGE_ADMIN_TOKEN, parse::token),
    };
    let network = reader.network();
    let all = || Some((provider?, host?, secret?, master?, token?));
    let (provider, host, secret, master, token) = reader.finish(all())?;

    let holder = match (arguments.repository, arguments.group) {
        (Some(name), _) => Holder::Repository(name),
        (_, Some(name)) => Holder::Group(name),
        _ => Holder::System,
    };
    if !holder.exists_on(provider) {
        return Err(Failure::usage("GitHub's global webhooks tell of no pull request; use --org"));
    }
    let forge = Setup::new(provider, &host, Some(token), &network).map_err(Failure::usage)?;
    let webhook = webhook_url(provider, &master);
    let installed = forge.install(&holder, &webhook, &secret).await;
    let installed = installed.map_err(|error| explain(&error, provider, &holder, &webhook))?;
    output::print(&printable(&account(&installed, provider, &holder, &webhook)))?;
    Ok(ExitCode::SUCCESS)
}

fn account(installed: &Installed, provider: Provider, holder: &Holder, webhook: &Url) -> String {
    let verb = if installed.replaced.is_empty() { "Made" } else { "Corrected" };
    let mut lines = vec![format!("{verb} the webhook of {holder}: {webhook}")];
    if let Some((old, doubles)) = installed.replaced.split_first() {
        let (address, unsent) = (old.address(), old.unsent.join(", "));
        lines.push(format!("- Its secret is now {}.", WEBHOOK_SECRET.name));
        lines.extend((address != webhook.as_str()).then(|| format!("- It went to {address}.")));
        let cleared = "- GitLab has cleared its custom headers with the address. Set them again.";
        lines.extend(old.loses_headers_to(webhook).then(|| cleared.into()));
        lines.extend((!unsent.is_empty()).then(|| format!("- It did not send {unsent}.")));
        lines.extend(old.is_off.then(|| match provider {
            Provider::GitLab => {
                "- GitLab has it turned off. A test delivery that succeeds turns it on.".into()
            }
            _ => "- It was turned off.".to_owned(),
        }));
        lines
            .extend(doubles.iter().map(|it| format!("Removed a second one, to {}.", it.address())));
    }
    let left =
        |address| format!("Left alone: one to {address}. Remove it if it is a former master's.");
    lines.extend(installed.others.iter().map(left));
    if (provider, holder) == (Provider::GitLab, &Holder::System) {
        lines.push("A system hook sends no comments, so HERMIT will not hear requests.".into());
    } else if provider == Provider::Gitea {
        let host = webhook.host_str().unwrap_or_default();
        lines.extend(unblocking(provider, host).map(|advice| format!("Note: {advice}.")));
    }
    lines.join("\n") + "\n"
}

fn explain(error: &hermit_http::Error, provider: Provider, holder: &Holder, url: &Url) -> Failure {
    let advice = match (error.status(), provider, holder) {
        (Some(422), Provider::GitLab, _) => {
            unblocking(provider, url.host_str().unwrap_or_default())
        }
        (Some(404), Provider::GitLab, Holder::Group(_)) => Some(
            "check the group's path. Group hooks need GitLab Premium; without it, use --system or \
             install in each project"
                .into(),
        ),
        (Some(401 | 403 | 404), ..) => {
            Some(format!("check the name, and use {}", admin_token(provider, holder)))
        }
        _ => None,
    };
    let message = format!("the webhook of {holder} was not installed: {error}");
    match advice {
        Some(advice) => Failure::usage(format!("{message}. Fix: {advice}")),
        None => Failure::broken(message),
    }
}

/// What it takes to read and change these hooks.
pub fn admin_token(provider: Provider, holder: &Holder) -> String {
    let (person, scope) = match (provider, holder) {
        (Provider::GitHub, Holder::Repository(_)) => ("the repository's admin", "admin:repo_hook"),
        (Provider::GitHub, _) => ("the organisation's owner", "admin:org_hook"),
        (Provider::GitLab, Holder::Repository(_)) => ("a Maintainer", "api"),
        (Provider::GitLab, Holder::Group(_)) => ("the group's Owner", "api"),
        (Provider::GitLab, Holder::System) => ("an administrator", "api"),
        (Provider::Gitea, Holder::Repository(_)) => ("the repository's admin", "write:repository"),
        (Provider::Gitea, Holder::Group(_)) => ("the organisation's owner", "write:organization"),
        (Provider::Gitea, Holder::System) => ("an administrator", "write:admin"),
    };
    format!("a token of {person} with the scope {scope}")
}

/// For the forges that do not call a private address unless they are told to.
pub fn unblocking(provider: Provider, host: &str) -> Option<String> {
    match provider {
        Provider::GitHub => None,
        Provider::GitLab => Some(format!(
            "GitLab calls no private address by default, so allow {host} under Admin > Settings > \
             Network > Outbound requests"
        )),
        Provider::Gitea => Some(format!(
            "Gitea calls no private address by default, so add {host} to ALLOWED_HOST_LIST under \
             [webhook] in app.ini, and restart Gitea"
        )),
    }
}
