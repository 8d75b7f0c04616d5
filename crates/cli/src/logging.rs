//! Logs go to standard error, with no secret in them.

mod json;

use std::{
    collections::VecDeque,
    io::{self, Write},
    sync::{Mutex, OnceLock},
};

use hermit_core::{secrets, text::printable};
use hermit_jobs::REPORTED_WARNINGS;
use tracing::Level;
use tracing_subscriber::{
    Layer,
    filter::{Targets, filter_fn},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use crate::settings::{Reader, catalog::*, parse};

static WARNINGS: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());
static IS_JSON: OnceLock<bool> = OnceLock::new();

#[derive(PartialEq)]
pub enum Audience {
    /// Needs no timestamps, and gets no JSON.
    Person,
    LogFile,
    /// A reviewer's warnings are also kept for its report.
    Master,
}

pub fn start(reader: &mut Reader, audience: Audience) {
    let level = reader.value(&LOG_LEVEL, parse::log_level);
    let format = reader.value(&LOG_FORMAT, parse::one_of(&["text", "json"]));
    let is_json = *IS_JSON.get_or_init(|| format == "json" && audience != Audience::Person);
    // Libraries log only their errors: their debug output can hold headers and addresses.
    let filter = Targets::new().with_default(Level::ERROR).with_target("hermit", level);
    let text = fmt::layer().with_target(false).with_writer(|| Lines(write));
    let lines = match audience {
        _ if is_json => json::Json.boxed(),
        Audience::Person => text.without_time().boxed(),
        _ => text.boxed(),
    };
    let kept = (audience == Audience::Master).then(|| {
        let bare = fmt::layer().with_target(false).with_level(false).without_time();
        let warnings = filter_fn(|it| it.is_event() && *it.level() <= Level::WARN);
        bare.with_writer(|| Lines(keep)).with_filter(warnings)
    });
    tracing_subscriber::registry().with(filter).with(lines).with(kept).init();
}

/// Why the process ends.
pub fn last_words(message: &str) {
    match IS_JSON.get() {
        Some(true) => tracing::error!("{message}"),
        _ => eprintln!("error: {}", printable(&secrets::hide(message))),
    }
}

/// The latest of them.
pub fn kept_warnings() -> VecDeque<String> {
    WARNINGS.lock().expect("no holder panics").clone()
}

fn keep(line: &str) {
    let mut kept = WARNINGS.lock().expect("no holder panics");
    if kept.len() == REPORTED_WARNINGS {
        kept.pop_front();
    }
    kept.push_back(line.trim().to_owned());
}

/// In one write, since a master and its reviewers share the stream.
fn write(line: &str) {
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Gets each line in one write, and hands it on without its secrets.
struct Lines(fn(&str));

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0(&secrets::hide(&String::from_utf8_lossy(line)));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
