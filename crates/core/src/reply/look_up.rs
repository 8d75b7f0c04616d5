//! What a model may ask to see.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The comments here are the descriptions that the model reads.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "name", content = "arguments", rename_all = "lowercase")]
pub enum LookUp {
    /// The diff to review.
    Diff {
        /// One changed file. Leave out for the whole diff.
        path: Option<String>,
    },
    /// Numbered lines of a file.
    Read {
        path: String,
        #[serde(default, deserialize_with = "line_number")]
        start: Option<u32>,
        #[serde(default, deserialize_with = "line_number")]
        end: Option<u32>,
        /// `old` for the file before the change.
        side: Option<Version>,
    },
    /// The lines that hold a text, after the change.
    Search {
        /// Exact text from one line, not a pattern.
        text: String,
        /// A folder or file to keep to.
        path: Option<String>,
    },
    /// The entries of a folder, after the change.
    List { path: Option<String> },
    /// The code of each function, type or constant of a name.
    Definition { name: String },
    /// The lines that hold a name as a whole word.
    References { name: String },
}

impl fmt::Display for LookUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Diff { .. } => write!(f, "The diff"),
            Self::Read { path, .. } => write!(f, "Lines of {path}"),
            Self::Search { text, .. } => write!(f, "Lines that hold `{text}`"),
            Self::List { path } => write!(f, "Entries of {}", path.as_deref().unwrap_or(".")),
            Self::Definition { name } => write!(f, "Definitions of `{name}`"),
            Self::References { name } => write!(f, "References to `{name}`"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Version {
    New,
    Old,
}

/// Models often put a number in quotes.
fn line_number<'de, D: Deserializer<'de>>(given: D) -> Result<Option<u32>, D::Error> {
    let given = Value::deserialize(given)?;
    let number = given.as_u64().or_else(|| given.as_str()?.trim().parse().ok());
    Ok(number.map(|number| number.try_into().unwrap_or(u32::MAX)))
}
