//! The fault run of `tests/faults`, at any size, with local reviewers or on the test cluster.

mod cluster;
#[path = "../../tests/faults/storm/mod.rs"]
mod storm;
#[path = "../support/mod.rs"]
mod support;

use clap::Parser;
use cluster::Cluster;
use hermit_testkit::cluster::Namespace;
use storm::{Plan, World, local::Local};
use support::Program;

#[derive(Parser)]
struct Arguments {
    /// The least number of deliveries, duplicates included
    #[arg(long, default_value_t = 1000)]
    deliveries: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Install the chart with three masters; for use inside `scripts/cluster exec`
    #[arg(long)]
    cluster: bool,
    /// Let masters look for missed deliveries, which can hide a job that was lost
    #[arg(long)]
    polling: bool,
    #[command(flatten)]
    program: Program,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Arguments { deliveries, seed, cluster, polling, program } = Arguments::parse();
    if !cluster {
        storm::local::enter_namespaces();
    }
    let (world, plan) = (World::start(polling).await, Plan { deliveries, seed });
    if cluster {
        let namespace = Namespace::create().await;
        storm::run(&world, &Cluster::install(&world, &namespace).await, plan).await;
    } else {
        storm::run(&world, &Local::start(&world, program.hermit()).await, plan).await;
    }
}
