//! What can be told of a word in any language, without parsing.

use std::ops::Range;

use bstr::ByteSlice;

const DEFINING: [&str; 22] = [
    "class",
    "const",
    "def",
    "define",
    "enum",
    "fn",
    "fun",
    "func",
    "function",
    "interface",
    "let",
    "macro_rules",
    "module",
    "object",
    "record",
    "static",
    "struct",
    "trait",
    "type",
    "union",
    "val",
    "var",
];
/// Words that stand before a call, where another would be the type that a function returns.
const CALLING: [&str; 16] = [
    "and", "assert", "await", "case", "defer", "elif", "else", "go", "if", "in", "new", "not",
    "or", "return", "throw", "yield",
];
/// How much of a line is looked at, on either side of a word.
const REACH: usize = 300;

/// Without a branch, so that a loop over many bytes is vectorised.
#[inline]
pub fn is_word_byte(byte: u8) -> bool {
    (byte | b' ').is_ascii_lowercase() | byte.is_ascii_digit() | (byte == b'_')
}

pub fn is_whole_word(text: &[u8], word: Range<usize>) -> bool {
    let continues = |at: usize| text.get(at).copied().is_some_and(is_word_byte);
    !continues(word.start.wrapping_sub(1)) && !continues(word.end)
}

/// The names in a line. One may have hyphens, as keys and shell functions do.
pub fn names(line: &str) -> impl DoubleEndedIterator<Item = &str> {
    let words = line.split(|it: char| !it.is_alphanumeric() && !matches!(it, '_' | '-'));
    let words = words.map(|word| word.trim_matches('-'));
    words.filter(|word| word.starts_with(|it: char| it.is_alphabetic() || it == '_'))
}

/// Where a word stands on its own.
pub fn places<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Range<usize>> {
    let all = text.match_indices(word).map(|(at, _)| at..at + word.len());
    all.filter(|it| !it.is_empty() && is_whole_word(text.as_bytes(), it.clone()))
}

pub fn holds_word(text: &str, word: &str) -> bool {
    places(text, word).next().is_some()
}

/// Whether the word that begins at `start` is a field or a method of something.
pub fn is_member(line: &str, start: usize) -> bool {
    [".", "->", "@"].iter().any(|mark| line[..start].ends_with(mark))
}

/// Whether the word that stops at `end` is given a value.
pub fn is_assigned(line: &str, end: usize) -> bool {
    let rest = line[end..].trim_start().trim_start_matches(['+', '-', '*', '|', '&', '?']);
    rest.strip_prefix('=').is_some_and(|it| !it.starts_with(['=', '>', '~']))
}

/// Made of several words, as `max_size` and `maxSize` are, and so seldom used by chance.
pub fn is_compound(name: &str) -> bool {
    let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    name.trim_matches('_').contains(['_', '-']) || name.as_bytes().windows(2).any(is_hump)
}

pub fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    ["//", "/*", "* ", "# ", "-- ", "<!--"].iter().any(|mark| line.starts_with(mark))
        || ["*", "*/", "#"].contains(&line.trim_end())
}

/// Whether a line looks like the definition of a word in it. This picks the files worth parsing.
pub fn may_define(text: &[u8], word: Range<usize>) -> bool {
    let before = &text[word.start.saturating_sub(REACH)..word.start];
    let before = before[before.rfind_byte(b'\n').map_or(0, |at| at + 1)..].to_str_lossy();
    let after = &text[word.end..text.len().min(word.end + REACH)];
    let after = after[..after.find_byte(b'\n').unwrap_or(after.len())].to_str_lossy();
    let (lead, rest) = (before.trim_ascii(), after.trim_ascii());
    let last = names(lead).next_back().unwrap_or_default();
    let follows_word = lead.trim_end_matches('!').ends_with(last) && !last.is_empty();
    let has_parameters = rest.starts_with(['(', '<']);
    let opens_body = rest.ends_with(['{', '(']) && !rest.contains("=>");
    if is_comment(lead) {
        false
    } else if before.is_empty() || (follows_word && DEFINING.contains(&last)) {
        true
    } else if lead.is_empty() {
        has_parameters && opens_body
    } else if ["func ", "def ", "fun ", "typedef ", "} "]
        .iter()
        .any(|it| before.trim_ascii_start().starts_with(it))
    {
        !lead.contains('(') || lead.ends_with(')')
    } else {
        let follows_type = follows_word || lead.ends_with(['>', ']', '*', '&', '?']);
        let is_qualified = lead.ends_with("::") && !before.starts_with([' ', '\t']);
        has_parameters
            && (follows_type || is_qualified)
            && !CALLING.contains(&last)
            && !lead.contains(['=', '('])
            && !lead.ends_with("->")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn defines(line: &str) -> bool {
        let at = line.find("total").unwrap();
        may_define(line.as_bytes(), at..at + "total".len())
    }

    #[test]
    fn definitions_are_told_from_calls() {
        for line in [
            "    pub fn total(&self) -> u32 {",
            "func (c *Cart) total(tax bool) int {",
            "  public static List<Item> total(int tax) {",
            "total(struct cart *c)",
            "int Cart::total(int tax) {",
            "  def self.total(tax)",
            "  total(tax: number): number {",
            "export const total = (tax) => 1",
            "} total;",
        ] {
            assert!(defines(line), "{line}");
        }
        for line in [
            "    return total(tax)",
            "    total(tax);",
            "    cart->total(tax);",
            "    let sum = a * total(tax);",
            "    def add(total):",
            "    // the function total(tax) adds",
        ] {
            assert!(!defines(line), "{line}");
        }
    }
}
