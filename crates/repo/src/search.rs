//! Searches one commit's files for a text.

use bstr::ByteSlice;
use hermit_core::{RepoPath, Sha};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{Error, Repository, git::failure};

/// A line that holds what was searched for.
pub struct Hit {
    pub path: RepoPath,
    pub line: u32,
}

impl Repository {
    /// The first `limit` lines that hold `text`, in the text files under `path` that are `wanted`.
    /// Also whether a file was passed over because the fetch left it out.
    pub async fn search(
        &self,
        tree: &Sha,
        text: &str,
        path: &str,
        wanted: impl Fn(&RepoPath) -> bool,
        limit: usize,
    ) -> Result<(Vec<Hit>, bool), Error> {
        let path = if path.is_empty() { "." } else { path };
        let args = ["grep", "-zInF", "-e", text, tree.as_str(), "--", path];
        let mut child = self.git.spawn(&args)?;
        let mut output = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let errors = child.stderr.take().expect("stderr is piped");
        let mut field = async |end| {
            let mut bytes = Vec::new();
            output.read_until(end, &mut bytes).await.map(|_| bytes.pop().map(|_| bytes))
        };
        let read = async {
            let mut hits = Vec::new();
            while let (Some(name), Some(line), Some(_text)) =
                (field(0).await?, field(0).await?, field(b'\n').await?)
            {
                let path = name.split_once_str(":").map(|(_, path)| RepoPath::new(path));
                let line = line.to_str().ok().and_then(|line| line.parse().ok());
                let (path, line) = path.zip(line).ok_or(Error::Unparsable("search"))?;
                if wanted(&path) {
                    hits.push(Hit { path, line });
                }
                if hits.len() == limit {
                    child.start_kill()?;
                    break;
                }
            }
            Ok(hits)
        };
        let (hits, (passed_over, errors)) = tokio::try_join!(read, self.sort_complaints(errors))?;
        // Finding nothing is a failure to git, and a silent one.
        if hits.len() < limit && !child.wait().await?.success() && !errors.is_empty() {
            return Err(failure("grep", &errors));
        }
        Ok((hits, passed_over))
    }
}
