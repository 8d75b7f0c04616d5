//! Whom the bot is on GitHub: the account of one token, or an App with tokens for each repository.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use hermit_core::PullId;
use hermit_github_api::{
    App, AppError, Client, Installation,
    Level::{self, Read, Write},
    Scope,
};
use secrecy::SecretString;

use crate::Error;

/// After this long, a change to an installation's permissions is noticed.
const MEMORY: Duration = Duration::from_secs(300);

pub(super) struct Identity {
    /// An App's has no token.
    pub client: Client,
    app: Option<App>,
    /// By the id that a delivery named, and the repository.
    installations: Mutex<Installations>,
}

type Installations = HashMap<(Option<u64>, String), (Installation, Instant)>;

/// What an App's token is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Commenting,
    /// Apart, because GitHub demands a permission for it that also allows pushing.
    Resolving,
    Fetching,
}

type Permissions = &'static [(&'static str, Level)];

impl Purpose {
    /// Those that it needs, and those that it takes if the App has them.
    fn permissions(self) -> (Permissions, Permissions) {
        match self {
            Self::Commenting => (
                &[("contents", Read), ("pull_requests", Write)],
                &[("issues", Write), ("statuses", Write)],
            ),
            Self::Resolving => (&[("pull_requests", Write)], &[("contents", Write)]),
            Self::Fetching => (&[("contents", Read)], &[]),
        }
    }
}

impl Identity {
    pub fn new(client: Client, app: Option<App>) -> Self {
        Self { client, app, installations: Mutex::default() }
    }

    pub async fn login(&self) -> Result<String, Error> {
        match &self.app {
            Some(app) => Ok(app.login().await?),
            None => Ok(self.client.own_login().await?),
        }
    }

    pub async fn client_for(&self, id: &PullId, purpose: Purpose) -> Result<Client, Error> {
        let Some(app) = &self.app else { return Ok(self.client.clone()) };
        Ok(self.client.with_token(self.token(app, id, purpose).await?))
    }

    pub async fn read_token(&self, id: &PullId) -> Result<Option<SecretString>, Error> {
        let Some(app) = &self.app else { return Ok(None) };
        Ok(Some(self.token(app, id, Purpose::Fetching).await?))
    }

    pub fn forget_tokens(&self) {
        self.app.iter().for_each(App::forget_tokens);
    }

    async fn token(
        &self,
        app: &App,
        id: &PullId,
        purpose: Purpose,
    ) -> Result<SecretString, AppError> {
        match self.mint(app, &self.scope(app, id, purpose).await?, purpose).await {
            // What is remembered of the installation may be out of date.
            Err(
                AppError::NoInstallation(_) | AppError::NotInstalled(_) | AppError::NotGranted(_),
            ) => {
                self.installations().retain(|(_, repo), _| *repo != id.repo);
                self.mint(app, &self.scope(app, id, purpose).await?, purpose).await
            }
            token => token,
        }
    }

    /// A reviewer gets a token of its own, with its whole hour ahead.
    async fn mint(
        &self,
        app: &App,
        scope: &Scope,
        purpose: Purpose,
    ) -> Result<SecretString, AppError> {
        match purpose {
            Purpose::Fetching => app.new_token(scope).await,
            _ => app.token(scope).await,
        }
    }

    async fn scope(&self, app: &App, id: &PullId, purpose: Purpose) -> Result<Scope, AppError> {
        let installation = self.installation(app, id).await?;
        let (needed, helpful) = purpose.permissions();
        let is_granted = |(name, level): &(&str, Level)| installation.grants(name, *level);
        if let Some((name, level)) = needed.iter().find(|it| !is_granted(it)) {
            // The next try is to see it at once, if it has been granted by then.
            self.installations().retain(|_, (known, _)| known.id != installation.id);
            return Err(AppError::NotGranted(level.of(name)));
        }
        Ok(Scope {
            installation: installation.id,
            repository: id.repo.rsplit('/').next().map(str::to_owned),
            permissions: needed.iter().chain(helpful).copied().filter(is_granted).collect(),
        })
    }

    /// A repository's own webhook names no installation, and a stored job's may have been replaced.
    async fn installation(&self, app: &App, id: &PullId) -> Result<Installation, AppError> {
        let key = (id.installation, id.repo.clone());
        self.installations().retain(|_, (_, since)| since.elapsed() < MEMORY);
        if let Some((installation, _)) = self.installations().get(&key) {
            return Ok(installation.clone());
        }
        let named = match id.installation {
            Some(number) => Some(app.installation(number).await),
            None => None,
        };
        let installation = match named {
            None | Some(Err(AppError::NoInstallation(_))) => app.installation_on(&id.repo).await?,
            Some(named) => named?,
        };
        self.installations().insert(key, (installation.clone(), Instant::now()));
        Ok(installation)
    }

    fn installations(&self) -> MutexGuard<'_, Installations> {
        self.installations.lock().expect("no panic while the map is held")
    }
}
