//! The faults of the forge and the model. Each strikes the next request that suits it.

use std::fmt;

use axum::http::Method;
use hermit_testkit::forge::{Fault, Recorded};
use hermit_testkit::model::{Reply, Task};

use super::World;

#[derive(Clone)]
pub enum Mishap {
    Forge(&'static str, Fault, fn(&Recorded) -> bool),
    Model(&'static str, fn(Reply) -> Reply),
}

impl Mishap {
    pub const ALL: [Self; 12] = [
        Self::Forge("429 to a post", Fault::RateLimit(429), is_a_post),
        Self::Forge("429 to a read", Fault::RateLimit(429), is_a_read),
        Self::Forge("500 to a read", Fault::ErrorBeforeSaving(500), is_a_read),
        Self::Forge("500 to a fetch", Fault::ErrorBeforeSaving(500), is_a_fetch),
        Self::Forge("500 before saving a post", Fault::ErrorBeforeSaving(500), is_a_post),
        Self::Forge("500 after saving a post", Fault::ErrorAfterSaving(500), is_a_post),
        Self::Forge("500, and saves the post later", Fault::ErrorThenSaving(500), is_a_post),
        Self::Forge("hangs up before saving a post", Fault::DropBeforeSaving, is_a_post),
        Self::Forge("hangs up after saving a post", Fault::DropAfterSaving, is_a_post),
        Self::Model("hangs", |_| Reply::hang()),
        Self::Model("falls silent in mid-reply", |reply| reply.cut_by_length().then_stall()),
        Self::Model("hangs up in mid-reply", |reply| reply.cut_by_length().then_reset()),
    ];

    pub fn arm(&self, world: &World) {
        match self.clone() {
            Self::Forge(_, fault, suits) => world.forge.inject(fault, suits),
            Self::Model(_, spoil) => world.spoil_reply(Task::Review, spoil),
        }
    }
}

impl fmt::Display for Mishap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forge(name, ..) => write!(f, "Forge: {name}"),
            Self::Model(name, _) => write!(f, "Model: {name}"),
        }
    }
}

pub fn posts(request: &Recorded, kind: &str) -> bool {
    request.method == Method::POST && request.carries(kind)
}

pub fn is_a_fetch(request: &Recorded) -> bool {
    request.path().ends_with("/git-upload-pack")
}

fn is_a_post(request: &Recorded) -> bool {
    ["finding", "summary", "reply", "notice"].iter().any(|kind| posts(request, kind))
}

fn is_a_read(request: &Recorded) -> bool {
    request.method == Method::GET && !request.is_git()
}
