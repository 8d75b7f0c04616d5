//! Turns variables into what each command needs, gathering every problem on the way.

mod admin;
pub mod catalog;
mod conduct;
mod flow;
mod identity;
pub mod parse;
mod pods;
mod reference;
mod secrets;
mod source;
mod strangers;

use std::{fmt::Display, time::Duration};

pub use admin::Admin;
use catalog::*;
use hermit_core::{Provider, config::MaxFindings};
use hermit_engine::{GatewayPort, Limits, ModelOptions, OpencodeOptions, Options, Program};
use hermit_forge::clone_url;
use hermit_http::{CaBundle, Network};
use hermit_jobs::Variable;
use hermit_repo::Remote;
pub use identity::Identity;
pub use pods::Kubernetes;
pub use reference::reference;
use secrecy::SecretString;
pub use source::{DOTENV, Source};
use url::Url;

use crate::Failure;

/// Reads settings. No problem that it reports shows a value, which might be a secret in the wrong
/// place.
pub struct Reader<'a> {
    source: &'a Source,
    problems: Vec<String>,
    /// Whether reviews run elsewhere than on this machine.
    pub is_for_pods: bool,
}

/// How git reaches the forge's repositories.
pub struct GitAccess {
    pub provider: Provider,
    pub host: Url,
    pub user: Option<String>,
    pub token: Option<SecretString>,
}

/// What a reviewer is set up with. The master reads it too, to find mistakes at start-up.
pub struct ReviewerSettings {
    pub access: GitAccess,
    pub engine: Options,
    pub network: Network,
    pub time_limit: Duration,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, problems: source.problems.clone(), is_for_pods: false }
    }

    pub fn complain(&mut self, problem: impl Into<String>) {
        self.problems.push(problem.into());
    }

    pub fn into_problems(self) -> Vec<String> {
        self.problems
    }

    /// Gives `settings`, unless there was any problem.
    pub fn finish<T>(self, settings: Option<T>) -> Result<T, Failure> {
        settings.filter(|_| self.problems.is_empty()).ok_or(Failure::Usage(self.problems))
    }

    pub fn optional<T, E: Display>(
        &mut self,
        setting: &Setting,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        let result = parse(self.source.get(setting.name)?);
        result.map_err(|problem| self.complain(format!("{} {problem}", setting.name))).ok()
    }

    pub fn required<T, E: Display>(
        &mut self,
        setting: &Setting,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        if self.source.get(setting.name).is_none() {
            let meaning = setting.help.split_inclusive(". ").next().unwrap_or_default().trim_end();
            self.complain(format!("{} is not set. {meaning}", setting.name));
        }
        self.optional(setting, parse)
    }

    /// For a setting that has a default.
    pub fn value<T, E: Display>(
        &mut self,
        setting: &Setting,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> T {
        let default =
            || parse(setting.default).unwrap_or_else(|_| panic!("{} has a default", setting.name));
        self.optional(setting, &parse).unwrap_or_else(default)
    }

    pub fn network(&mut self) -> Network {
        let any = self.optional(&ALL_PROXY, parse::proxy);
        let load = |path: &str| {
            CaBundle::load(path.as_ref()).map_err(|cause| format!("is wrong: {cause}"))
        };
        Network {
            ca_bundle: self.optional(&CA_BUNDLE_PATH, load),
            http_proxy: self.optional(&HTTP_PROXY, parse::proxy).or(any.clone()),
            https_proxy: self.optional(&HTTPS_PROXY, parse::proxy).or(any),
            no_proxy: self.optional(&NO_PROXY, parse::text).unwrap_or_default(),
        }
    }

    /// With `None` for the network, no model is to be asked.
    pub fn engine(&mut self, network: Option<&Network>) -> Options {
        Options {
            model: network.and_then(|network| {
                let endpoint = self.required(&VLLM_ENDPOINT, parse::url);
                self.model(endpoint, network)
            }),
            opencode: network.and_then(|_| self.uses_opencode().then(|| self.opencode())?),
            effort: self.value(&EFFORT, str::parse),
            forced_effort: None,
            explain: None,
            rules: self.optional(&REVIEW_RULES, parse::text),
            policy_path: self.value(&POLICY_FILE_PATH, parse::repository_path),
            max_findings: self.value(&MAX_FINDINGS, str::parse::<MaxFindings>).0,
        }
    }

    pub fn wants_opencode(&self) -> bool {
        let own = GROUPS.iter().flat_map(|(_, settings)| *settings);
        let mut own = own.filter(|setting| setting.name.starts_with("HERMIT_OPCODE_"));
        match self.source.get(ENGINE.name) {
            Some(engine) => engine.eq_ignore_ascii_case("opencode"),
            None => {
                self.source.is_empty(OPCODE_INIT_IMAGE.name)
                    || own.any(|setting| self.source.get(setting.name).is_some())
            }
        }
    }

    /// What a reviewer gets of the master's settings.
    pub fn for_reviewers(&self) -> Vec<Variable> {
        let catalog = GROUPS.iter().flat_map(|(_, settings)| *settings);
        let shared = catalog.filter(|setting| setting.scope.reaches_reviewers());
        let shared = shared.filter_map(|it| Some(it.with(self.source.get(it.name)?)));
        shared
            .chain([ENGINE.with(if self.wants_opencode() { "opencode" } else { "builtin" })])
            .collect()
    }

    /// As [`Self::wants_opencode`], with a complaint about an unknown engine.
    pub fn uses_opencode(&mut self) -> bool {
        self.optional(&ENGINE, parse::one_of(&["builtin", "opencode"]));
        self.wants_opencode()
    }

    pub fn opencode(&mut self) -> Option<OpencodeOptions> {
        let arguments = self.value(&OPCODE_ARGS, parse::text);
        let time_limit = self.value(&OPCODE_TIMEOUT_SECONDS, parse::seconds);
        let max_steps = self.value(&OPCODE_MAX_STEPS, parse::between(2, 1000));
        // A master's pods have a program that the master need not have.
        if self.is_for_pods {
            return None;
        }
        let program = Program::find(&self.value(&OPCODE_BIN, parse::text));
        if program.is_none() {
            self.complain(format!(
                "opencode was not found. Install it, give its path in {}, or set {}=builtin.",
                OPCODE_BIN.name, ENGINE.name
            ));
        }
        Some(OpencodeOptions {
            program: program?,
            arguments: arguments.split_whitespace().map(String::from).collect(),
            time_limit,
            max_steps,
            port: GatewayPort::default(),
        })
    }

    /// Without an endpoint, the other settings are still checked.
    pub fn model(&mut self, endpoint: Option<Url>, network: &Network) -> Option<ModelOptions> {
        let name = self.optional(&MODEL, parse::text);
        let api_key = self.optional(&VLLM_API_KEY, parse::token);
        let context = self.optional(&MODEL_CONTEXT, parse::between(256, 100_000_000));
        let output_tokens = self.value(&MODEL_OUTPUT_TOKENS, parse::between(16, 10_000_000));
        let concurrency = self.optional(&MODEL_CONCURRENCY, parse::between(1, 256));
        let [requests, tokens] = [MAX_REVIEW_REQUESTS, MAX_REVIEW_TOKENS]
            .map(|setting| self.value(&setting, parse::between(1, u32::MAX as usize)) as u64);
        let silence = self.value(&MODEL_TIMEOUT_SECONDS, parse::seconds);
        let extra_body =
            self.optional(&MODEL_EXTRA_BODY, parse::request_fields).unwrap_or_default();
        let (endpoint, network) = (endpoint?, network.clone());
        Some(ModelOptions {
            endpoint,
            name,
            api_key,
            context,
            output_tokens,
            concurrency,
            turnstile: None,
            limits: Limits { requests, tokens },
            silence,
            extra_body,
            network,
            tape: None,
        })
    }

    pub fn git_access(&mut self) -> Option<GitAccess> {
        let provider = self.required(&GIT_PROVIDER, str::parse);
        let host = self.required(&GIT_HOST_URL, parse::url);
        // An App makes one for each reviewer.
        let token = if self.is_app() { None } else { self.required(&GIT_READ_TOKEN, parse::token) };
        let user = self.optional(&GIT_READ_USER, parse::text);
        Some(GitAccess { provider: provider?, host: host?, user, token })
    }

    pub fn reviewer(&mut self) -> Option<ReviewerSettings> {
        let access = self.git_access();
        let network = self.network();
        let engine = self.engine(Some(&network));
        let time_limit = self.value(&REPORT_TIMEOUT_SECONDS, parse::seconds);
        Some(ReviewerSettings { access: access?, engine, network, time_limit })
    }
}

impl Setting {
    pub fn with(&self, value: &str) -> Variable {
        Variable { name: self.name, value: value.into(), is_secret: self.scope.is_secret() }
    }
}

/// The setting that holds a forge's write token.
pub fn write_token(provider: Provider) -> &'static Setting {
    match provider {
        Provider::GitHub => &GITHUB_TOKEN,
        Provider::GitLab => &GITLAB_TOKEN,
        Provider::Gitea => &GITEA_TOKEN,
    }
}

impl GitAccess {
    pub fn remote(&self, repo: &str, network: &Network) -> Remote {
        let url = clone_url(self.provider, &self.host, repo);
        let usual = if self.provider == Provider::GitHub { "x-access-token" } else { "oauth2" };
        Remote {
            user: self.user.clone().unwrap_or_else(|| usual.into()),
            token: self.token.clone(),
            ca_bundle: network.ca_bundle.as_ref().map(|bundle| bundle.path().to_owned()),
            proxy: network.proxy_for(&url).cloned(),
            url,
        }
    }
}
