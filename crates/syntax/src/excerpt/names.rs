//! What a line seems to declare or to rely on, by its looks alone.

use std::{collections::HashSet, iter::from_fn, ops::Range};

use super::Spelling;
use crate::{Language, names::is_among};

pub const TYPES: &str =
    "class enum impl interface mod module namespace object record struct trait union";
const DECLARING: &str = "define val var";
/// They stand where a variable might, and on many lines that declare something else.
const KEYWORDS: &str = "def do else end for func function if pub return self this unless while";

/// The names whose declarations tell what a line's calls mean: of what is called, and called on.
pub fn relied_on<'a>(spelling: &Spelling, code: &'a str) -> impl Iterator<Item = &'a str> {
    let is_relied_on = move |word: &Range<usize>| {
        let after = &code[word.end..];
        spelling.has_bare_calls
            || after.is_empty()
            || [".", "->", "?.", "!.", "&.", ": "].iter().any(|it| after.starts_with(it))
            || after.starts_with('(') && !code[..word.start].ends_with(['.', '>'])
    };
    words(code).filter(is_relied_on).map(|it| &code[it]).filter(|it| !is_among(it, KEYWORDS))
}

/// Whether one of the `names` stands where it may be declared, or be given a value.
pub fn may_declare(language: &Language, code: &str, names: &HashSet<&str>) -> bool {
    let puts_types_first =
        language.has_macros || language.has_implicit_self && language.checks_types;
    let mut previous = "";
    enclosed_words(code, 0).any(|(place, is_enclosed)| {
        let (word, last) = (&code[place.clone()], previous);
        previous = word;
        if !names.contains(word) {
            return false;
        }
        let (before, after) = (&code[..place.start], &code[place.end..]);
        let next = after.trim_ascii_start();
        let is_a_type = next.starts_with(['*', '&'])
            || next.starts_with(char::is_alphabetic) && !is_among(last, TYPES);
        !(before.ends_with(['"', '\''])
            || after.starts_with('.')
            || after.starts_with("->")
            || puts_types_first && is_a_type && !is_among(last, DECLARING))
            && (!is_enclosed
                || before.ends_with("(*")
                || next.starts_with([',', ')']) && assigns(after))
    })
}

/// Each word, and whether it stands in parentheses, given how many are `open` at the start.
pub fn enclosed_words(code: &str, mut open: i32) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut counted = 0;
    words(code).map(move |word| {
        open += excess(&code[std::mem::replace(&mut counted, word.start)..word.start]);
        (word, open > 0)
    })
}

pub fn words(code: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |it: &u8| it.is_ascii_alphanumeric() || *it == b'_' || !it.is_ascii();
    let (bytes, mut end) = (code.as_bytes(), 0);
    from_fn(move || {
        let start = end + bytes[end..].iter().position(is_in_word)?;
        end = start + bytes[start..].iter().take_while(|it| is_in_word(it)).count();
        Some(start..end)
    })
}

/// Whether it goes on as the rest of a pattern does: `b) = pair`.
fn assigns(rest: &str) -> bool {
    const REACH: usize = 100;
    rest.as_bytes().windows(3).take(REACH).any(|it| it == b" = ") || rest.ends_with(" =")
}

fn excess(code: &str) -> i32 {
    code.bytes().map(|it| i32::from(it == b'(') - i32::from(it == b')')).sum()
}
