//! The addresses of a forge, its repositories and its pull requests.

use hermit_core::{Provider, PullId, RequestId, text::percent_encoded};
use hermit_github_api::Host;
use hermit_http::{join, strip_suffix};
use percent_encoding::percent_decode_str;
use url::Url;

/// The root of a forge's pages, from that or from its API's address.
pub fn web_root(provider: Provider, host: &Url) -> Url {
    match provider {
        Provider::GitHub => Host::new(host).web,
        Provider::GitLab => strip_suffix(host, "/api/v4"),
        Provider::Gitea => strip_suffix(host, "/api/v1"),
    }
}

/// Made from the configured host, never from an address in a delivery.
pub fn clone_url(provider: Provider, host: &Url, repo: &str) -> Url {
    join(&web_root(provider, host), format!("{repo}.git").split('/'))
}

/// The page of a line, where `view` stands between the repository and the commit.
pub(crate) fn line_url(web: &Url, id: &PullId, view: &[&str], path: &str, line: u32) -> Url {
    let mut url = join(web, id.repo.split('/').chain(view.iter().copied()));
    // `join` would leave what ends a Markdown link, and drop a tab, which makes `..` of `.\t.`.
    let parts = path.split('/').filter(|part| *part != "..").map(percent_encoded);
    url.set_path(&parts.fold(url.path().to_owned(), |path, part| format!("{path}/{part}")));
    url.set_fragment(Some(&format!("L{line}")));
    url
}

/// A comment on its pull request's page, where `view` stands between the repository and the number.
pub(crate) fn comment_url(
    web: &Url,
    id: &PullId,
    view: &[&str],
    anchor: &str,
    comment: RequestId,
) -> Url {
    let number = id.number.to_string();
    let mut url = join(web, id.repo.split('/').chain(view.iter().copied()).chain([&*number]));
    url.set_fragment(Some(&format!("{anchor}{}", comment.number)));
    url
}

/// A pull request's address, as copied from a browser.
#[derive(Debug)]
pub struct PullUrl {
    pub provider: Provider,
    pub host: Url,
    pub id: PullId,
}

impl PullUrl {
    /// Where a host is configured its token goes nowhere else, so the address must lie under it.
    pub fn parse(text: &str, configured_host: Option<&Url>) -> Result<Self, &'static str> {
        const SHAPE: &str = "a pull request's URL is like https://HOST/OWNER/REPO/pull/1 (GitHub), \
                             …/-/merge_requests/1 (GitLab) or …/pulls/1 (Gitea)";
        let url =
            Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(SHAPE)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("give the token in a variable, not in the URL");
        }
        let all = segments(&url);
        let marked = all.windows(2).enumerate().skip(2).rev().find_map(|(index, pair)| {
            let provider = match pair[0].as_str() {
                "pull" => Provider::GitHub,
                "merge_requests" => Provider::GitLab,
                "pulls" => Provider::Gitea,
                _ => return None,
            };
            Some((provider, &all[..index], pair[1].parse().ok()?))
        });
        let (provider, path, number) = marked.ok_or(SHAPE)?;
        let path = path.strip_suffix(&["-".to_owned()]).unwrap_or(path);
        let host = match configured_host {
            Some(host) => web_root(provider, host),
            None => {
                // GitLab's groups nest, so its sub-path cannot be told from a group.
                let depth =
                    if provider == Provider::GitLab { 0 } else { path.len().saturating_sub(2) };
                join(&url.join("/").map_err(|_| SHAPE)?, &path[..depth])
            }
        };
        let repo =
            path.strip_prefix(segments(&host).as_slice()).filter(|_| host.origin() == url.origin());
        let repo = repo.ok_or("the URL is not under HERMIT_GIT_HOST_URL")?;
        if repo.len() < 2 {
            return Err(SHAPE);
        }
        Ok(Self {
            provider,
            host,
            id: PullId { repo: repo.join("/"), project_id: None, installation: None, number },
        })
    }
}

fn segments(url: &Url) -> Vec<String> {
    let parts = url.path().split('/').filter(|part| !part.is_empty());
    parts.map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str, host: Option<&str>) -> Result<String, &'static str> {
        let found = PullUrl::parse(url, host.map(|host| host.parse().unwrap()).as_ref())?;
        let clone = clone_url(found.provider, &found.host, &found.id.repo);
        Ok(format!("{} {} {clone}", found.provider.slug(), found.id))
    }

    #[test]
    fn each_forges_address_is_understood() {
        for (url, host, expected) in [
            ("https://h/o/r/pull/7/files#diff", None, "github o/r#7 https://h/o/r.git"),
            ("https://h/tea/o/pull/pulls/7/", None, "gitea o/pull#7 https://h/tea/o/pull.git"),
            ("https://h/a/b/c/-/merge_requests/7", None, "gitlab a/b/c#7 https://h/a/b/c.git"),
            (
                "https://h/gl/a/b/-/merge_requests/7/diffs",
                Some("https://h/gl/api/v4/"),
                "gitlab a/b#7 https://h/gl/a/b.git",
            ),
        ] {
            assert_eq!(parse(url, host).unwrap(), expected);
        }
    }

    #[test]
    fn no_path_leads_a_link_out_of_its_commit() {
        let PullUrl { host, id, .. } = PullUrl::parse("https://h/o/r/pull/7", None).unwrap();
        let url = line_url(&host, &id, &["blob", "c"], "../.\t./%2e%2e/a) b.py", 1);
        assert_eq!(url.as_str(), "https://h/o/r/blob/c/.%09./%252e%252e/a%29%20b.py#L1");
    }

    #[test]
    fn other_addresses_are_refused() {
        assert!(parse("https://h/o/r/issues/7", None).is_err());
        assert!(parse("https://user:token@h/o/r/pull/7", None).is_err());
        assert!(parse("https://other/o/r/pull/7", Some("https://h")).is_err());
        assert!(parse("http://h/o/r/pull/7", Some("https://h")).is_err());
    }
}
