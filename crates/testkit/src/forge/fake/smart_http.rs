//! Git over smart HTTP: the forge's access rules in front of `git http-backend`.

use std::path::Path;
use std::process::Stdio;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::Recorded;
use super::call::Credential;
use super::server::Shared;
use crate::forge::{Person, Source};
use crate::repo::git_command;

/// `path` is below the forge's root.
pub async fn answer(shared: &Shared, request: &Recorded, path: &str) -> Response {
    let installed = shared.state().github.app.git_credential(request);
    let Some(credential) = request.credential().or(installed) else {
        let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"git\"")];
        return (StatusCode::UNAUTHORIZED, challenge).into_response();
    };
    let (repository, rest) = path[1..].split_once(".git/").expect("a path of git's");
    let kind = shared.state().kind;
    // The fork is private, so its commits have to be fetched from the target repository.
    let source = if repository == kind.repository(Source::Origin) {
        Source::Origin
    } else if repository == kind.repository(Source::Fork)
        && credential == Credential::Full(Person::Outsider)
    {
        Source::Fork
    } else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let pushes = request.target.ends_with("git-receive-pack");
    if pushes && credential != Credential::Full(source.owner()) {
        return StatusCode::FORBIDDEN.into_response();
    }
    let dir = shared.state().repositories.path(source);
    let response = http_backend(&dir, rest, request).await;
    if pushes {
        shared.state().follow_pushes(source);
    }
    response
}

async fn http_backend(dir: &Path, path: &str, request: &Recorded) -> Response {
    let passed_on = [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("HTTP_GIT_PROTOCOL", "git-protocol"),
    ];
    let mut backend = Command::from(git_command(dir))
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", dir)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REMOTE_USER", "authenticated")
        .env("REQUEST_METHOD", request.method.as_str())
        .env("PATH_INFO", format!("/{path}"))
        .env("QUERY_STRING", request.query())
        .env("CONTENT_LENGTH", request.body.len().to_string())
        .envs(
            passed_on.iter().filter_map(|(variable, name)| Some((variable, request.header(name)?))),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("git on the PATH");
    let mut input = backend.stdin.take().expect("a pipe");
    // The backend may refuse without reading, which its output then says.
    let feed = async move { input.write_all(&request.body).await };
    let (_, output) = tokio::join!(feed, backend.wait_with_output());
    from_cgi(output.expect("the backend's output").stdout)
}

fn from_cgi(mut output: Vec<u8>) -> Response {
    let end = output.windows(4).position(|it| it == b"\r\n\r\n").expect("CGI headers");
    let body = output.split_off(end + 4);
    let mut response = Response::builder();
    for (name, value) in
        String::from_utf8_lossy(&output).lines().filter_map(|it| it.split_once(": "))
    {
        response = match name {
            "Status" => response.status(&value[..3]),
            _ => response.header(name, value),
        };
    }
    response.body(Body::from(body)).expect("valid headers")
}
