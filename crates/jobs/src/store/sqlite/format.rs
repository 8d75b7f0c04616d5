//! The database's tables, and whether a file has them. This is a stored format.

use std::collections::HashSet;

use hermit_core::text::squeeze;
use rusqlite::{Connection, Result};

/// Covers the table and the JSON of a job and of its gist. A change to any needs a new version and a migration.
pub const FORMAT_VERSION: i64 = 1;
pub const SCHEMA: &str = "
    BEGIN;
    CREATE TABLE jobs (
        serial INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        pull TEXT NOT NULL,
        finished INTEGER NOT NULL,
        received_at INTEGER NOT NULL,
        revision INTEGER NOT NULL,
        job TEXT NOT NULL,
        gist TEXT NOT NULL
    );
    CREATE INDEX jobs_of_pull ON jobs (pull);
    CREATE INDEX jobs_by_age ON jobs (finished, received_at);
    CREATE INDEX gists ON jobs (serial, gist);
    CREATE TABLE repositories (name TEXT PRIMARY KEY, seen TEXT NOT NULL);
    CREATE TABLE journal (revision INTEGER NOT NULL, arrivals TEXT NOT NULL);
    INSERT INTO journal VALUES (0, '[]');
    PRAGMA user_version = 1;
    COMMIT;
";

pub enum Format {
    Blank,
    Current,
    Later(i64),
    /// Whatever version it claims.
    Foreign,
}

impl Format {
    pub fn of(database: &Connection) -> Result<Self> {
        let version: i64 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let (found, model) = (definitions(database)?, Connection::open_in_memory()?);
        model.execute_batch(SCHEMA)?;
        Ok(match version {
            0 if found.is_empty() => Self::Blank,
            // A tool for backups may have added tables of its own.
            FORMAT_VERSION if found.is_superset(&definitions(&model)?) => Self::Current,
            _ if version > FORMAT_VERSION => Self::Later(version),
            _ => Self::Foreign,
        })
    }
}

fn definitions(database: &Connection) -> Result<HashSet<String>> {
    let mut query = database.prepare("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL")?;
    query.query_map([], |row| Ok(squeeze(row.get_ref(0)?.as_str()?)))?.collect()
}
