//! Every key, declared once. Reading, layering, locks and the JSON schemas are made from this.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Effort, Names, Paths,
    read::{self, Fault, Node, Value},
};
use crate::Severity;

macro_rules! keys {
    ($($(#[doc = $help:literal])+ $(#[schemars($hint:meta)])? $key:ident $field:ident: $kind:ty,)+) => {
        /// What one layer says, or several laid over each other.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        pub struct Settings {
            $($(#[doc = $help])+
            $(#[schemars($hint)])?
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub $field: Option<$kind>,)+
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Key { $($key,)+ }

        impl Key {
            pub const ALL: &[Self] = &[$(Self::$key,)+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$key => stringify!($field),)+ }
            }
        }

        impl Settings {
            /// With that one key set.
            pub(super) fn read(key: Key, value: &Node) -> Result<Self, Fault> {
                let mut one = Self::default();
                match key { $(Key::$key => one.$field = Some(Value::read(key.name(), value)?),)+ }
                Ok(one)
            }

            /// The `upper` layer's single values replace these, and its lists continue these.
            pub(super) fn lay(&mut self, upper: Self) {
                $(self.$field = match (self.$field.take(), upper.$field) {
                    (Some(lower), Some(upper)) => Some(upper.over(lower)),
                    (lower, upper) => upper.or(lower),
                };)+
            }

            pub(super) fn agree_on(&self, key: Key, other: &Self) -> bool {
                match key { $(Key::$key => self.$field == other.$field,)+ }
            }
        }
    };
}

keys! {
    /// When HERMIT reviews: `auto` on each push, `on-request` when asked, `shadow` on each push but only into its log, `off` never.
    Mode mode: Mode,
    /// How much is spent on a review.
    Effort effort: Effort,
    /// The lowest severity that is reported. Lesser findings are dropped and counted.
    #[schemars(schema_with = "super::schema::severity")]
    MinSeverity min_severity: Severity,
    /// The most findings in a review. The gravest are kept and the rest counted.
    MaxFindings max_findings: MaxFindings,
    /// The language in which the model writes, such as `German` or `pt-BR`.
    Language language: Language,
    /// Paths that are not reviewed, written as in `.gitignore`.
    Ignore ignore: Paths,
    /// Instructions for the review of certain paths.
    #[schemars(length(max = read::MAX_ITEMS))]
    Rules rules: Vec<Rule>,
    /// Whether a draft waits until it is ready.
    SkipDrafts skip_drafts: bool,
    /// Skip pull requests from these branches. `*` stands for any text, and a leading `!` makes an exception.
    SkipSourceBranches skip_source_branches: Names,
    /// Skip pull requests into these branches. `*` stands for any text, and a leading `!` makes an exception.
    SkipTargetBranches skip_target_branches: Names,
    /// Skip pull requests by these accounts. `*` stands for any text, and a leading `!` makes an exception.
    SkipAuthors skip_authors: Names,
    /// Skip pull requests with any of these labels. `*` stands for any text, and a leading `!` makes an exception.
    SkipLabels skip_labels: Names,
}

impl Key {
    pub(super) fn names() -> Vec<&'static str> {
        Self::ALL.iter().map(|key| key.name()).collect()
    }
}

// Ordered by how much HERMIT does.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Off,
    Shadow,
    OnRequest,
    #[default]
    Auto,
}

impl FromStr for Mode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().replace(['_', ' '], "-").as_str() {
            "off" => Ok(Self::Off),
            "shadow" => Ok(Self::Shadow),
            "on-request" => Ok(Self::OnRequest),
            "auto" => Ok(Self::Auto),
            _ => Err("must be off, shadow, on-request or auto"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MaxFindings(#[schemars(range(min = 1, max = MaxFindings::MOST))] pub usize);

impl MaxFindings {
    pub(crate) const MOST: usize = 1000;
}

impl FromStr for MaxFindings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.parse().ok().filter(|number| (1..=Self::MOST).contains(number));
        number.map(Self).ok_or_else(|| format!("must be a whole number from 1 to {}", Self::MOST))
    }
}

// It stands among the model's instructions, so it has room for a name and no more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Language(#[schemars(length(min = 1, max = Language::MAX_CHARS))] pub String);

impl Language {
    const MAX_CHARS: usize = 40;
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let fits = |it: char| match it.is_ascii() {
            true => it.is_ascii_alphanumeric() || " -_(),".contains(it),
            false => !crate::text::is_hazard(it) && !it.is_whitespace(),
        };
        let is_name = text.starts_with(char::is_alphabetic)
            && text.chars().count() <= Self::MAX_CHARS
            && text.chars().all(fits);
        is_name
            .then(|| Self(text.to_owned()))
            .ok_or("must be the name or the tag of a language, such as German or pt-BR")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Rule {
    /// The paths that it is for, written as in `.gitignore`.
    pub paths: Paths,
    /// What the model is told about them.
    #[schemars(length(min = 1))]
    pub text: String,
}

impl Value for Rule {
    fn read(name: &str, node: &Node) -> Result<Self, Fault> {
        let shape = || {
            Fault::at(node, format!("each of the `{name}` needs `paths` and `text`, neither empty"))
        };
        // In TOML a table runs on to the next heading, which surprises whoever appends a line.
        let advice = |key: &str| {
            let is_known = Key::names().contains(&key) || super::central::OWN_KEYS.contains(&key);
            is_known.then_some("must stand above the rules, or it counts as part of one")
        };
        let (mut paths, mut text) = (Paths::default(), String::new());
        let table = node.get_ref().as_table().ok_or_else(shape)?;
        for entry in read::entries(table, &["paths", "text"], advice) {
            match entry? {
                entry if entry.index == 0 => paths = entry.read()?,
                entry => text = entry.read()?,
            }
        }
        (!paths.is_empty() && !text.is_empty()).then_some(Self { paths, text }).ok_or_else(shape)
    }
}

impl Value for Key {
    fn read(name: &str, node: &Node) -> Result<Self, Fault> {
        let given = String::read(name, node)?;
        let index = read::look_up(&given, &Self::names()).map_err(|it| Fault::at(node, it))?;
        Ok(Self::ALL[index])
    }
}

macro_rules! read_from_text {
    ($($kind:ty),+) => {$(
        impl Value for $kind {
            fn read(name: &str, node: &Node) -> Result<Self, Fault> {
                read::parsed(name, node, str::parse)
            }
        }
    )+};
}

read_from_text!(Mode, Effort, Severity, MaxFindings, Language);
