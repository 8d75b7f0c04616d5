//! HERMIT's nouns and pure rules. Nothing here touches the network, the disk or the clock.

pub mod anchor;
mod brief;
mod change;
pub mod comment;
pub mod config;
pub mod credentials;
mod diff;
mod finding;
mod ids;
pub mod markdown;
pub mod marker;
pub mod memory;
pub mod patch;
pub mod rank;
pub mod reply;
mod report;
mod review;
pub mod secrets;
mod suggestion;
pub mod text;
mod turnover;
mod wish;

pub use brief::{Answer, Brief, Place, Purpose, Question, Remark};
pub use change::{
    Change, Person, Provider, PullId, Request, RequestId, RequestKind, Target, Trigger,
};
pub use diff::{FileDiff, Hunk, Line, LineKind, Position, Side};
pub use finding::{Claim, Excerpt, Finding, Fingerprint, Placement, Severity};
pub use ids::{RepoPath, Sha, random_hex};
pub use memory::Standing;
pub use review::{FileOutcome, FileStatus, Review, Status, Usage};
pub use turnover::Turnover;
pub use wish::Wish;

/// The version of the running code.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
