//! What the SQLite store must keep opening.

use hermit_core::PullId;
use hermit_jobs::{Gist, JobId, SqliteStore, Store};

fn folder_with(sql: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    rusqlite::Connection::open(folder.path().join("jobs.db")).unwrap().execute_batch(sql).unwrap();
    folder
}

#[tokio::test]
async fn a_version_1_database_opens_whole() {
    let sql = include_str!("format-1.sql");
    let folder = folder_with(sql);
    let store = SqliteStore::open(folder.path()).unwrap();
    let pull = PullId { repo: "shop/api".into(), project_id: None, installation: None, number: 7 };
    let jobs = store.of_pull(&pull).await.unwrap();
    assert_eq!(jobs.len(), 9);
    for job in &jobs {
        assert!(sql.contains(&serde_json::to_string(job).unwrap()), "{} lost something", job.id);
    }
    let mut gists = Vec::new();
    store.each(&mut |gist| gists.push(gist)).await.unwrap();
    assert_eq!(gists, Vec::from_iter(jobs.iter().map(Gist::of)));
    let (journal, _) = store.journal().await.unwrap();
    assert_eq!(journal.arrivals().len(), 6);
    assert!(sql.contains(&serde_json::to_string(&journal).unwrap()));
    let watched = store.watched("shop/api").await.unwrap().unwrap();
    assert!(sql.contains(&serde_json::to_string(&watched).unwrap()));
    let unfinished = store.unfinished().await.unwrap();
    assert_eq!(unfinished.len(), 5);
    assert_eq!(Some(&unfinished[0]), JobId::parse(&"1".repeat(32)).as_ref());
}

#[test]
fn a_later_or_a_foreign_database_is_refused_and_left_as_it_is() {
    let sample = include_str!("format-1.sql");
    let foreign = "jobs.db does not have the tables of HERMIT's format 1; move it away";
    for (sql, words) in [
        (format!("{sample} PRAGMA user_version = 2"), "written by a later HERMIT (format 2)"),
        (format!("{sample} ALTER TABLE jobs RENAME gist TO other"), foreign),
        (format!("{sample} DROP TABLE journal"), foreign),
        (format!("{sample} DROP INDEX gists"), foreign),
        ("CREATE TABLE jobs (id, state); PRAGMA user_version = 1".into(), foreign),
        ("CREATE TABLE orders (id)".into(), foreign),
    ] {
        let folder = folder_with(&sql);
        let bytes = || std::fs::read(folder.path().join("jobs.db")).unwrap();
        let before = bytes();

        let refusal = SqliteStore::open(folder.path()).err().unwrap();

        assert!(refusal.contains(words), "{refusal}");
        assert!(bytes() == before, "{refusal}");
    }
    let with_more = folder_with(&format!("{sample} CREATE TABLE backups (time); ANALYZE"));
    SqliteStore::open(with_more.path()).unwrap();
}

#[test]
fn a_second_master_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let _first = SqliteStore::open(folder.path()).unwrap();
    assert!(SqliteStore::open(folder.path()).err().unwrap().contains("another master"));
}
