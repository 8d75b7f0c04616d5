//! Fake forges, a scripted model and real services for the tests.
pub mod browser;
pub mod cluster;
pub mod forge;
pub mod hermit;
pub mod llama;
pub mod master;
pub mod model;
pub mod nesting;
pub mod net;
pub mod openapi;
pub mod repo;
pub mod secrets;
pub mod text;
pub mod tools;
pub mod trace;
pub mod wait;
