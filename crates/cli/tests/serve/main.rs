//! `hermit serve` and `hermit review URL`, tested through the real binary against a real Gitea and
//! fakes of GitHub and GitLab.

/// Makes a test of the function `$test` for each forge named.
macro_rules! on_forges {
    ($test:ident: $($forge:ident),+) => {
        mod $test {
            $(
                #[tokio::test]
                async fn $forge() {
                    super::$test(crate::scene::$forge().await).await;
                }
            )+
        }
    };
}

mod app;
mod cache;
mod closing;
mod commands;
mod config;
mod conversation;
mod examples;
mod faults;
mod floods;
mod history;
mod hostile;
mod increments;
mod isolation;
mod large_files;
mod lifecycle;
mod markers;
mod memory;
mod network;
mod orders;
mod placement;
mod polling;
mod published;
mod pull;
mod pushes;
mod questions;
mod reports;
mod requests;
mod review_url;
mod routes;
mod sample;
mod scene;
mod secrets;
mod settings;
mod sharing;
mod statuses;
mod story;
mod sub_path;
mod triggers;
mod untrusted_text;
