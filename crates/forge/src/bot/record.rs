//! The story of a pull request, as its comments tell it. The contents of markers are defined here,
//! and are a stored format.

use hermit_core::{
    Finding, Fingerprint, Place, PullId, RequestId, Sha, Side, Standing,
    marker::{self, Marker, Seal, Topic},
    memory::Memory,
};
use serde::{Deserialize, Serialize};

use super::Bot;
use crate::{Comment, Discussion, Error};

/// The content of the summary's marker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The merge base and the commit by which the findings' lines are numbered.
    pub base: Sha,
    pub head: Sha,
    /// The last review was complete.
    pub is_complete: bool,
    pub memory: Memory,
    /// The requests that were followed without a reply.
    pub requests: Vec<RequestId>,
}

/// The content of the marker of a reply to `pause` or `resume`. The highest turn holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub turn: u32,
    pub is_paused: bool,
}

/// The content of the marker of a reply that only says why there is no answer yet.
#[derive(Serialize, Deserialize)]
pub struct Apology {
    pub awaits_model: bool,
}

#[derive(Default)]
pub struct Record {
    pub discussions: Vec<Discussion>,
    own: Vec<Own>,
}

/// One of the bot's own comments that has a marker.
pub struct Own {
    pub marker: Marker,
    is_verified: bool,
    discussion: usize,
    pub comment: RequestId,
}

/// A finding's thread.
pub struct FindingThread<'a> {
    pub discussion: &'a Discussion,
    pub opening: RequestId,
    /// As its first comment shows it, unless the marker is damaged.
    pub shown: Option<Finding>,
}

impl FindingThread<'_> {
    /// If its marker is damaged, the forge still knows its place.
    pub fn is_on_code_of(&self, finding: &Finding) -> bool {
        let is_there = |place: &Place| {
            let lines = finding.line..=finding.end_line;
            place.path == finding.path
                && place.line.map_or(finding.side == Side::Old, |it| lines.contains(&it))
        };
        match &self.shown {
            Some(shown) => shown.shares_code_with(finding),
            None => self.discussion.place.as_ref().is_some_and(is_there),
        }
    }

    pub fn says(&self) -> Standing {
        self.shown.as_ref().map(|it| it.standing.clone()).unwrap_or_default()
    }
}

impl Record {
    pub async fn read(bot: &Bot, id: &PullId) -> Result<Self, Error> {
        let seal = Seal { keys: &bot.conduct.marker_keys, pull: id };
        Self::new(bot.forge.discussions(id).await?, bot.forge.own_login().await?, &seal)
    }

    /// Fails if a later release has commented, since all that it said would be said again.
    fn new(discussions: Vec<Discussion>, login: &str, seal: &Seal) -> Result<Self, Error> {
        let comments = discussions.iter().flat_map(|it| &it.comments);
        let mut own = comments.filter(|it| it.author.login == login);
        if let Some(version) = own.find_map(|it| marker::later_version(&it.body)) {
            return Err(Error::LaterMarker(version));
        }
        let mut own = Vec::new();
        for (discussion, Discussion { comments, .. }) in discussions.iter().enumerate() {
            own.extend(comments.iter().filter(|it| it.author.login == login).filter_map(|it| {
                let marker = Marker::find(&it.body)?;
                Some(Own {
                    is_verified: seal.verifies(&marker),
                    marker,
                    discussion,
                    comment: it.id,
                })
            }));
        }
        Ok(Self { discussions, own })
    }

    pub fn find(&self, topic: &Topic) -> Option<&Own> {
        self.own.iter().find(|it| it.marker.topic == *topic)
    }

    pub fn summary(&self) -> Option<&Own> {
        self.own.iter().find(|it| matches!(it.marker.topic, Topic::Summary(_)))
    }

    /// Only a signed one, since it excuses code from review.
    pub fn ledger(&self) -> Option<Ledger> {
        self.summary().filter(|it| it.is_verified)?.marker.content()
    }

    pub fn pause(&self) -> Pause {
        let replies = self.replies().filter(|it| it.is_verified);
        replies
            .filter_map(|it| it.marker.content())
            .max_by_key(|it: &Pause| it.turn)
            .unwrap_or_default()
    }

    pub fn replies(&self) -> impl Iterator<Item = &Own> {
        self.own.iter().filter(|it| matches!(it.marker.topic, Topic::Reply(_)))
    }

    pub fn is_answered(&self, request: RequestId) -> bool {
        let reply = self.find(&Topic::Reply(request));
        reply.is_some_and(|it| !it.marker.content().is_some_and(|it: Apology| it.awaits_model))
    }

    /// What a finding's thread was last told.
    pub fn last_notice(&self, finding: Fingerprint) -> Option<Standing> {
        self.own.iter().rfind(|it| it.marker.topic == Topic::Notice(finding))?.marker.content()
    }

    /// A comment, and the thread that it is in.
    pub fn comment(&self, id: RequestId) -> Option<(&Discussion, &Comment)> {
        let mut all =
            self.discussions.iter().flat_map(|it| it.comments.iter().map(move |own| (it, own)));
        all.find(|(_, comment)| comment.id == id)
    }

    /// Signed or not: whoever may have edited it, the finding has been said.
    pub fn thread(&self, finding: Fingerprint) -> Option<FindingThread<'_>> {
        let own = self.find(&Topic::Finding(finding))?;
        let shown = own.marker.content().map(|it| Finding { fingerprint: finding, ..it });
        Some(FindingThread {
            discussion: &self.discussions[own.discussion],
            opening: own.comment,
            shown,
        })
    }

    pub fn threaded(&self) -> impl Iterator<Item = Fingerprint> {
        self.own.iter().filter_map(Own::finding)
    }

    /// The finding in whose thread a comment is.
    pub fn finding_above(&self, comment: RequestId) -> Option<Fingerprint> {
        let holds = |own: &&Own| {
            self.discussions[own.discussion].comments.iter().any(|it| it.id == comment)
        };
        self.own.iter().filter(|it| it.finding().is_some()).find(holds)?.finding()
    }

    /// The summary's memory, with what only the threads know and what people have done to them.
    /// `signed` is that of the [`Self::ledger`].
    pub fn memory(&self, signed: Option<Memory>) -> Memory {
        let mut memory = signed.unwrap_or_else(|| {
            // An unsigned one still keeps closed findings from being said again.
            let unsigned = self.summary().and_then(|it| it.marker.content::<Ledger>());
            let mut findings = unsigned.map(|it| it.memory.findings).unwrap_or_default();
            findings.retain(|it| !it.standing.is_open());
            Memory { findings, ..Memory::default() }
        });
        for id in self.threaded() {
            if !memory.findings.iter().any(|it| it.fingerprint == id) {
                memory.findings.extend(self.thread(id).and_then(|thread| thread.shown));
            }
        }
        memory.findings.iter_mut().for_each(|finding| self.heed_people(finding));
        memory
    }

    /// Closes a finding whose thread a person has dismissed, resolved or deleted, and opens one whose thread
    /// they have reopened.
    pub fn heed_people(&self, finding: &mut Finding) {
        let thread = self.thread(finding.fingerprint);
        let is_put_away = match &thread {
            Some(thread) => thread.discussion.resolved && thread.says() == Standing::Open,
            None => finding.has_thread,
        };
        finding.has_thread |= thread.is_some();
        match thread.map(|it| it.says()) {
            Some(said) if said.is_settled() => finding.standing = said,
            _ if finding.standing == Standing::Back => finding.standing = Standing::Open,
            _ => {}
        }
        match (&finding.standing, is_put_away) {
            (Standing::Open | Standing::Unchecked, true) => finding.standing = Standing::Resolved,
            (Standing::Resolved, false) if finding.is_models() => {
                finding.standing = Standing::Unchecked
            }
            (Standing::Resolved, false) => finding.standing = Standing::Open,
            _ => {}
        }
    }
}

impl Own {
    fn finding(&self) -> Option<Fingerprint> {
        match self.marker.topic {
            Topic::Finding(id) => Some(id),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use hermit_core::{Person, RequestKind};
    use serde_json::{Value, json};

    use super::*;

    /// These lines are stored on users' forges, so every later release must read them.
    #[test]
    fn version_1_markers_verify_and_are_read_whole() {
        let comment = |(number, line): (u64, &str)| Comment {
            id: RequestId { kind: RequestKind::Comment, number },
            author: Person { id: 1, login: "hermit".into() },
            by_bot: true,
            created_at: 0,
            body: format!("Text\r\n\r\n{line}\r\n"),
        };
        let lines = include_str!("format-1.txt").lines();
        let discussions = (1..).zip(lines.clone()).map(comment).map(Discussion::alone).collect();
        let pull =
            &PullId { repo: "shop/api".into(), project_id: None, installation: None, number: 7 };
        let seal = Seal { keys: &["sample".into()], pull };
        let record = Record::new(discussions, "hermit", &seal).unwrap();

        let verified = record.own.iter().filter(|it| it.is_verified);
        assert!(verified.map(|it| it.marker.to_string()).eq(lines));
        let stored = |index: usize| record.own[index].marker.content::<Value>().unwrap();
        let id = "1".parse().unwrap();
        assert_eq!(json!(record.ledger()), stored(0));
        assert_eq!(json!(record.thread(id).unwrap().shown), stored(1));
        assert_eq!(json!(record.last_notice(id)), stored(2));
        assert_eq!(record.pause(), Pause { turn: 3, is_paused: true });
        assert_eq!(json!(Apology { awaits_model: true }), stored(7));
        assert!(!record.is_answered("c14".parse().unwrap()));
        assert_eq!(json!(record.thread("8".parse().unwrap()).unwrap().shown), stored(8));
    }
}
