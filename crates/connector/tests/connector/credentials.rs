//! Keys, tokens, `gh` and the address.

use std::{fs, path::Path, process::Command};

use hermit_testkit::forge::{AppKeyPair, Fault, Forge, Person};
use hermit_testkit::net::{Parrot, Proxy};
use hermit_testkit::secrets::assert_no_secret;
use hermit_testkit::text::assert_holds;
use hermit_testkit::tools::tool;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::rig::{BOT, PROGRAM, Rig, code, issue, line, with};

const KEY_PATH: &str = "GITHUB_APP_PRIVATE_KEY_PATH";
const KEY: &str = "GITHUB_APP_PRIVATE_KEY";

async fn read(rig: &mut Rig) -> Value {
    rig.call("get_issue", issue()).await
}

async fn attribution(rig: &mut Rig) -> Value {
    let attribution = &read(rig).await["attribution"];
    json!([attribution["auth_method"], attribution["actor"]])
}

#[tokio::test]
async fn a_key_works_in_either_format_however_it_was_saved() {
    let mut rig = Rig::start().await;
    let app = with(rig.variables.clone(), KEY_PATH, "");
    for pem in [rig.key.pkcs1(), rig.key.pkcs8()] {
        let utf16 = format!("\u{feff}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let windows = format!("\u{feff}\r\n{}", pem.replace('\n', " \r\n"));
        for saved in [pem.clone().into_bytes(), windows.into_bytes(), utf16] {
            fs::write(rig.home.path().join("saved.pem"), saved).unwrap();
            rig.variables = with(app.clone(), "GITHUB_APP_PRIVATE_KEY_FILE", "saved.pem");
            assert_eq!(line(&read(&mut rig).await), "done: \n");
        }
        for line_break in ["\n", "\\n", "\\r\\n", " ", ""] {
            rig.variables = with(app.clone(), KEY, pem.replace('\n', line_break));
            assert_eq!(line(&read(&mut rig).await), "done: \n");
        }
    }
}

#[tokio::test]
async fn each_fault_of_an_app_has_its_code_and_never_falls_back_to_a_person() {
    let mut rig = Rig::start().await;
    let token = rig.token_of(Person::Writer);
    let good = with(rig.variables.clone(), "GITHUB_TOKEN", token.clone());
    let inline = |pem: String| with(with(good.clone(), KEY_PATH, ""), KEY, pem);
    let pem = rig.key.pkcs8();
    let lacks_a_line = pem.replace(pem.lines().nth(9).unwrap(), "");
    let mut said = String::new();
    for variables in [
        with(good.clone(), "GITHUB_APP_ID", " "),
        with(good.clone(), "GITHUB_APP_ID", "my-app"),
        with(good.clone(), "GITHUB_APP_INSTALLATION_ID", ""),
        with(good.clone(), KEY_PATH, ""),
        with(good.clone(), KEY_PATH, "absent.pem"),
        with(good.clone(), KEY_PATH, pem.clone()),
        inline(pem[..900].to_owned()),
        inline(lacks_a_line),
        inline(pem.replace("PRIVATE", "ENCRYPTED PRIVATE")),
        inline(AppKeyPair::generate().pkcs1()),
        with(good.clone(), "GITHUB_APP_ID", "5"),
        with(good.clone(), "GITHUB_APP_INSTALLATION_ID", "5"),
    ] {
        rig.variables = variables;
        let result = read(&mut rig).await;
        assert_eq!(result["attribution"], json!({"auth_method": "github-app", "actor": null}));
        // Whether a long name is too long depends on where the key has its slashes.
        said += &line(&result)
            .replace("File name too long (os error 36)", "No such file or directory (os error 2)");
    }
    rig.variables = good;
    for lead in [-120, 700] {
        rig.forge.shift_clock(lead);
        said += &line(&read(&mut rig).await);
    }
    rig.forge.shift_clock(-50);
    for repo in ["acme/secret", "otto/shop"] {
        said += &line(&rig.call("get_issue", with(issue(), "repo", repo)).await);
    }
    rig.forge.suspend_app();
    said += &line(&read(&mut rig).await);

    assert_snapshot!(rig.steady(said));
    assert!(rig.forge.requests().iter().all(|it| it.is_git() || it.token() != Some(token.clone())));
}

#[tokio::test]
async fn a_second_call_costs_one_request_and_a_revoked_token_is_replaced() {
    let mut rig = Rig::start().await;
    read(&mut rig).await;
    let before = rig.forge.requests().len();
    assert_eq!(attribution(&mut rig).await, json!(["github-app", BOT]));
    assert_eq!(rig.forge.requests().len(), before + 1);

    rig.forge.revoke_app_tokens();
    assert_eq!(code(&read(&mut rig).await), "done");
}

#[tokio::test]
async fn a_missing_permission_is_named_and_noticed_once_it_is_granted() {
    let mut rig = Rig::start().await;
    let [(action, arguments), ..] = rig.each_write();
    rig.forge.set_app_permission("issues", Some("read"));
    let refused = line(&rig.approved(action, arguments.clone()).await);
    assert!(refused.starts_with("permission_not_granted") && refused.contains("issues: write"));

    rig.forge.set_app_permission("issues", Some("write"));
    assert_eq!(code(&rig.approved(action, arguments).await), "done");
}

fn log_in_to_gh(folder: &Path, host: &str, token: &str) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("config.yml"), "version: \"1\"\n").unwrap();
    fs::write(folder.join("hosts.yml"), format!("{host}:\n  oauth_token: {token}\n")).unwrap();
}

#[tokio::test]
async fn an_app_comes_before_the_tokens_and_they_before_gh() {
    let mut rig = Rig::start().await;
    let home = rig.home.path().to_owned();
    log_in_to_gh(&home.join(".config/gh"), "127.0.0.1", &rig.token_of(Person::OtherBot));
    rig.variables["GITHUB_TOKEN"] = json!(format!(" {}\n", rig.token_of(Person::Writer)));
    rig.variables["GH_TOKEN"] = json!(rig.token_of(Person::Outsider));
    rig.variables["PATH"] = json!(tool("HERMIT_TEST_GH").parent());
    rig.variables["HOME"] = json!(home);
    assert_eq!(attribution(&mut rig).await, json!(["github-app", BOT]));

    rig.variables.as_object_mut().unwrap().retain(|name, _| !name.contains("_APP_"));
    assert_eq!(attribution(&mut rig).await, json!(["pat", "wanda"]));
    rig.variables["GITHUB_TOKEN"] = json!("");
    assert_eq!(attribution(&mut rig).await, json!(["pat", "otto"]));
    rig.variables["GH_TOKEN"] = json!("");
    assert_eq!(attribution(&mut rig).await, json!(["gh-cli", "updater[bot]"]));

    // A routed profile has only its own login, and only for its own host.
    rig.overrides = json!({"routed": true});
    assert_eq!(attribution(&mut rig).await, json!(["none", null]));
    for (host, expected) in
        [("ghe.test", json!(["none", null])), ("127.0.0.1", json!(["gh-cli", "otto"]))]
    {
        log_in_to_gh(&home.join(host), host, &rig.token_of(Person::Outsider));
        rig.settings["gh_config_dir"] = json!(format!("~/{host}"));
        assert_eq!(attribution(&mut rig).await, expected);
    }
}

#[tokio::test]
async fn only_a_bare_https_address_is_taken_and_the_setting_wins() {
    let mut rig = Rig::start().await;
    let (root, before) = (rig.forge.site().url(), rig.forge.site().front.connections());
    for url in [
        root.replace("https", "http"),
        root.replace("https://", ""),
        root.replace("//", "//me:pw@"),
        root.replace("//", "//@"),
        format!("{root}/api/v3?"),
        format!("{root}/api/v3#x"),
    ] {
        rig.settings["api_url"] = json!(url);
        assert_eq!(code(&read(&mut rig).await), "invalid_api_url", "{url}");
    }
    assert_eq!(rig.forge.site().front.connections(), before);

    rig.variables["GITHUB_API_URL"] = json!(format!("{root}/api/v3/"));
    rig.settings["api_url"] = json!("");
    assert_eq!(code(&read(&mut rig).await), "done");
    rig.variables["GITHUB_API_URL"] = json!("nonsense");
    rig.settings["api_url"] = json!(root);
    assert_eq!(code(&read(&mut rig).await), "done");
}

#[tokio::test]
async fn a_private_authority_must_be_named_and_a_proxy_is_used() {
    let mut rig = Rig::start().await;
    let bundle = rig.settings["ca_bundle"].take();
    assert_eq!(code(&read(&mut rig).await), "untrusted_certificate");

    let proxy = Proxy::reaching(&[rig.forge.site().front.address()]).await;
    rig.variables["SSL_CERT_FILE"] = bundle;
    rig.variables["HTTPS_PROXY"] = json!(proxy.url());
    assert_eq!(code(&read(&mut rig).await), "done");
    assert!(!proxy.visits().is_empty());
}

#[tokio::test]
async fn no_credential_is_shown_that_github_or_a_proxy_repeats() {
    let mut rig = Rig::start().await;
    let inline = with(with(rig.variables.clone(), KEY_PATH, ""), KEY, rig.key.pkcs8());
    let described = Command::new(PROGRAM).arg("describe").output().unwrap().stdout;
    let described: Value = serde_json::from_slice(&described).unwrap();
    let names = described["secrets"].as_array().unwrap().iter().filter_map(Value::as_str);
    let tokens = names.filter(|name| !name.starts_with("GITHUB_APP_") && !name.ends_with("_URL"));
    let tokens = tokens.map(|name| json!({name: format!("planted+{name}/5f&=")}));

    for variables in tokens.chain([inline]) {
        rig.variables = variables;
        rig.forge.inject(Fault::Echo(422), |_| true);
        assert_holds(&line(&read(&mut rig).await), "[hidden]");
    }

    let (proxy, password) = (Parrot::answering(407, None).await, "planted-proxy-password");
    rig.variables["HTTPS_PROXY"] =
        proxy.front.url().replace("//", &format!("//ci:{password}@")).into();
    let result = read(&mut rig).await;
    assert_eq!(code(&result), "connection_error");
    assert_no_secret(&result.to_string(), &[password]);
}
