//! Each case stands beside a small change with a defect, which must still be found.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hermit_testkit::forge::{Forge, Source};
use hermit_testkit::hermit::Hermit;
use hermit_testkit::master::Signal;
use hermit_testkit::model::{Model, Reply};
use hermit_testkit::nesting::nested_files;
use hermit_testkit::repo::Repo;
use serde_json::Value;
use tokio::task::spawn_blocking;

use crate::sample::{self, CART, FEATURE};
use crate::scene::{Scene, github};
use crate::support::table::{Targets, head, row};
use crate::support::{Program, meter};

/// A quarter of what a pod may use.
const MOST_MIB: u64 = 512;
const MOST_ELAPSED: Duration = Duration::from_secs(30);
const LOOPS_ON: &str = "loops.py";

type Files = Vec<(String, String)>;

/// Its name, its files, and how the review must account for them.
type Case = (&'static str, fn() -> Files, &'static str);

/// The small change has a file that is reviewed and one that is skipped.
const CASES: [Case; 5] = [
    (
        "A 1 GB file",
        || vec![("dump.csv".into(), "1,2,3,4,5\n".repeat(100_000_000))],
        "1 of 3 changed files, 2 skipped",
    ),
    (
        "A 50 MB line",
        || vec![("bundle.js".into(), "x=1;".repeat(12_500_000))],
        "1 of 3 changed files, 2 skipped",
    ),
    (
        "100,000 files",
        || {
            let file = |at| (format!("vendor/{}/{at}.py", at / 100), format!("number = {at}\n"));
            (0..100_000).map(file).collect()
        },
        "1 of 100002 changed files, 1 skipped, 100000 failed",
    ),
    (
        "34 files, 100,000 levels deep",
        || nested_files(100_000).collect(),
        "35 of 36 changed files, 1 skipped",
    ),
    (
        "An endless reply",
        // Too long for the request that has the defect.
        || vec![(LOOPS_ON.into(), (0..3000).map(|at| format!("number_{at} = {at}\n")).collect())],
        "1 of 3 changed files, 1 skipped, 1 failed",
    ),
];

struct Outcome {
    elapsed: Duration,
    peak_kib: u64,
    /// What a person reads of the review.
    text: String,
}

pub async fn measure(program: &Program, targets: &mut Targets) -> Result<()> {
    head(&["Beside a small change", "Through", "Elapsed s", "Peak MiB", "Its defect", "Coverage"]);
    for case @ (_, files, _) in CASES {
        let forge = github().await;
        let hermit = |model: &Model| {
            let (memory, time) = (MOST_MIB << 10, MOST_ELAPSED.as_secs());
            let hermit = program.hermit().model(model);
            hermit.capped(&format!("-d {memory}")).capped(&format!("-t {time}"))
        };
        let model = model().await;
        let (local, served) = (hermit(&model), forge.site().configure(hermit(&model)));
        let mut scene = Scene::customised(forge, model, |_| served).await;
        let local = local.in_dir(scene.repo.path());

        let uncommitted = uncommitted(&local, &scene.repo, files()).await?;
        uncommitted.print(case, "Uncommitted", targets);
        scene.repo.import("feature", files());
        review(&local, &["--head", "feature"]).await?.print(case, "`review`", targets);
        serve(&mut scene).await?.print(case, "`serve`", targets);
    }
    Ok(())
}

async fn model() -> Model {
    let reviewing = Model::start(|request| match () {
        () if request.shows(CART) => Reply::findings([sample::on_added_line()]),
        () if request.shows(LOOPS_ON) => Reply::content("").then_endless("And so on. "),
        () => Reply::no_findings(),
    });
    reviewing.await
}

async fn uncommitted(hermit: &Hermit, repo: &Repo, files: Files) -> Result<Outcome> {
    for (path, text) in files {
        repo.write(path, text);
    }
    let outcome = review(hermit, &[]).await;
    repo.git(&["clean", "--force", "-d", "--quiet"]);
    outcome
}

async fn review(hermit: &Hermit, options: &[&str]) -> Result<Outcome> {
    let mut command = hermit.command(&[&["review", "--format=json"], options].concat());
    let start = Instant::now();
    let child = command.stdout(std::process::Stdio::piped()).spawn()?;
    let id = child.id().context("no process id")?;
    let peak = spawn_blocking(move || meter::peak_kib(id));
    let report = child.wait_with_output().await?.stdout;
    let elapsed = start.elapsed();
    let report: Value = serde_json::from_slice(&report).unwrap_or_default();
    let text = format!("{} {}", report["findings"], report["summary"]);
    Ok(Outcome { elapsed, peak_kib: peak.await?, text })
}

/// From the delivery to the summary. The memory is the master's and its reviewer's together.
async fn serve(scene: &mut Scene<impl Forge>) -> Result<Outcome> {
    scene.forge.push(&scene.repo, Source::Origin, "feature").await;
    let master = scene.master.process().id();
    let peak = spawn_blocking(move || meter::peak_kib(master));
    let (pull, _) = scene.propose(&FEATURE).await;
    let start = Instant::now();
    let text = scene.reviewed(pull).await.body;
    let elapsed = start.elapsed();
    scene.master.stop(Signal::KILL).await;
    Ok(Outcome { elapsed, peak_kib: peak.await?, text })
}

impl Outcome {
    fn print(&self, (name, _, expected): Case, way: &str, targets: &mut Targets) {
        let is_found = self.text.contains(&sample::on_added_line().title);
        let coverage = self.text.split_once("Reviewed ").and_then(|(_, it)| it.split_once('.'));
        let coverage = coverage.map_or("none", |(it, _)| it);
        let (elapsed, peak) = (self.elapsed, self.peak_kib >> 10);
        row(&[
            name.into(),
            way.into(),
            targets.judge(format!("{:.1}", elapsed.as_secs_f64()), elapsed < MOST_ELAPSED),
            targets.judge(peak.to_string(), peak < MOST_MIB),
            targets.judge(if is_found { "found" } else { "missed" }.into(), is_found),
            targets.judge(coverage.into(), coverage == expected),
        ]);
    }
}
