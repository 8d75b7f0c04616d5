//! Signs that the outlines do not tell the whole story of a name, or of one use of it.

use std::collections::HashSet;

use hermit_core::Side;
use hermit_syntax::{Kind, Outline, Reach, Receiver, UseKind};

use super::{
    altered::Updates,
    names::{Rarity, rarity},
    ties::Site,
    verdict::Case,
};
use crate::{
    checks::is_specimen,
    source::SourceFile,
    words::{holds_word, may_define},
};

/// Just above a use, these ask whether the function exists, or expect the call to fail.
const PRECAUTIONS: [&str; 14] = [
    "hasattr(",
    "getattr(",
    "respond_to?",
    "defined?",
    "_exists(",
    "is_callable(",
    "typeof ",
    "command -v",
    "declare -",
    "type -t",
    "@ts-",
    "TypeError",
    "AttributeError",
    "ArgumentError",
];

/// Whether the use may be meant for another version or configuration, or was misread.
pub fn is_wary(case: &Case, site: Site, updates: &Updates) -> bool {
    let Site { file, outline, used, .. } = site;
    let mut above = (used.line.saturating_sub(2)..=used.line).map(|line| file.line(line));
    let is_precaution = |line: &str| {
        PRECAUTIONS.iter().any(|it| {
            line.contains(it)
                && (it.ends_with("Error")
                    || it.starts_with('@')
                    || holds_word(line, case.altered.word()))
        })
    };
    let has_new_use = || {
        outline
            .uses
            .iter()
            .any(|it| it.name == used.name && case.codebase.is_added(&file.path, it.line))
    };
    // Next to an error, what looks like a call of a function may be its definition.
    let may_be_misread = matches!(used.receiver, Receiver::None | Receiver::Path(_))
        && outline.error_lines.iter().any(|line| line.abs_diff(used.line) <= 1)
        && !is_plainly_code(file.line(used.line), &used.name);
    // No system has a function of such a name, and this one was there in every configuration.
    let is_own_everywhere = site.language.reach == Reach::Everywhere
        && rarity(case.altered.name) >= Rarity::TwoWords
        && case.altered.olds.iter().any(|old| !old.definition.is_conditional);
    is_specimen(&file.path) && !case.altered.olds.iter().any(|it| is_specimen(&it.file.diff.path))
        || above.any(is_precaution)
        || site.own_imports().any(|import| import.is_conditional)
        || used.is_conditional && (updates.files == 0 && !is_own_everywhere || has_new_use())
        || may_be_misread
        || names_changed_macro(case, file.line(used.line))
}

fn is_plainly_code(line: &str, name: &str) -> bool {
    let lead = line.split(name).next().unwrap_or_default();
    lead.contains(['=', '(']) || !lead.is_empty() && lead.trim().is_empty() && line.ends_with(");")
}

/// One may stand for several arguments.
fn names_changed_macro(case: &Case, line: &str) -> bool {
    case.codebase.selection.reviewable.iter().any(|file| {
        let definitions = file.new.definitions().iter();
        definitions.filter(|it| it.kind == Kind::Value).any(|it| {
            file.diff.changes(Side::New, it.name_line)
                && file.new.line(it.name_line).starts_with('#')
                && holds_word(line, &it.name)
        })
    })
}

/// Whether a line looks like a definition of the name, where the grammar failed or did not look.
pub fn may_hide_definition(case: &Case, file: &SourceFile, outline: &Outline) -> bool {
    let word = case.altered.word();
    let mention = case.mentions.of(word).iter().find(|it| it.may_define && *it.path == file.path);
    let is_definition = |line: &str| {
        line.match_indices(word).take(4).any(|(at, _)| {
            line[at + word.len()..].starts_with('(')
                && may_define(line.as_bytes(), at..at + word.len())
        })
    };
    let is_unclear = || !outline.error_lines.is_empty() || file.text.contains("#el");
    mention.filter(|_| is_unclear()).is_some_and(|mention| {
        let explained = lines_of(outline, word, |_| true);
        mention.lines.iter().any(|it| !explained.contains(it) && is_definition(file.line(*it)))
    })
}

/// Whether the change hands the name to a macro, or defines it in another language.
pub fn may_be_defined_anew(case: &Case) -> bool {
    case.mentions.of(case.altered.word()).iter().any(|mention| {
        let file = case.files.iter().find(|file| file.path == *mention.path);
        let Some(at) = case.codebase.changed(&mention.path) else { return false };
        let changed = &case.codebase.selection.reviewable[at];
        let mut added = mention.lines.iter().filter(|line| changed.diff.changes(Side::New, **line));
        let Some(outline) = file.and_then(|it| it.outline()) else {
            return mention.may_define && added.next().is_some();
        };
        let calls = lines_of(outline, case.altered.word(), |kind| kind == UseKind::Call);
        let was_so_before = |line: u32| {
            let text = changed.new.line(line);
            let end = text.rfind(case.altered.word()).map(|at| at + case.altered.word().len());
            end.is_some_and(|end| {
                text[..end].contains('(') && changed.old.text.contains(&text[..end])
            })
        };
        // An annotation may give a function a second name.
        let is_generator = |line: &u32| {
            outline.generator_lines.contains(line)
                || changed.new.line(*line).trim_start().starts_with('@')
        };
        added.any(|line| is_generator(line) && !calls.contains(line) && !was_so_before(*line))
    })
}

/// Where the word is defined, or has a use of a wanted kind.
fn lines_of(outline: &Outline, word: &str, is_wanted: impl Fn(UseKind) -> bool) -> HashSet<u32> {
    let uses = outline.uses.iter().filter(|it| it.name.starts_with(word) && is_wanted(it.kind));
    let definitions = outline.definitions.iter().filter(|it| it.name.starts_with(word));
    uses.map(|it| it.line).chain(definitions.map(|it| it.name_line)).collect()
}
