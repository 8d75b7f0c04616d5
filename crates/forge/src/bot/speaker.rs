//! Says each thing once. No forge offers a post that is safe to repeat, so what is already there is
//! read from the bot's own comments.

use std::time::Duration;

use hermit_core::{
    Finding, PullId, RequestId,
    comment::replies,
    marker::{Marker, Seal, Topic},
};
use serde::Serialize;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Bot, record::Record, tolerate};
use crate::Error;

/// For how long a post that got no answer, or an error, may still be running on the forge.
pub const SETTLING: Duration = Duration::from_secs(10);
/// It is looked for after each of these pauses, in seconds, before it counts as lost.
const LOOKS: [u64; 4] = [1, 2, 3, 4];
/// Tries at one comment that keeps getting lost.
pub const TRIES: usize = 2;

pub struct Speaker<'a> {
    pub bot: &'a Bot,
    pub id: &'a PullId,
    pub record: Record,
}

impl Speaker<'_> {
    pub fn mark(&self, topic: Topic, content: &impl Serialize) -> Marker {
        Seal { keys: &self.bot.conduct.marker_keys, pull: self.id }.mark(topic, content)
    }

    pub async fn reread(&mut self) -> Result<(), Error> {
        self.record = Record::read(self.bot, self.id).await?;
        Ok(())
    }

    /// Brings the record up to date after a post that failed, and may have landed all the same.
    pub async fn settle(
        &mut self,
        error: &Error,
        landed: impl Fn(&Record) -> bool,
    ) -> Result<(), Error> {
        if !error.is_passing() {
            return self.reread().await;
        }
        let settled = Instant::now() + SETTLING;
        for seconds in LOOKS {
            sleep(Duration::from_secs(seconds)).await;
            if let Err(error) = self.reread().await {
                // The next try knows nothing of this post, so it must not come sooner.
                sleep_until(settled).await;
                return Err(error);
            }
            if landed(&self.record) {
                break;
            }
        }
        Ok(())
    }

    /// Posts in the thread of the comment `under`, or on the timeline, unless it has `landed`.
    /// `false` where the forge cannot reply there.
    pub async fn post(
        &mut self,
        under: Option<RequestId>,
        body: &str,
        landed: impl Fn(&Record) -> bool,
    ) -> Result<bool, Error> {
        let (forge, mut tries) = (&*self.bot.forge, 0);
        while !landed(&self.record) {
            let posted = match under.map(|comment| self.record.comment(comment)) {
                Some(Some((thread, _))) => forge.reply(self.id, thread, body).await,
                Some(None) => Ok(false),
                None => forge.post_comment(self.id, body).await.map(|()| true),
            };
            let error = match posted {
                Err(error) if error.rate_limit().is_none() => error,
                settled => return settled,
            };
            self.settle(&error, &landed).await?;
            tries += 1;
            if !landed(&self.record) && (tries == TRIES || !error.is_passing()) {
                return Err(error);
            }
        }
        Ok(true)
    }

    /// On the timeline, and never again on this pull request.
    pub async fn announce(&mut self, topic: Topic, text: &str) -> Result<(), Error> {
        let body = self.mark(topic.clone(), &()).append_to(text);
        self.post(None, &body, |record| record.find(&topic).is_some()).await?;
        self.reread().await
    }

    /// Replies to a command. It begins no thread, since on GitLab an open one can block a merge.
    pub async fn confirm(
        &mut self,
        to: RequestId,
        text: &str,
        content: &(impl Serialize + Sync),
    ) -> Result<(), Error> {
        if self.record.comment(to).is_some_and(|(thread, _)| thread.is_a_thread()) {
            return self.reply(to, text, None, content).await;
        }
        let body = self.mark(Topic::Reply(to), content).append_to(text);
        self.post(None, &body, |record| record.find(&Topic::Reply(to)).is_some()).await.map(drop)
    }

    /// In the request's thread if it can be, and otherwise on the timeline with a link to it. It
    /// takes the place of an apology.
    pub async fn reply(
        &mut self,
        to: RequestId,
        text: &str,
        about: Option<&Finding>,
        content: &(impl Serialize + Sync),
    ) -> Result<(), Error> {
        let marker = self.mark(Topic::Reply(to), content);
        let landed = |record: &Record| record.find(&Topic::Reply(to)).is_some();
        let (forge, record) = (&*self.bot.forge, &self.record);
        let url = forge.comment_url(self.id, to);
        let linked = marker.append_to(&replies::on_the_timeline(text, url.as_str(), about));
        if let Some(apology) = record.find(&Topic::Reply(to)).filter(|_| !record.is_answered(to)) {
            let is_in_thread = record.comment(apology.comment).is_some_and(|it| it.0.is_a_thread());
            let body = if is_in_thread { marker.append_to(text) } else { linked };
            return forge.edit_comment(self.id, apology.comment, &body).await;
        }
        let in_thread = self.post(Some(to), &marker.append_to(text), landed).await;
        if tolerate("a reply in the thread", in_thread)? != Some(true) {
            self.post(None, &linked, landed).await?;
        }
        Ok(())
    }
}
