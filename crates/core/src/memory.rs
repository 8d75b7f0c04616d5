//! What HERMIT remembers of a pull request between reviews. It is kept in the markers of its own
//! comments, so this is a stored format.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Finding, Sha};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    /// What the model has reviewed.
    pub blocks: Vec<Block>,
    /// All that was ever said, the open findings first.
    pub findings: Vec<Finding>,
    /// What the change does, in the model's words.
    pub overview: Option<String>,
    /// How many findings the last review made and did not give.
    pub withheld: usize,
}

/// A run of changed lines: a hunk's, or a part of a long one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub id: BlockId,
    /// The definitions that its lines belong to.
    pub owns: Vec<NameId>,
    /// The names on its lines that other blocks own.
    pub uses: Vec<NameId>,
    /// A byte of each line's hash, in hexadecimal. Enough to tell which lines an edit left alone.
    pub lines: String,
}

/// 128 bits, so that no author can make a harmless block and a harmful one that share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlockId(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NameId(u32);

/// What has become of a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Open,
    /// Open, but its code has changed and the model has yet to say whether that fixed it.
    Unchecked,
    /// Open again, in a thread that is still marked as resolved. Only that thread says so.
    Back,
    /// As of this commit.
    Fixed(Sha),
    /// Its code stands, but is no longer part of the change.
    Elsewhere,
    /// A person resolved or deleted its thread. It is open again if they reopen that.
    Resolved,
    Dismissed,
    /// HERMIT agreed that it was wrong.
    Withdrawn,
}

impl Standing {
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open | Self::Unchecked | Self::Back)
    }

    /// Whether a push closed it, which another push can undo.
    pub fn has_passed(&self) -> bool {
        matches!(self, Self::Fixed(_) | Self::Elsewhere)
    }

    /// Whether talk closed it, which no review undoes.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Dismissed | Self::Withdrawn)
    }
}

impl Block {
    pub fn describe_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
        hex::encode(lines.flat_map(|line| digest::<1>([line])).collect::<Vec<_>>())
    }

    /// Each line's byte beside the one before it, and then the last line's beside nothing. A byte
    /// alone would too often be the same by chance.
    pub fn line_pairs(&self) -> Vec<[Option<u8>; 2]> {
        let bytes = hex::decode(&self.lines).unwrap_or_default().into_iter().map(Some);
        let padded: Vec<_> = [None].into_iter().chain(bytes).chain([None]).collect();
        padded.windows(2).map(|pair| [pair[0], pair[1]]).collect()
    }
}

impl BlockId {
    pub fn of<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        Self(hex::encode(digest::<16>(parts)))
    }

    /// For a second block just like it.
    pub fn next(&self) -> Self {
        Self::of([&self.0])
    }
}

impl NameId {
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self(u32::from_be_bytes(digest([name])))
    }

    /// A draw by lot that always falls the same way for the same text.
    pub fn is_one_in(self, odds: u32) -> bool {
        self.0.is_multiple_of(odds)
    }

    pub fn bytes(self) -> [u8; 4] {
        self.0.to_be_bytes()
    }
}

pub(crate) fn digest<const BYTES: usize>(
    parts: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> [u8; BYTES] {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_be_bytes());
        hash.update(part);
    }
    *hash.finalize().first_chunk().expect("no more bytes are wanted than the hash has")
}

impl Memory {
    /// Forgets some of what costs least to lose, and says whether there was any. A forgotten block
    /// is reviewed again, and a fixed finding that has a thread is remembered there too.
    pub fn shrink(&mut self) -> bool {
        if self.blocks.iter().any(|block| !block.lines.is_empty()) {
            self.blocks.iter_mut().for_each(|block| block.lines.clear());
            return true;
        }
        let count = self.findings.len();
        self.findings.retain(|it| !(it.has_thread && it.standing.has_passed()));
        if self.findings.len() < count {
            return true;
        }
        match (self.blocks.len(), count) {
            (0, 0) => return self.overview.take().is_some(),
            (0, _) => self.findings.truncate(count * 3 / 4),
            (blocks, _) => self.blocks.truncate(blocks * 3 / 4),
        }
        true
    }
}
