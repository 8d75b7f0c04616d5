//! The functions that a change removes or gives other parameters, and what it does to their uses.

use std::collections::{BTreeMap, HashMap, HashSet};

use hermit_core::{RepoPath, Side};
use hermit_syntax::{Definition, Kind, Language, Outline, Receiver, Use, UseKind};

use super::names::shares_word;
use crate::{
    paths::stem,
    select::{Reviewable, Selection},
    source::SourceFile,
    words::names,
};

const MAX_NAMES: usize = 500;
pub const MAX_DEFINITIONS_A_NAME: usize = 32;
const MAX_CLASS_HEAD_BYTES: usize = 200;

/// A name, with each of its definitions that is gone or is called differently now.
pub struct Altered<'a> {
    pub name: &'a str,
    pub language: &'static Language,
    pub olds: Vec<Old<'a>>,
}

pub struct Old<'a> {
    pub file: &'a Reviewable,
    pub definition: &'a Definition,
}

/// The uses of a name that the change dealt with. They show that the old calls had to go.
#[derive(Default)]
pub struct Updates<'a> {
    pub files: usize,
    pub receivers: HashSet<&'a str>,
}

pub fn all(selection: &Selection) -> Vec<Altered<'_>> {
    let mut all = BTreeMap::new();
    for file in &selection.reviewable {
        let Some(language) = file.old.language() else { continue };
        for definition in altered_in(file) {
            let name = definition.called_as();
            let empty = Altered { name, language, olds: Vec::new() };
            let olds = &mut all.entry((name, language.family())).or_insert(empty).olds;
            if olds.len() < MAX_DEFINITIONS_A_NAME {
                olds.push(Old { file, definition });
            }
        }
    }
    all.into_values().take(MAX_NAMES).collect()
}

fn altered_in(file: &Reviewable) -> Vec<&Definition> {
    let (Some(old), Some(new)) = (file.old_excerpt().outline(), file.new_excerpt().outline())
    else {
        return Vec::new();
    };
    let mut kept = HashMap::<_, Vec<_>>::new();
    for definition in new.definitions.iter().filter(|it| it.is_callable() && !it.is_local) {
        kept.entry((definition.called_as(), home(definition))).or_default().push(definition);
    }
    let is_kept = |old: &Definition| {
        let namesakes = kept.get(&(old.called_as(), home(old))).into_iter().flatten();
        namesakes.take(MAX_DEFINITIONS_A_NAME).any(|new| new.stands_for(old))
    };
    // An error can hide a definition that the change left alone.
    let is_edited = |old: &Definition| {
        let shown =
            (old.first_line..=old.signature_end).filter_map(|it| file.diff.find(Side::Old, it));
        let mut positions = shown.map(|(_, position)| position);
        let Some(first) = positions.next() else { return false };
        new.error_lines.is_empty() || first.is_changed() || positions.any(|it| it.is_changed())
    };
    // In capitals, it is a macro that only looks like a definition.
    let is_named = |old: &Definition| {
        let name = old.called_as();
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.contains(char::is_lowercase)
    };
    let misread = misread_classes(&file.new, new);
    let functions = old.definitions.iter().filter(|it| it.is_callable() && !it.is_local);
    let functions =
        functions.filter(|it| !it.container.as_deref().is_some_and(|it| misread.contains(it)));
    functions.filter(|old| is_named(old) && !is_kept(old) && is_edited(old)).collect()
}

/// Those that a grammar took for an expression, without a sign of an error.
fn misread_classes<'a>(file: &SourceFile, outline: &'a Outline) -> HashSet<&'a str> {
    let follows_keyword = |used: &&Use| {
        let line = file.line(used.line);
        let head = &line[..line.floor_char_boundary(MAX_CLASS_HEAD_BYTES)];
        let mut words = head.split_whitespace().skip_while(|word| *word != "class").skip(1);
        words.next().is_some_and(|word| names(word).next() == Some(&used.name))
    };
    let plain = outline.uses.iter().filter(|it| it.kind != UseKind::Type);
    let mut misread: HashSet<_> = plain.filter(follows_keyword).map(|it| &*it.name).collect();
    for definition in outline.definitions.iter().filter(|it| it.kind == Kind::Type) {
        misread.remove(&*definition.name);
    }
    misread
}

/// The type or the namespace that a definition is in. Where it is qualified, they look alike.
pub fn home(definition: &Definition) -> Option<&str> {
    definition.container.as_deref().or(definition.namespace.as_deref())
}

impl<'a> Altered<'a> {
    /// With each definition as its whole file has it. An excerpt may not tell who can call it.
    pub fn read_whole(&self) -> Self {
        let read = |&Old { file, definition }: &Old<'a>| {
            let is_same = |it: &&Definition| {
                (it.name_line, &it.name, &it.parameters)
                    == (definition.name_line, &definition.name, &definition.parameters)
            };
            Old {
                file,
                definition: file.old.definitions().iter().find(is_same).unwrap_or(definition),
            }
        };
        Self { olds: self.olds.iter().map(read).collect(), ..*self }
    }

    /// The name as a search finds it.
    pub fn word(&self) -> &'a str {
        self.name.trim_end_matches(['?', '!', '='])
    }

    pub fn containers(&self) -> impl Iterator<Item = &'a str> {
        self.olds.iter().filter_map(|old| old.definition.container.as_deref())
    }

    /// What a file that uses it is likely to mention: its type, its namespace or its file.
    pub fn homes(&self) -> impl Iterator<Item = &'a str> {
        self.olds.iter().map(|old| home(old.definition).unwrap_or(stem(old.file.diff.base_path())))
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.homes().chain([self.word()])
    }

    /// A script without an extension shows its language only when it is read.
    pub fn may_be_in(&self, path: &RepoPath) -> bool {
        let path = path.to_string();
        match Language::of(&path, "") {
            Some(language) => language.family() == self.language.family(),
            None => !path.rsplit('/').next().is_some_and(|name| name.contains('.')),
        }
    }

    /// Whether it passed its calls on to another function of its name, which `call` may fit too.
    pub fn wraps(&self, call: &Use) -> bool {
        let is_alike =
            |it: &Use| it.argument_count() == 0 || it.argument_count() >= call.argument_count();
        let passes_on = |old: &Old| {
            let mut calls = old.namesakes_called().filter(|it| is_alike(it));
            calls.any(|it| matches!(it.receiver, Receiver::Value { .. } | Receiver::Path(_)))
        };
        self.olds.iter().filter(|old| old.definition.kind == Kind::Function).all(passes_on)
            && self.olds.iter().any(passes_on)
    }

    pub fn updates(&self, selection: &'a Selection) -> Updates<'a> {
        let mut updates = Updates::default();
        let is_kin = |it: &Language| it.family() == self.language.family();
        for file in &selection.reviewable {
            if !file.old.language().is_some_and(is_kin) || !file.old.text.contains(self.name) {
                continue;
            }
            let (Some(old), Some(new)) = (file.old.outline(), file.new.outline()) else { continue };
            let fits = |it: &&Use| {
                it.name == self.name
                    && it.kind != UseKind::Import
                    && self.olds.iter().any(|old| old.definition.accepts(it))
            };
            let changed = |side| move |it: &&Use| file.diff.changes(side, it.line);
            let gone = old.uses.iter().filter(fits).filter(changed(Side::Old));
            // Deleting a function together with its tests says nothing of its other users.
            let gone: Vec<_> = gone.take(50).filter(|it| outlives(old, new, it.line)).collect();
            if gone.len() > new.uses.iter().filter(fits).filter(changed(Side::New)).count() {
                updates.files += 1;
                updates.receivers.extend(gone.iter().filter_map(|it| receiver_name(it)));
            }
        }
        updates
    }
}

impl<'a> Old<'a> {
    /// The calls in its code that have its own name.
    pub fn namesakes_called(&self) -> impl Iterator<Item = &'a Use> {
        let Self { file, definition } = *self;
        let uses = file.old.outline().map_or(&[][..], |it| &it.uses);
        let from = uses.partition_point(|it| it.line < definition.name_line);
        let inside = uses[from..].iter().take_while(|it| it.line <= definition.last_line);
        inside.filter(|it| it.kind == UseKind::Call && it.name == definition.name)
    }

    /// A new function of the same shape that stands where this one stood.
    pub fn renamed_to(&self) -> Option<&'a str> {
        let Self { file, definition } = *self;
        let (_, position) = file.diff.find(Side::Old, definition.name_line)?;
        let (old, new) = (file.old.outline()?, file.new.outline()?);
        let is_near = |it: &&Definition| it.name_line.abs_diff(position.new) <= 3;
        // Its name is like the old one, or its code is.
        let is_alike = |it: &Definition| {
            let ending = |file: &'a SourceFile, of: &Definition| {
                file.line(of.last_line.min(of.signature_end + 1)).replace(&of.name, "")
            };
            shares_word(&it.name, &definition.name)
                || ending(&file.new, it) == ending(&file.old, definition)
        };
        let mut candidates = new.definitions.iter().filter(is_near);
        let renamed = candidates.find(|it| {
            it.is_callable()
                && it.container == definition.container
                && it.is_called_like(definition)
                && is_alike(it)
                && !old.definitions.iter().any(|old| old.name == it.name)
        });
        Some(&renamed?.name)
    }
}

pub fn receiver_name(used: &Use) -> Option<&str> {
    match &used.receiver {
        Receiver::Value { name, .. } if !name.is_empty() => Some(name),
        Receiver::Path(path) => path.last().map(String::as_str),
        _ => None,
    }
}

/// Whether the function around an old line is still there.
fn outlives(old: &Outline, new: &Outline, line: u32) -> bool {
    let holds =
        |it: &&Definition| it.is_callable() && (it.first_line..=it.last_line).contains(&line);
    match old.definitions.iter().find(holds) {
        Some(outer) => new.definitions.iter().any(|it| it.is_callable() && it.name == outer.name),
        None => !new.uses.is_empty(),
    }
}
