//! The names that a change removes or alters, and those that its new lines rely on.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap, HashSet},
};

use hermit_core::{Line, LineKind, Position};
use hermit_syntax::{Definition, Kind, UseKind};

use super::{
    distinct,
    enclosing::Owners,
    readers::{Field, written},
};
use crate::{
    finder::Finder,
    paths::{is_prose, is_test, stem},
    select::Reviewable,
    source::SourceFile,
    words::{is_comment, is_compound, names},
};

/// In a migration, an added line can be what removes a name.
const REMOVING: [&str; 2] = ["drop", "rename"];
/// Of each kind. Each is weighed against up to a thousand files.
const MAX_SYMBOLS: usize = 2000;
const MAX_PLAIN_NAMES_A_FILE: usize = 40;
const MAX_NAMES_A_LINE: usize = 30;
const MAX_NAMES_IN_A_SUMMARY: usize = 6;

pub struct Symbols<'a> {
    /// The gravest first.
    pub altered: Vec<Altered<'a>>,
    pub needed: Vec<Needed<'a>>,
    pub written: Vec<Field<'a>>,
}

pub struct Altered<'a> {
    pub name: &'a str,
    pub how: How,
    pub file: usize,
    pub cause: Position,
    /// As it was. `None` for a name that was found without parsing.
    pub before: Option<&'a Definition>,
    /// With its overloads.
    pub after: Vec<&'a Definition>,
    /// It is a method with a plain name, and is removed together with its type.
    pub goes_with_type: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum How {
    Removed,
    Signature,
    Body,
}

pub struct Needed<'a> {
    pub used: &'a hermit_syntax::Use,
    pub file: usize,
    pub cause: Position,
    /// No removed line of the file used it.
    pub is_new: bool,
}

impl<'a> Symbols<'a> {
    pub fn of(files: &'a [Reviewable]) -> Self {
        let (mut altered, mut needed, mut fields) = (Vec::new(), Vec::new(), Vec::new());
        for (index, file) in files.iter().enumerate() {
            if file.is_symlink || is_prose(&file.diff.path) {
                continue;
            }
            let mut own = defined(index, file);
            let known: HashSet<_> = own.iter().map(|it| it.name).collect();
            own.extend(plain(index, file).into_iter().filter(|it| !known.contains(it.name)));
            // Nothing depends on what a test does.
            own.retain(|it| {
                !is_test(&file.diff.path) || (it.how != How::Body && it.before.is_some())
            });
            altered.append(&mut own);
            needed.extend(used(index, file));
            fields.extend(written(index, file));
        }
        altered.sort_by_key(|it| (it.how, it.before.is_none()));
        needed.sort_by_key(|it| (is_test(&files[it.file].diff.path), !it.is_new));
        altered.truncate(MAX_SYMBOLS);
        needed.truncate(MAX_SYMBOLS);
        fields.truncate(MAX_SYMBOLS);
        Self { altered, needed, written: fields }
    }

    /// What to search for.
    pub fn words(&self, files: &'a [Reviewable]) -> impl Iterator<Item = &'a str> {
        let altered =
            self.altered.iter().flat_map(|it| [it.name].into_iter().chain(it.owners(files)));
        let needed = self.needed.iter().map(|it| it.used.name.as_str());
        altered.chain(needed).chain(self.written.iter().map(|it| it.name)).filter(|it| it.len() > 1)
    }

    pub fn summaries(&self, files: usize) -> Vec<String> {
        let mut names = vec![<[Vec<&str>; 3]>::default(); files];
        let defined = self.altered.iter().filter(|it| it.before.is_some() && !it.goes_with_type);
        let defined = defined.map(|it| (it.file, it.how as usize, it.name));
        for (file, how, name) in distinct(defined, usize::MAX) {
            names[file][how].push(name);
        }
        let phrase = |(verb, names): (&str, &Vec<&str>)| {
            let shown = &names[..names.len().min(MAX_NAMES_IN_A_SUMMARY)];
            let more = if shown.len() < names.len() { " and more" } else { "" };
            (!names.is_empty()).then(|| format!("{verb} {}{more}", shown.join(", ")))
        };
        let phrases =
            |all| ["removes", "redeclares", "changes"].into_iter().zip(all).filter_map(phrase);
        names.iter().map(|all| phrases(all).collect::<Vec<_>>().join("; ")).collect()
    }
}

impl<'a> Altered<'a> {
    /// A file that names its type or its module is more likely to mean this one.
    pub fn owners(&self, files: &'a [Reviewable]) -> impl Iterator<Item = &'a str> + use<'a> {
        let container = self.before.and_then(|it| it.container.as_deref());
        let module = self.before.map(|_| stem(files[self.file].diff.base_path()));
        container.into_iter().chain(module)
    }
}

fn removed_names(file: &Reviewable) -> HashSet<&str> {
    let removed =
        file.diff.lines().filter(|it| it.position.kind == LineKind::Removed && !is_idle(it));
    removed.flat_map(|line| names(&line.text)).collect()
}

fn is_idle(line: &Line) -> bool {
    line.text.trim().is_empty() || is_comment(&line.text)
}

/// A field and a method may share a name.
type Key<'a> = (&'a str, Option<&'a str>, bool);

fn key(definition: &Definition) -> Key<'_> {
    (&definition.name, definition.container.as_deref(), definition.is_callable())
}

fn by_key(file: &SourceFile) -> HashMap<Key<'_>, Vec<&Definition>> {
    let mut all: HashMap<_, Vec<_>> = HashMap::new();
    for definition in file.definitions() {
        all.entry(key(definition)).or_default().push(definition);
    }
    all
}

/// Those that existed before, and that hold a changed line.
fn defined<'a>(index: usize, file: &'a Reviewable) -> Vec<Altered<'a>> {
    let (old, new) = (Owners::of(file.old_excerpt()), Owners::of(file.new_excerpt()));
    let mut touched = BTreeMap::new();
    for Line { position, .. } in file.diff.lines().filter(|line| !is_idle(line)) {
        let owner = match position.kind {
            LineKind::Removed => old.innermost(position.old),
            LineKind::Added => new.innermost(position.new),
            LineKind::Context => None,
        };
        if let Some(owner) = owner {
            touched.entry(key(owner)).or_insert(*position);
        }
    }
    let (before, mut after) = (by_key(file.old_excerpt()), by_key(file.new_excerpt()));
    // A new field or variant alters its type: whoever builds one, or matches on one, may miss it.
    let grown = touched.iter().filter(|(key, _)| !key.2 && !before.contains_key(key));
    let grown: HashMap<_, _> = grown.filter_map(|(key, cause)| Some((key.1?, *cause))).collect();
    for key in before.keys().filter(|key| !key.2) {
        if let Some(cause) = grown.get(key.0) {
            touched.entry(*key).or_insert(*cause);
        }
    }
    let alter = |(key, cause): (Key<'a>, Position)| {
        let (before, after) = (before.get(&key)?, after.remove(&key).unwrap_or_default());
        let kept: HashMap<_, _> = after.iter().map(|it| (signature(&file.new, it), it)).collect();
        let lost = before.iter().find(|old| {
            !kept.get(&signature(&file.old, old)).is_some_and(|new| new.is_called_like(old))
        });
        let how = match lost {
            _ if after.is_empty() => How::Removed,
            // A constant with another value is used as before.
            Some(it) if !it.is_callable() && file.old.line(it.name_line).contains(" = ") => {
                How::Body
            }
            Some(_) => How::Signature,
            None => How::Body,
        };
        let before = *lost.or(before.first())?;
        let name = before.called_as();
        Some(Altered {
            name,
            how,
            file: index,
            cause,
            before: Some(before),
            after,
            goes_with_type: false,
        })
    };
    let mut altered: Vec<_> = touched.into_iter().filter_map(alter).collect();
    let is_gone_type =
        |it: &&Altered| it.how == How::Removed && it.before.is_some_and(|it| it.kind == Kind::Type);
    let gone: HashSet<_> = altered.iter().filter(is_gone_type).map(|it| it.name).collect();
    altered.retain_mut(|it| {
        let Some(before) = it.before else { return false };
        let is_of_gone_type = before.container.as_deref().is_some_and(|it| gone.contains(it));
        let is_method = before.is_callable() && !before.is_constructor;
        it.goes_with_type = is_of_gone_type && is_method && !is_compound(it.name);
        // The users of the type itself stand for those of its other parts.
        let is_part =
            is_of_gone_type && !is_method && !(before.is_callable() && is_compound(it.name));
        let is_implicit = it.name.starts_with("__") && it.name.ends_with("__");
        let says_little =
            it.how == How::Body && before.kind == Kind::Type && !grown.contains_key(it.name);
        !(before.is_local || is_part || is_implicit || says_little)
    });
    altered
}

/// What callers see of it. What stands before its name, such as a decorator, seldom breaks one.
fn signature(file: &SourceFile, definition: &Definition) -> String {
    let lines = (definition.name_line..=definition.signature_end).map(|line| file.line(line));
    let mut text = String::new();
    for word in lines.flat_map(|line| line.split_inclusive([' ', '\t', '(', ',', ':'])) {
        text += match word.trim() {
            // How a function treats its parameters is its own affair.
            "mut" | "final" if text.ends_with(['(', ',']) => "",
            word if text.ends_with(['(', ',']) && word.ends_with(':') => {
                word.trim_start_matches('_')
            }
            word => word,
        };
    }
    let from_name = text.split_once(definition.name.as_str()).map_or(&*text, |(_, rest)| rest);
    let mut open = 0;
    let opens_body = |it: char| {
        open += i32::from(it == '(') - i32::from(it == ')');
        it == '{' && open == 0
    };
    let head = match definition.kind {
        Kind::Function if from_name.ends_with('{') => &from_name[..from_name.len() - 1],
        Kind::Function if definition.last_line == definition.signature_end => {
            from_name.split(opens_body).next().unwrap_or_default()
        }
        _ => from_name,
    };
    head.replace(",)", ")")
}

/// In a file that is not parsed, the names that go and the keys whose values change. In one that
/// is, only those that go from strings, such as settings and columns, or that the parser lost.
fn plain(index: usize, file: &Reviewable) -> Vec<Altered<'_>> {
    let is_parsed = file.new_excerpt().outline().or(file.old_excerpt().outline()).is_some();
    // Macros can hide a definition from the parser.
    let has_errors = file.old_excerpt().outline().is_some_and(|it| !it.error_lines.is_empty());
    let (earlier, mut found) = (removed_names(file), Vec::new());
    let gone = LazyCell::new(|| missing_from(&file.new.text, earlier.clone()));
    for hunk in &file.diff.hunks {
        for line in hunk.lines.iter().filter(|it| it.position.is_changed() && !is_idle(it)) {
            let is_removed = line.position.kind == LineKind::Removed;
            if is_parsed && !(is_removed && (has_errors || line.text.contains(['"', '\'']))) {
                continue;
            }
            let is_removing = |name: &str| REMOVING.iter().any(|it| name.eq_ignore_ascii_case(it));
            let removes = names(&line.text).any(is_removing);
            let is_short = names(&line.text).count() <= 8;
            for (place, name) in names(&line.text).take(MAX_NAMES_A_LINE).enumerate() {
                let is_gone = || is_removed && gone.contains(name);
                let mut strings = line.text.split(['"', '\'']).skip(1).step_by(2);
                let is_quoted = strings.any(|it| !it.contains(' ') && it.contains(name));
                let after = line.text.split_once(name).map_or("", |(_, after)| after);
                let is_key =
                    place == 0 && after.trim_start_matches(['"', ' ']).starts_with([':', '=']);
                // The first word of a short line may be a column, a target or a directive.
                let stands_out =
                    is_key || is_quoted || is_compound(name) || (place == 0 && is_short);
                let how = match is_parsed {
                    true => {
                        let may_be_lost = has_errors && after.starts_with('(');
                        ((is_quoted || may_be_lost) && is_compound(name) && is_gone())
                            .then_some(How::Removed)
                    }
                    false if stands_out && is_gone() => Some(How::Removed),
                    false if removes && is_short && name != name.to_uppercase() => {
                        Some(How::Removed)
                    }
                    false if is_removed => is_key.then_some(How::Body),
                    false => (is_compound(name) && !earlier.contains(name)).then_some(How::Body),
                };
                found.extend(how.map(|how| (how, name, line.position)));
            }
        }
        // Such as the Terraform variable whose default changes.
        let block = hunk.heading.split('"').nth_back(1).filter(|_| !is_parsed);
        let cause = hunk.lines.iter().find(|it| it.position.is_changed());
        found.extend(block.zip(cause).map(|(name, line)| (How::Body, name, line.position)));
    }
    found.sort_by_key(|(how, ..)| *how);
    let mut seen = HashSet::new();
    found.retain(|(_, name, _)| name.len() > 2 && seen.insert(*name));
    let alter = |(how, name, cause)| Altered {
        name,
        how,
        file: index,
        cause,
        before: None,
        after: Vec::new(),
        goes_with_type: false,
    };
    found.into_iter().take(MAX_PLAIN_NAMES_A_FILE).map(alter).collect()
}

/// Those of the `sought` names that only comments of the text hold, if any does.
fn missing_from<'a>(text: &str, mut sought: HashSet<&'a str>) -> HashSet<&'a str> {
    let words = Vec::from_iter(sought.iter().copied());
    let (mut is_found, mut read) = (vec![false; words.len()], 0);
    for (word, place) in Finder::new(&words).find(text.as_bytes()) {
        if !is_found[word] && place.start >= read {
            let start = text[..place.start].rfind('\n').map_or(0, |at| at + 1);
            let line = text[start..].lines().next().unwrap_or_default();
            names(line).filter(|_| !is_comment(line)).for_each(|name| {
                sought.remove(name);
            });
            (is_found[word], read) = (!sought.contains(words[word]), start + line.len());
        }
    }
    sought
}

/// The first use of each function and type on the added lines of each hunk.
fn used(index: usize, file: &Reviewable) -> Vec<Needed<'_>> {
    let earlier = removed_names(file);
    let uses = file.new_excerpt().outline().into_iter().flat_map(|outline| &outline.uses);
    let mut seen = HashSet::new();
    uses.filter(|used| matches!(used.kind, UseKind::Call | UseKind::Type))
        .filter_map(|used| {
            let (hunk, cause) = file.diff.find(hermit_core::Side::New, used.line)?;
            let is_new = !earlier.contains(used.name.as_str());
            let is_first = cause.is_changed() && seen.insert((hunk, &used.name));
            is_first.then_some(Needed { used, file: index, cause, is_new })
        })
        .collect()
}
