//! Where settings come from: the environment and, behind it, a `.env` file.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use super::catalog::GROUPS;

pub const DOTENV: &str = ".env";
pub(super) const FILE_SUFFIX: &str = "_FILE";
/// A local reviewer gets its settings as variables, and Linux allows 128 KiB for one.
const MAX_FILE_BYTES: usize = 100 << 10;

#[derive(Default)]
pub struct Source {
    /// By name in upper case.
    values: BTreeMap<String, String>,
    pub(super) problems: Vec<String>,
    /// The files that hold settings which no reviewer may see.
    pub private_files: Vec<PathBuf>,
}

impl Source {
    pub fn environment() -> Self {
        let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
        // Sorted, so that `https_proxy` wins over `HTTPS_PROXY`, as it does in curl.
        let variables: BTreeMap<_, _> =
            std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
        let mut source = Self::default();
        variables.iter().for_each(|(name, value)| source.set(name, value));
        source.read_files(&Self::default());
        source.remember_secrets();
        source
    }

    /// As [`Self::for_a_command`], and the person is told of what looks wrong.
    pub async fn for_a_checkout() -> Self {
        let source = Self::for_a_command().await;
        source.strangers().iter().for_each(|stranger| eprintln!("warning: {stranger}"));
        source
    }

    /// A command may be run in the checkout of a change, whose `.env` could send the code and the
    /// tokens anywhere.
    pub async fn for_a_command() -> Self {
        let mut source = Self::environment();
        if Path::new(DOTENV).is_file() {
            let objection = match hermit_repo::is_tracked(DOTENV).await {
                Some(true) => Some("git tracks"),
                // The checkout may be an archive.
                None => source.get("CI").map(|_| "this CI job's checkout may have brought"),
                Some(false) => None,
            };
            match objection {
                Some(who) => eprintln!("note: {who} {DOTENV}, so no setting is read from it"),
                None => source = source.with_dotenv(),
            }
        }
        source
    }

    /// Adds what `.env` has and the environment lacks.
    pub fn with_dotenv(mut self) -> Self {
        // Python projects often call their virtual environment that.
        if !Path::new(DOTENV).exists() || Path::new(DOTENV).is_dir() {
            return self;
        }
        match std::fs::read(DOTENV) {
            Ok(bytes) => {
                let mut file = Self::parse(&bytes);
                file.read_files(&self);
                file.remember_secrets();
                self.values.iter().for_each(|(name, value)| file.set(name, value));
                file.problems.extend(self.problems);
                file.private_files.extend(self.private_files);
                self = file;
            }
            Err(error) => self.problems.push(format!("{DOTENV} cannot be read: {error}")),
        }
        self
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn is_empty(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(String::is_empty)
    }

    pub fn is_in_cluster(&self) -> bool {
        self.get("KUBERNETES_SERVICE_HOST").is_some()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// Gives each `NAME` the content of the file in `NAME_FILE`, unless `above` has it. No problem
    /// shows the path, which might be the secret itself.
    fn read_files(&mut self, above: &Self) {
        let settings = GROUPS.iter().flat_map(|(_, settings)| *settings);
        for setting in settings.filter(|it| it.name.starts_with("HERMIT_")) {
            let (name, pointer) = (setting.name, format!("{}{FILE_SUFFIX}", setting.name));
            let path = self.get(&pointer).filter(|_| above.get(name).is_none());
            let Some(path) = path.map(PathBuf::from) else { continue };
            match read_value(&path) {
                _ if self.get(name).is_some() => {
                    self.problems.push(format!("{name} and {pointer} are both set; keep one"));
                }
                Ok(value) => self.set(name, &value),
                Err(problem) => {
                    self.problems.push(format!("{pointer} names a file that {problem}"))
                }
            }
            self.private_files.extend((!setting.scope.reaches_reviewers()).then_some(path));
        }
    }

    /// An empty value replaces no other.
    fn set(&mut self, name: &str, value: &str) {
        let slot = self.values.entry(name.to_uppercase()).or_default();
        if !value.trim().is_empty() {
            value.trim().clone_into(slot);
        }
    }

    /// The dotenv crates expand `$` inside a secret, refuse unquoted spaces and print the line that
    /// they fail on, so the format is read here.
    fn parse(bytes: &[u8]) -> Self {
        let mut source = Self::default();
        let text = hermit_core::text::from_saved(bytes);
        let mut lines = text.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let line = line.trim_start();
            let entry = line.strip_prefix("export ").unwrap_or(line).split_once('=');
            let problem = match entry.map(|(name, rest)| (name.trim(), rest)) {
                _ if line.is_empty() || line.starts_with('#') => continue,
                Some((name, rest)) if !name.contains(char::is_whitespace) => {
                    match value(rest, lines.by_ref().map(|(line, _)| line)) {
                        Some(value) => {
                            source.set(name, &value);
                            continue;
                        }
                        None => "has a quote that does not close at the end of the value",
                    }
                }
                _ => "is not NAME=value",
            };
            source.problems.push(format!("{DOTENV} line {number} {problem}"));
        }
        // Without a setting of ours it is another program's file.
        if text.to_uppercase().contains("HERMIT_") { source } else { Self::default() }
    }
}

fn read_value(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|it| it.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    let size = read.map_err(|error| format!("cannot be read: {error}"))?;
    match hermit_core::text::from_saved(&bytes) {
        _ if size > MAX_FILE_BYTES => Err(format!("is over {} KiB", MAX_FILE_BYTES >> 10)),
        text if text.contains('\0') => Err("is not text".into()),
        text if text.trim().is_empty() => Err("is empty".into()),
        text => Ok(text),
    }
}

/// What stands after `=`, without quotes or a comment. A quoted value may go on over `more` lines.
fn value<'a>(rest: &'a str, more: impl Iterator<Item = &'a str>) -> Option<String> {
    let Some(quote) = rest.trim_start().chars().next().filter(|it| matches!(it, '"' | '\'')) else {
        let comment = rest.match_indices('#').find(|(at, _)| rest[..*at].ends_with([' ', '\t']));
        return Some(rest[..comment.map_or(rest.len(), |(at, _)| at)].to_owned());
    };
    let mut value = String::new();
    for line in [&rest.trim_start()[1..]].into_iter().chain(more) {
        let mut characters = line.chars();
        while let Some(character) = characters.next() {
            let after = characters.as_str();
            if character == quote {
                return matches!(after.trim_start().chars().next(), None | Some('#'))
                    .then_some(value);
            }
            let escapes = quote == '"' && character == '\\' && after.starts_with(['"', '\\', 'n']);
            value.push(match escapes {
                true => characters.next().map(|it| if it == 'n' { '\n' } else { it })?,
                false => character,
            });
        }
        value.push('\n');
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        for file in [
            b"HERMIT_A=don't pay $5\nHERMIT_B={\"k\": \"a#b\\n\"}\n".to_vec(),
            b"\xEF\xBB\xBFHERMIT_A=don't pay $5\r\nHERMIT_B={\"k\": \"a#b\\n\"}".to_vec(),
            b"# note\n\n  hermit_a = \"don't pay $5\"  # why\nexport HERMIT_B='{\"k\": \"a#b\\n\"}' \n \n".to_vec(),
            b"HERMIT_C= # none\n  # note\nHERMIT_A=don't pay $5 # why\nHERMIT_B={\"k\": \"a#b\\n\"}\n".to_vec(),
            b"HERMIT_A=don't pay $5\rHERMIT_B={\"k\": \"a#b\\n\"}\r".to_vec(),
            utf16("\u{FEFF}HERMIT_A=don't pay $5\r\nHERMIT_B={\"k\": \"a#b\\n\"}\r\n"),
        ] {
            let source = Source::parse(&file);
            let read: Vec<_> = source.values.keys().filter_map(|name| Some(format!("{name}={}", source.get(name)?))).collect();
            assert_eq!(read, ["HERMIT_A=don't pay $5", "HERMIT_B={\"k\": \"a#b\\n\"}"]);
            assert_eq!(source.problems, [""; 0]);
        }
    }

    #[test]
    fn a_quoted_value_may_span_lines_and_hold_quotes() {
        let source = Source::parse(b"HERMIT_A=\"# Rules\r\n\\\"one\\\"\\ntwo\"\r\n");
        assert_eq!(source.get("HERMIT_A"), Some("# Rules\n\"one\"\ntwo"));
        assert_eq!(Source::parse(b"HERMIT_A='one\nHERMIT_B='two'\n").problems.len(), 1);
    }

    #[test]
    fn a_broken_line_is_named_without_its_content() {
        let source = Source::parse(b"HERMIT_A=1\ns3cret\nHERMIT_B=2\n");
        assert_eq!(source.problems, [".env line 2 is not NAME=value"]);
    }
}
