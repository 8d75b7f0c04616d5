//! The fault run at a size that suits CI. `benches/faults` runs it at any size, and on a cluster.

mod storm;

use hermit_testkit::hermit::Hermit;
use storm::{Plan, World, local::Local};

#[tokio::test]
async fn a_short_fault_run_loses_nothing_and_doubles_nothing() {
    storm::local::enter_namespaces();
    let world = World::start(false).await;
    let local = Local::start(&world, Hermit::new(env!("CARGO_BIN_EXE_hermit"))).await;

    storm::run(&world, &local, Plan { deliveries: 60, seed: 1 }).await;
}
