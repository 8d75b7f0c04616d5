//! Copes with the blobs that a fetch leaves out for their size.

use hermit_core::Sha;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use crate::{Entry, Error, Repository, git::Git};

const STAND_INS: &str = "refs/stand-ins/";

impl Entry {
    /// The size of a blob that the fetch left out, of which all that is known is that it is over
    /// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES). Such sizes can be added up.
    pub const LEFT_OUT: u64 = 1 << 40;
}

impl Repository {
    /// The size of a blob that is not here.
    pub(crate) fn size_of_missing(&self) -> u64 {
        if self.is_fetched { Entry::LEFT_OUT } else { Entry::ABSENT }
    }

    /// Git cannot compare trees that differ in a blob that it lacks. From now on,
    /// [`with_stand_ins`](Self::with_stand_ins) takes each of these for empty. It keeps its id, so
    /// a rename without edits is still found.
    pub(crate) async fn stand_in_for(&self, blobs: &[&Sha]) -> Result<(), Error> {
        if !blobs.is_empty() {
            let empty = self.git.text(&["hash-object", "-w", "--stdin"]).await?;
            let updates = blobs.iter().map(|id| format!("update {STAND_INS}{id} {empty}\n"));
            self.git
                .feed(&["update-ref", "--stdin"], String::from_iter(updates).as_bytes())
                .await?;
        }
        Ok(())
    }

    pub(crate) fn with_stand_ins(&self) -> Git {
        self.git.clone().env("GIT_REPLACE_REF_BASE", STAND_INS)
    }

    /// Reads the errors of `git grep`, which names each blob that it lacks and goes on. Gives
    /// whether it passed over any that was left out, and the other errors.
    pub(crate) async fn sort_complaints(
        &self,
        errors: impl AsyncRead + Unpin,
    ) -> Result<(bool, String), Error> {
        let (mut lines, mut passed_over, mut others) =
            (BufReader::new(errors).split(b'\n'), false, String::new());
        while let Some(line) = lines.next_segment().await? {
            let line = String::from_utf8_lossy(&line);
            let blob = line.rsplit_once("': unable to read ").map(|(_, id)| id.parse::<Sha>());
            match blob {
                Some(Ok(_)) if self.is_fetched => passed_over = true,
                _ => others += &format!("{line}\n"),
            }
        }
        Ok((passed_over, others))
    }
}
