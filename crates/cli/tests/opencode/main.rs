//! The opencode engine, tested through the real binary with the real opencode. A run of opencode
//! takes seconds, so each test checks all that its run can show.

mod agent;
mod config;
mod doctor;
mod eval;
mod failures;
mod guards;
mod instructions;
mod look_ups;
mod network;
mod reviews;
mod settings;

// Shared with the tests of the built-in engine, which use the rest of them.
#[path = "../serve/hostile.rs"]
mod hostile;
#[allow(dead_code, unused_imports)]
#[path = "../serve/sample.rs"]
mod sample;
#[allow(dead_code)]
#[path = "../serve/scene.rs"]
mod scene;
#[allow(dead_code)]
#[path = "../eval/shop.rs"]
mod shop;
#[allow(dead_code)]
#[path = "../review/support.rs"]
mod support;
