//! Signed deliveries to a master that strangers flood, from the same address as behind a proxy.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use hermit_testkit::forge::Forge;
use hermit_testkit::master::Signal;
use hermit_testkit::model::Model;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::task::spawn_blocking;

use crate::flood::{Flood, USUAL_BYTES, exchange};
use crate::scene::{Scene, github};
use crate::support::table::{Targets, head, number, row};
use crate::support::{Program, meter};

const DELIVERIES: usize = 200;
const DELIVERIES_A_SECOND: u32 = 40;
const HEAD_START: Duration = Duration::from_secs(3);
const LONGEST_FLOOD: Duration = Duration::from_secs(20);
const SENDERS: usize = 16;
/// A tenth of what GitHub and GitLab wait.
const MOST_WAIT: Duration = Duration::from_secs(1);
/// Half of the chart's limit.
const MOST_MIB: u64 = 256;

enum Tactic {
    /// Sends this, and reads the answer, again and again.
    Repeat(String),
    /// Sends this on each of so many connections, and keeps them open.
    Hold(String, usize),
}

pub async fn measure(program: &Program, targets: &mut Targets) -> Result<()> {
    let open_files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: open_files.maximum, ..open_files })?;
    let keys = String::from_iter((0..20_000).map(|key| format!(r#""{key}":0,"#)));
    let longest = post("/webhook/github", &" ".repeat(10 << 20));
    head(&["Unsigned requests", "Sent", "Signed: median ms", "Slowest ms", "Peak MiB"]);
    for (name, tactic) in [
        ("None", Tactic::Hold(String::new(), 0)),
        ("Small", Tactic::Repeat(post("/webhook/github", "{}"))),
        ("Reports", Tactic::Repeat(post(&format!("/internal/report/{:032}", 0), "{}"))),
        ("200 kB of JSON", Tactic::Repeat(post("/webhook/github", &format!(r#"{{{keys}"":0}}"#)))),
        ("10 MiB", Tactic::Repeat(longest.clone())),
        ("10 MiB, never finished", Tactic::Hold(longest[..longest.len() - 1].into(), 100)),
        ("Headers never finished", Tactic::Hold("POST /webhook/github HTTP/1.1\r\n".into(), 6000)),
    ] {
        let (forge, model) = (github().await, Model::finding_nothing().await);
        let hermit = forge.site().configure(program.hermit().model(&model));
        let mut scene = Scene::customised(forge, model, |_| hermit.capped("-n 4096")).await;
        let (url, master) = (scene.master.url().to_owned(), scene.master.process().id());
        let peak = spawn_blocking(move || meter::peak_kib(master));
        let is_over = Arc::new(AtomicBool::new(false));
        let flood = spawn_blocking({
            let (url, is_over) = (url.clone(), Arc::clone(&is_over));
            move || tactic.pursue(&url, &is_over)
        });

        tokio::time::sleep(HEAD_START).await;
        let signed =
            Flood::new(DELIVERIES, USUAL_BYTES).send(&url, Some(DELIVERIES_A_SECOND)).await;
        is_over.store(true, Ordering::Relaxed);
        let sent = flood.await??;
        scene.master.stop(Signal::KILL).await;

        let (waits, peak) = (signed?.waits, peak.await? >> 10);
        let slowest = waits.iter().copied().max().unwrap_or_default();
        row(&[
            name.into(),
            number(sent),
            format!("{:.1}", meter::median(waits).as_secs_f64() * 1e3),
            targets.judge(number(slowest.as_millis() as usize), slowest < MOST_WAIT),
            targets.judge(peak.to_string(), peak < MOST_MIB),
        ]);
    }
    Ok(())
}

fn post(path: &str, body: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nhost: master\r\nconnection: close\r\nauthorization: Bearer guess\r\n\
         x-github-event: pull_request\r\nx-hub-signature-256: sha256={:064}\r\n\
         content-length: {}\r\n\r\n{body}",
        0,
        body.len()
    )
}

impl Tactic {
    /// Gives how many requests it began. A master may drop any of them.
    fn pursue(&self, url: &str, is_over: &AtomicBool) -> Result<usize> {
        let address: SocketAddr = url.trim_start_matches("http://").parse()?;
        let (start, sent) = (Instant::now(), AtomicUsize::new(0));
        let goes_on = || !is_over.load(Ordering::Relaxed) && start.elapsed() < LONGEST_FLOOD;
        let sender = || {
            let mut held = Vec::new();
            while goes_on() {
                match self {
                    Self::Repeat(request) => drop(exchange(url, request)),
                    Self::Hold(request, count) if held.len() < count.div_ceil(SENDERS) => {
                        let Ok(mut stream) = TcpStream::connect_timeout(&address, MOST_WAIT) else {
                            continue;
                        };
                        stream.write_all(request.as_bytes()).ok();
                        held.push(stream);
                    }
                    Self::Hold(..) => {
                        thread::sleep(Duration::from_millis(50));
                        continue;
                    }
                }
                sent.fetch_add(1, Ordering::Relaxed);
            }
        };
        thread::scope(|scope| (0..SENDERS).for_each(|_| drop(scope.spawn(sender))));
        Ok(sent.into_inner())
    }
}
