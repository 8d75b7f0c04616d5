//! The ways in which a forge, or the network before it, lets a request down.

use std::time::{Duration, Instant};

use super::Recorded;
use crate::model::Gate;

#[derive(Clone, Debug)]
pub enum Fault {
    /// This status, and nothing is saved.
    ErrorBeforeSaving(u16),
    /// This status, though the request took effect.
    ErrorAfterSaving(u16),
    /// This status, and the request takes effect a few seconds later.
    ErrorThenSaving(u16),
    DropBeforeSaving,
    DropAfterSaving,
    /// The request takes effect and is never answered.
    HangAfterSaving,
    /// The request is never answered, and takes effect a few seconds later.
    HangThenSaving,
    /// The request waits for the gate, and is lost if its sender has gone by then.
    Held(Gate),
    /// This status with `Retry-After`, and again for every write that comes sooner than that.
    RateLimit(u16),
    /// 403, with a `Retry-After` of five minutes.
    LongRateLimit,
    /// A 307 to the same path on the server at this URL.
    Redirect(String),
    /// This status, with the request's credentials and body.
    Echo(u16),
}

impl Fault {
    /// After which a request that is saved late takes effect.
    pub const DELAY: Duration = Duration::from_millis(2500);
}

pub(super) const RETRY_AFTER: Duration = Duration::from_secs(2);

type Matcher = Box<dyn FnMut(&Recorded) -> bool + Send>;

#[derive(Default)]
pub(super) struct Faults {
    waiting: Vec<(Fault, Matcher)>,
    rate_limit: Option<(Fault, Instant)>,
}

impl Faults {
    pub fn add(&mut self, fault: Fault, matches: Matcher) {
        self.waiting.push((fault, matches));
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// The fault that strikes `request`, which is then used up.
    pub fn strike(&mut self, request: &Recorded) -> Option<Fault> {
        if let Some((fault, since)) = &self.rate_limit
            && since.elapsed() < RETRY_AFTER
            && request.is_write()
        {
            return Some(fault.clone());
        }
        let index = self.waiting.iter_mut().position(|(_, matches)| matches(request))?;
        let (fault, _) = self.waiting.remove(index);
        if matches!(fault, Fault::RateLimit(_)) {
            self.rate_limit = Some((fault.clone(), Instant::now()));
        }
        Some(fault)
    }
}
