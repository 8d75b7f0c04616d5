//! The trust store and the proxies, decided once for HTTP clients and for git alike.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Certificate, Client, Proxy, redirect};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// vLLM closes idle connections after 5 s, and a write on a dying connection has an unknown fate.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Clone, Debug, Default)]
pub struct Network {
    /// Replaces the system's trust store.
    pub ca_bundle: Option<CaBundle>,
    /// Proxy addresses may hold a password.
    pub http_proxy: Option<SecretString>,
    pub https_proxy: Option<SecretString>,
    pub no_proxy: String,
}

#[derive(Clone, Debug)]
pub struct CaBundle {
    path: PathBuf,
    certificates: Vec<Certificate>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot set up an HTTP client ({0}); check HERMIT_CA_BUNDLE_PATH and the proxy variables")]
pub struct SetupError(String);

impl CaBundle {
    pub fn load(path: &Path) -> Result<Self, String> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let path = path.canonicalize().map_err(unreadable)?;
        match Certificate::from_pem_bundle(&std::fs::read(&path).map_err(unreadable)?) {
            Ok(certificates) if !certificates.is_empty() => Ok(Self { path, certificates }),
            _ => Err(format!(
                "{} is not a PEM file of certificates, each beginning with a line \
                 -----BEGIN CERTIFICATE-----",
                path.display()
            )),
        }
    }

    pub fn size(&self) -> usize {
        self.certificates.len()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Network {
    /// The way to the master, which is never behind a proxy.
    pub fn without_proxies(&self) -> Self {
        Self { ca_bundle: self.ca_bundle.clone(), ..Self::default() }
    }

    pub fn proxy_for(&self, url: &Url) -> Option<&SecretString> {
        let proxy = if url.scheme() == "https" { &self.https_proxy } else { &self.http_proxy };
        let proxy = proxy.as_ref()?;
        let matcher =
            Matcher::builder().all(proxy.expose_secret()).no(&self.no_proxy).build_lossy();
        matcher.intercept(&url.as_str().parse().ok()?).map(|_| proxy)
    }

    /// A client for the one server at `url`. It follows no redirect, and gives up on a response
    /// after `silence` without a byte.
    pub fn client(&self, url: &Url, silence: Duration) -> Result<Client, SetupError> {
        let mut builder = Client::builder()
            .user_agent(concat!("hermit/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(silence)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .no_proxy();
        let failed = |error: reqwest::Error| SetupError(crate::response::causes(error));
        let proxy = self.proxy_for(url).map(ExposeSecret::expose_secret);
        if let Some(proxy) = proxy {
            hermit_core::secrets::remember_login(proxy);
            builder = builder.proxy(Proxy::all(proxy).map_err(failed)?);
        }
        let uses_tls = url.scheme() == "https" || proxy.is_some_and(|it| it.starts_with("https:"));
        match &self.ca_bundle {
            Some(bundle) => builder = builder.tls_certs_only(bundle.certificates.clone()),
            // Reading the system's certificates costs more than a small review does.
            None if !uses_tls => builder = builder.tls_certs_only([]),
            None => {}
        }
        builder.build().map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_follows_the_scheme_and_the_exceptions() {
        let network = Network {
            https_proxy: Some("http://proxy.test:3128".into()),
            no_proxy: ".corp.test, 10.0.0.0/8".into(),
            ..Network::default()
        };
        let proxied = |url: &str| network.proxy_for(&url.parse().unwrap()).is_some();
        assert!(proxied("https://git.example.test/"));
        assert!(!proxied("http://git.example.test/"));
        assert!(!proxied("https://git.corp.test/"));
        assert!(!proxied("https://10.1.2.3/"));
    }
}
