//! The embedded store: one SQLite file, owned by one master.

mod clerk;
mod format;

use std::{
    fs::{DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use async_trait::async_trait;
use clerk::Clerk;
use format::{FORMAT_VERSION, Format, SCHEMA};
use hermit_core::PullId;
use rusqlite::{Connection, OptionalExtension};

use super::{Lease, Locks, Revision, Store, StoreError};
use crate::{Gist, Job, JobId, Journal, MasterId, Watched, pull_key};

pub struct SqliteStore {
    /// Apart, so that no read waits for a sync, and no write for a search.
    reader: Clerk,
    writer: Clerk,
    /// No other process has the folder, so a lease need not leave this one.
    leases: Locks,
    master: MasterId,
    _ownership: File,
}

impl SqliteStore {
    /// Opens `jobs.db` in `folder`, making both if need be.
    pub fn open(folder: &Path) -> Result<Self, String> {
        let failed =
            |error: &dyn std::error::Error| format!("cannot use {}: {error}", folder.display());
        // Stored reviews quote private code.
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|it| failed(&it))?;
        let ownership = File::create(folder.join("master.lock")).map_err(|it| failed(&it))?;
        if ownership.try_lock().is_err() {
            return Err(format!(
                "another master is using {}; give each a folder of its own",
                folder.display()
            ));
        }
        let file = folder.join("jobs.db");
        let connect = || Connection::open(&file).map_err(|it| failed(&it));
        let writer = connect()?;
        // Before anything is written, so that a file which is refused stays as it is.
        let setup = match Format::of(&writer).map_err(|it| failed(&it))? {
            Format::Blank => SCHEMA,
            Format::Current => "",
            Format::Later(version) => {
                return Err(format!(
                    "{} was written by a later HERMIT (format {version}); run that, or use another folder",
                    folder.display()
                ));
            }
            Format::Foreign => {
                return Err(format!(
                    "{} does not have the tables of HERMIT's format {FORMAT_VERSION}; move it away, or use another folder",
                    file.display()
                ));
            }
        };
        let setup = format!("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {setup}");
        writer.execute_batch(&setup).map_err(|it| failed(&it))?;
        let reader = connect()?;
        Ok(Self {
            reader: Clerk::start(reader).map_err(|it| failed(&it))?,
            writer: Clerk::start(writer).map_err(|it| failed(&it))?,
            leases: Locks::default(),
            master: MasterId::generate(),
            _ownership: ownership,
        })
    }

    async fn texts(&self, query: &'static str, value: String) -> Result<Vec<String>, StoreError> {
        self.reader
            .read(move |db| {
                db.prepare_cached(query)?.query_map([value], |row| row.get(0))?.collect()
            })
            .await
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn master(&self) -> &MasterId {
        &self.master
    }

    async fn get(&self, id: &JobId) -> Result<Option<(Job, Revision)>, StoreError> {
        let id = id.to_string();
        let row = self.reader.read(move |db| {
            let mut query =
                db.prepare_cached("SELECT job, CAST(revision AS TEXT) FROM jobs WHERE id = ?")?;
            query.query_row([id], |row| Ok((row.get::<_, String>(0)?, row.get(1)?))).optional()
        });
        row.await?.map(|(json, revision)| Ok((parse(&json)?, Revision(revision)))).transpose()
    }

    async fn swap(&self, job: &Job, expected: Option<Revision>) -> Result<bool, StoreError> {
        let statement = match expected {
            None => "INSERT OR IGNORE INTO jobs VALUES (NULL, ?1, ?2, ?3, ?4, ?5 + 1, ?6, ?7)",
            Some(_) => {
                "UPDATE jobs SET pull = ?2, finished = ?3, received_at = ?4, revision = ?5 + 1, job = ?6,
                 gist = ?7 WHERE id = ?1 AND revision = ?5"
            }
        };
        let json = serde_json::to_string(job).map_err(fault)?;
        let revision = expected.map_or(Ok(0_i64), |revision| revision.0.parse()).map_err(fault)?;
        let row = (
            job.id.to_string(),
            pull_key(&job.pull),
            job.is_finished(),
            job.received_at,
            revision,
            json,
            Gist::of(job).to_json().map_err(fault)?,
        );
        Ok(self.writer.write(move |db| db.prepare_cached(statement)?.execute(row)).await? == 1)
    }

    async fn of_pull(&self, pull: &PullId) -> Result<Vec<Job>, StoreError> {
        let rows = self.texts("SELECT job FROM jobs WHERE pull = ?", pull_key(pull)).await?;
        rows.iter().map(|json| parse(json)).collect()
    }

    async fn unfinished(&self) -> Result<Vec<JobId>, StoreError> {
        let query = "SELECT id FROM jobs WHERE finished = ? ORDER BY received_at, rowid";
        Ok(self.texts(query, "0".into()).await?.iter().filter_map(|id| JobId::parse(id)).collect())
    }

    async fn each(&self, visit: &mut (dyn FnMut(Gist) + Send)) -> Result<(), StoreError> {
        // A page at a time, so that no delivery waits for the whole. The index has all that is read.
        let query = "SELECT serial, gist FROM jobs INDEXED BY gists WHERE serial > ? ORDER BY serial LIMIT 500";
        let mut after = 0_i64;
        loop {
            let page = self.reader.read(move |db| {
                let mut query = db.prepare_cached(query)?;
                let rows = query.query_map([after], |row| {
                    Ok((row.get(0)?, parse::<Gist>(row.get_ref(1)?.as_str()?).ok()))
                });
                rows?.collect::<Result<Vec<_>, _>>()
            });
            let page = page.await?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = *last;
            page.into_iter().filter_map(|(_, gist)| gist).for_each(&mut *visit);
        }
    }

    async fn journal(&self) -> Result<(Journal, Option<Revision>), StoreError> {
        let query = "SELECT arrivals, CAST(nullif(revision, 0) AS TEXT) FROM journal";
        let read = move |db: &Connection| db.query_row(query, [], |row| row.try_into());
        let (json, revision): (String, Option<String>) = self.reader.read(read).await?;
        Ok((parse(&json).unwrap_or_default(), revision.map(Revision)))
    }

    async fn swap_journal(
        &self,
        journal: &Journal,
        expected: Option<Revision>,
    ) -> Result<bool, StoreError> {
        let statement = "UPDATE journal SET revision = revision + 1, arrivals = ? WHERE revision = ifnull(?, 0) + 0";
        let row = (serde_json::to_string(journal).map_err(fault)?, expected.map(|it| it.0));
        Ok(self.writer.write(move |db| db.execute(statement, row)).await? == 1)
    }

    async fn check(&self) -> Result<(), StoreError> {
        self.reader.read(|db| db.query_row("SELECT revision FROM journal", [], |_| Ok(()))).await
    }

    async fn forget_finished(&self, time: u64) -> Result<(), StoreError> {
        // A few at a time, so that no delivery waits for all.
        let statement = "DELETE FROM jobs WHERE rowid IN
            (SELECT rowid FROM jobs WHERE finished = 1 AND received_at < ? LIMIT 250)";
        while self.writer.write(move |db| db.execute(statement, [time])).await? > 0 {}
        Ok(())
    }

    async fn watched(&self, repo: &str) -> Result<Option<Watched>, StoreError> {
        let rows = self.texts("SELECT seen FROM repositories WHERE name = ?", repo.into()).await?;
        rows.first().map(|json| parse(json)).transpose()
    }

    async fn all_watched(&self) -> Result<Vec<Watched>, StoreError> {
        let rows =
            self.texts("SELECT seen FROM repositories WHERE name > ?", String::new()).await?;
        rows.iter().map(|json| parse(json)).collect()
    }

    async fn watch(&self, watched: &Watched) -> Result<(), StoreError> {
        let row = (watched.repo.clone(), serde_json::to_string(watched).map_err(fault)?);
        let statement = "REPLACE INTO repositories VALUES (?, ?)";
        self.writer.write(move |db| db.execute(statement, row)).await.map(drop)
    }

    async fn unwatch(&self, repo: &str) -> Result<(), StoreError> {
        let (statement, row) = ("DELETE FROM repositories WHERE name = ?", [repo.to_owned()]);
        self.writer.write(move |db| db.execute(statement, row)).await.map(drop)
    }

    async fn lease(&self, pull: &PullId) -> Result<Lease, StoreError> {
        Ok(Box::new(self.leases.named(&pull_key(pull)).lock_owned().await))
    }
}

fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, StoreError> {
    serde_json::from_str(json).map_err(fault)
}

fn fault(error: impl std::error::Error) -> StoreError {
    StoreError::Failed(error.to_string())
}
