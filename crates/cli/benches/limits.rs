//! Changes, replies and floods far past the limits, with memory and time capped.

#[allow(dead_code, reason = "the master's benchmark uses the rest")]
#[path = "master/flood.rs"]
mod flood;
mod limits {
    pub mod changes;
    pub mod strangers;
}
#[allow(unused, reason = "the tests use the rest")]
#[path = "../tests/serve/sample.rs"]
mod sample;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/serve/scene.rs"]
mod scene;
mod support;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use limits::{changes, strangers};
use support::Program;
use support::table::Targets;

#[derive(Parser)]
struct Arguments {
    /// What to measure
    #[arg(value_enum, default_values = ["changes", "strangers"])]
    parts: Vec<Part>,
    #[command(flatten)]
    program: Program,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Changes,
    Strangers,
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let (Arguments { parts, program }, mut targets) = (Arguments::parse(), Targets::default());
    for part in parts {
        match part {
            Part::Changes => changes::measure(&program, &mut targets).await?,
            Part::Strangers => strangers::measure(&program, &mut targets).await?,
        }
    }
    Ok(targets.verdict())
}
