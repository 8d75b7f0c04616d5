//! Opens a thread for each new finding, and says in the older ones what has become of theirs.

use hermit_core::{
    Finding, Standing,
    comment::{self, replies},
    marker::Topic,
    text::count,
};

use super::{
    record::Record,
    speaker::{Speaker, TRIES},
    tolerate,
};
use crate::{Error, Pull, Thread};

impl Speaker<'_> {
    /// Gives a note for the summary if some threads could not be opened.
    pub async fn open_threads(
        &mut self,
        pull: &Pull,
        findings: &[Finding],
    ) -> Result<Option<String>, Error> {
        let forge = &*self.bot.forge;
        let new = |it: &&Finding| it.severity >= self.bot.conduct.inline_from && !it.has_thread;
        let thread = |finding| {
            Some(Thread {
                finding,
                placement: finding.placement?,
                body: self.first_comment(finding),
            })
        };
        let threads: Vec<Thread> = findings.iter().filter(new).filter_map(thread).collect();
        if threads.is_empty() {
            return Ok(None);
        }
        if !forge.make_way_for_threads(self.id).await? {
            let note =
                "This account has a pending review with drafts, which blocks inline comments.";
            return Ok(Some(note.into()));
        }
        for batch in threads.chunks(forge.threads_per_request()) {
            // One bad anchor fails a whole batch, and the answer does not say which.
            if batch.len() == 1 || self.try_threads(pull, batch).await?.is_some() {
                for thread in batch.chunks(1) {
                    self.insist(pull, thread).await?;
                }
            }
        }
        self.reread().await?;
        let refused = threads.iter().filter(|it| !is_posted(&self.record, it)).count();
        let comments = count(refused, "inline comment");
        Ok((refused > 0)
            .then(|| format!("The forge did not accept {comments}, shown here instead.")))
    }

    /// Brings a thread into line with its finding. The first comment is edited last, since its
    /// marker tells the next run that nothing is left to do.
    pub async fn update_thread(&mut self, pull: &Pull, finding: &Finding) -> Result<(), Error> {
        let id = finding.fingerprint;
        let Some(thread) = self.record.thread(id) else { return Ok(()) };
        let is_open = finding.standing.is_open();
        if is_open == thread.says().is_open() || finding.standing == Standing::Resolved {
            return Ok(());
        }
        let (discussion, opening) = (thread.discussion.clone(), thread.opening);
        let standing = if is_open { Standing::Open } else { finding.standing.clone() };
        let mut shown =
            Finding { standing: standing.clone(), ..thread.shown.unwrap_or(finding.clone()) };
        if let Some(text) = replies::notice(finding, pull.head.short()) {
            let body = self.mark(Topic::Notice(id), &standing).append_to(&text);
            let landed = |record: &Record| record.last_notice(id).as_ref() == Some(&standing);
            tolerate("a word in a thread", self.post(Some(opening), &body, landed).await)?;
        }
        let forge = &*self.bot.forge;
        if discussion.resolved == is_open {
            let resolved = forge.resolve(self.id, &discussion, !is_open).await;
            if tolerate("resolving a thread", resolved)? != Some(true) && is_open {
                shown.standing = Standing::Back;
            }
        }
        let edited = forge.edit_comment(self.id, opening, &self.first_comment(&shown)).await;
        tolerate("an edit of a thread", edited).map(drop)
    }

    fn first_comment(&self, finding: &Finding) -> String {
        let text = comment::thread(finding, self.bot.forge.provider());
        self.mark(Topic::Finding(finding.fingerprint), finding).append_to(&text)
    }

    /// Tries one thread until it exists or the forge clearly will not have it.
    async fn insist(&mut self, pull: &Pull, thread: &[Thread<'_>]) -> Result<(), Error> {
        for _ in 0..TRIES {
            if is_posted(&self.record, &thread[0])
                || !self.try_threads(pull, thread).await?.is_some_and(|error| error.is_passing())
            {
                break;
            }
        }
        Ok(())
    }

    /// Posts threads, and gives the forge's error if it had one. The record is then up to date.
    async fn try_threads(
        &mut self,
        pull: &Pull,
        threads: &[Thread<'_>],
    ) -> Result<Option<Error>, Error> {
        let Err(error) = self.bot.forge.post_threads(pull, threads).await else { return Ok(None) };
        // These say nothing about the threads, and each further try would be held against the bot.
        if error.rate_limit().is_some() || error.is_about_the_token() {
            return Err(error);
        }
        let comments = count(threads.len(), "inline comment");
        tracing::warn!("{comments} not accepted on {}: {error}", self.id);
        self.settle(&error, |record| threads.iter().all(|it| is_posted(record, it))).await?;
        self.bot.forge.make_way_for_threads(self.id).await?;
        Ok(Some(error))
    }
}

fn is_posted(record: &Record, thread: &Thread) -> bool {
    record.find(&Topic::Finding(thread.finding.fingerprint)).is_some()
}
