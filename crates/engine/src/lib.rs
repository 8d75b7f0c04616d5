//! From a change to its review: select, check, gather evidence, plan, ask, anchor, rank.

mod anchoring;
mod ask;
mod checks;
mod codebase;
mod conclusion;
mod consultation;
mod conversation;
mod defuse;
mod evidence;
mod explain;
mod finder;
mod guidance;
mod lookups;
mod model;
mod names;
mod opencode;
pub mod paths;
mod plan;
mod prompt;
mod select;
mod sequel;
mod settings;
mod source;
mod trial;
mod words;

pub use hermit_core::config::Effort;
use hermit_core::{Change, Review, reply};
use hermit_repo::Repository;
pub use model::{
    ASSUMED_CONTEXT, Limits, ModelChoiceError, ModelError, ModelOptions, Playback, RESERVED_FIELDS,
    Tape, Transcript, Turnstile,
};
pub use opencode::{GatewayPort, OpencodeOptions, Program};
use tokio::time::{Instant, timeout_at};
pub use trial::{Judgement, Sample, Trial};
pub use words::is_comment;

use crate::{
    ask::Answers,
    checks::Checks,
    codebase::Codebase,
    conclusion::Conclusion,
    consultation::Consultation,
    evidence::{Evidence, review_risky_renames},
    explain::Explanation,
    select::{Reviewable, Selection},
    sequel::{Blocks, Earlier},
};

#[derive(Clone, Debug)]
pub struct Options {
    /// `None` runs the model-free checks alone.
    pub model: Option<ModelOptions>,
    /// `None` for the built-in engine.
    pub opencode: Option<OpencodeOptions>,
    /// The operator's addition to the instructions.
    pub rules: Option<String>,
    pub policy_path: String,
    pub max_findings: usize,
    pub effort: Effort,
    /// Wins over the repository's settings, which `effort` and `max_findings` yield to.
    pub forced_effort: Option<Effort>,
    /// Is told the plan, each prompt and reply, and what is dropped.
    pub explain: Option<fn(&str)>,
}

/// Told how many units are done, and how many there are now.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Why a review ran out of time.
pub const OUT_OF_TIME: &str = "the time limit was reached (HERMIT_REPORT_TIMEOUT_SECONDS)";

/// Reviews a change. Whatever goes wrong ends up in the review, and what was found by `deadline`
/// is kept. The one error is a setting that only the model server can show to be missing.
pub async fn review(
    repository: &Repository,
    change: &Change,
    options: &Options,
    deadline: Instant,
    progress: Progress<'_>,
) -> Result<Review, ModelChoiceError> {
    let blank = |reason: String| Review {
        uncommitted: change.uncommitted.is_some(),
        ..Review::failed(change.merge_base.clone(), change.head.clone(), reason)
    };
    let config = &match await_git(deadline, settings::read(repository, change)).await {
        Ok(config) => config,
        Err(reason) => return Ok(blank(reason)),
    };
    let options = &options.under(&config.settings);
    let ignored = &config.settings.ignore.clone().unwrap_or_default().matcher();
    let select = async {
        let selection = Selection::read(repository, change, ignored).await?;
        match options.model {
            Some(_) => review_risky_renames(repository, change, selection).await,
            None => Ok(selection),
        }
    };
    let mut selection = match await_git(deadline, select).await {
        Ok(selection) => selection,
        Err(reason) => return Ok(blank(reason)),
    };
    let blocks = &Blocks::compare(&mut selection.reviewable, &change.brief);
    let codebase = &Codebase::new(repository, change, &selection);
    let has_work =
        selection.reviewable.iter().any(Reviewable::is_due) || !change.brief.questions.is_empty();
    let model = options.model.as_ref().filter(|_| has_work);
    let study = async {
        let checks = Checks::new(codebase);
        let evidence = match model {
            Some(_) => Some(Evidence::gather(codebase, &checks).await?),
            None => None,
        };
        let mut alarms = checks.run().await?;
        Ok((evidence, Earlier::follow(codebase, blocks, &mut alarms).await?, alarms))
    };
    let (evidence, mut earlier, alarms) = match await_git(deadline, study).await {
        Ok(studied) => studied,
        Err(reason) => return Ok(blank(reason)),
    };
    let (explanation, evidence) = (&Explanation::new(options.explain), evidence.as_ref());
    let consultation =
        Consultation { codebase, evidence, blocks, options, config, explanation, deadline };
    let answers = match &options.model {
        Some(model) => consultation.run(model, &mut earlier, progress).await?,
        None => Answers::without_a_model(codebase),
    };
    let conclusion =
        Conclusion { codebase, blocks, cap: options.max_findings, config, explanation };
    Ok(conclusion.reach(blank(String::new()), alarms, earlier, answers))
}

/// Waits for git until `deadline`. All that is known of a failure is logged, and the part that may
/// be published is the error.
pub async fn await_git<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, hermit_repo::Error>>,
) -> Result<T, String> {
    timeout_at(deadline, work).await.map_err(|_| OUT_OF_TIME)?.map_err(|error| {
        tracing::warn!("{}", error.detailed());
        error.publishable()
    })
}
