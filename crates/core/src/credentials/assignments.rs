//! Literals that are given a name such as `password` or `API_KEY`, in any language's notation.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::shape::{self, is_base64, is_url_safe};
use super::{Found, line_before, run_end, window};

static NAMES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let words = ["pass", "pwd", "secret", "token", "key", "credential", "auth", "bearer", "basic"];
    let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words);
    search.expect("a few short patterns fit")
});

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Name {
    /// A person may have chosen it, so it need not look random.
    Password,
    Secret,
    /// Such as `key` or `token`, which also name much that is not secret.
    Vague,
}

pub fn find(text: &str, found: &mut Vec<Found>) {
    let mut scanned = 0;
    // A search that ignores case goes byte by byte, and is several times slower.
    for word in NAMES.find_iter(&text.to_ascii_lowercase()) {
        if word.start() < scanned {
            continue;
        }
        let name_end = run_end(text, word.end(), is_url_safe);
        scanned = name_end;
        let lead = line_before(text, word.start(), 60);
        let own = lead.bytes().rev().take_while(|&byte| is_url_safe(byte) || byte == b'.').count();
        let name = &text[word.start() - own..name_end];
        let Some((value, is_quoted)) = value_after(text, name, name_end) else { continue };
        let Some(class) = classify(name) else { continue };
        let literal = &text[value.clone()];
        let is_setting = is_quoted || is_a_setting(text, name, name_end, &value);
        let is_argument = text[value.end..].starts_with([',', ';', ')']);
        let is_code = !is_quoted && (is_path(literal) || is_argument && !is_setting);
        // In `["password", "password2"]` it is only the next name in a list.
        let is_listed = text[name_end..value.start].contains(',') && !shape::is_random(literal);
        if is_code || is_listed || !is_worth_masking(literal, class, is_setting) {
            continue;
        }
        scanned = value.end;
        let is_sure = class != Name::Vague
            && is_setting
            && literal.len() >= if class == Name::Password { 12 } else { 20 }
            && shape::has_letter_and_digit(literal)
            && shape::is_random(literal)
            && !shape::is_placeholder(literal)
            && !is_protected(literal)
            && !shape::is_called_made_up(line_before(text, value.start, 100))
            && !is_for_browsers(text, value.start);
        let kind = if class == Name::Password { "a password" } else { "a secret" };
        found.push(Found::by_context(value, kind, is_sure));
    }
}

/// A name is judged by its last word: `db_password` holds one, and `password_file` does not.
fn classify(name: &str) -> Option<Name> {
    const PUBLIC: [&str; 6] = ["public", "publishable", "pubkey", "site", "page", "cache"];
    const KEYS: [&str; 10] = [
        "api",
        "secret",
        "access",
        "private",
        "signing",
        "encryption",
        "master",
        "auth",
        "app",
        "account",
    ];
    const TOKENS: [&str; 7] = ["api", "secret", "access", "private", "auth", "refresh", "bot"];
    if shape::contains_any(name, &PUBLIC) && !shape::contains_any(name, &["secret", "passw"]) {
        return None;
    }
    let mut name = name.to_ascii_lowercase();
    name.retain(|c| c.is_ascii_alphabetic());
    let qualifiers = ["base", "value", "prod", "production", "live", "hex"];
    let name = qualifiers.iter().find_map(|word| name.strip_suffix(word)).unwrap_or(&name);
    let ends_in = |name: &str, words: &[&str]| words.iter().any(|word| name.ends_with(word));
    let is_kind_of = |noun, kinds| name.strip_suffix(noun).is_some_and(|rest| ends_in(rest, kinds));
    if ends_in(name, &["password", "passwd", "passphrase", "pwd", "pass"]) {
        (!ends_in(name, &["bypass", "compass", "renderpass", "proxypass"]))
            .then_some(Name::Password)
    } else if name.ends_with("secret") || is_kind_of("key", &KEYS) || is_kind_of("token", &TOKENS) {
        Some(Name::Secret)
    } else {
        let vague = [
            "key",
            "token",
            "credential",
            "credentials",
            "auth",
            "authorization",
            "bearer",
            "basic",
        ];
        ends_in(name, &vague).then_some(Name::Vague)
    }
}

/// The single word that is assigned to the name that ends at `at`, and whether it is quoted.
fn value_after(text: &str, name: &str, at: usize) -> Option<(Range<usize>, bool)> {
    let near = window(text, at, 160);
    let is_scheme = name.eq_ignore_ascii_case("bearer") || name == "Basic";
    let rest = match near.strip_prefix(' ') {
        Some(rest) if is_scheme || name.starts_with("--") => rest,
        _ => after_operator(near)?,
    };
    let start = at + near.len() - rest.len();
    let quoted = rest.strip_prefix(['b', 'r', 'u', 'L', '@', '\\']).unwrap_or(rest);
    let Some(quote) = quoted.bytes().next().filter(|byte| b"\"'`".contains(byte)) else {
        return bare_word(text, start).map(|word| (word, false));
    };
    let start = start + rest.len() - quoted.len() + 1;
    let inside = &text[start..];
    let length = run_end(inside, 0, |byte| byte.is_ascii_graphic() && byte != quote);
    let value = inside[..length].trim_end_matches('\\');
    (inside.as_bytes().get(length) == Some(&quote)).then_some((start..start + value.len(), true))
}

fn bare_word(text: &str, start: usize) -> Option<Range<usize>> {
    let mut operators = 0;
    for (end, byte) in (start..).zip(text[start..].bytes()) {
        // With many operators it is a list, whose every name would start this scan again.
        operators += usize::from(matches!(byte, b'=' | b':'));
        if operators > 4 || b"([{".contains(&byte) {
            return None;
        }
        if !byte.is_ascii_graphic() || b"\"'`,;&<>)]}\\".contains(&byte) {
            return Some(start..end);
        }
    }
    Some(start..text.len())
}

/// Skips what lies between a name and its value.
fn after_operator(near: &str) -> Option<&str> {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let blank = [' ', '\t'];
    let rest = near.trim_start_matches(['"', '\'', '\\', '[', ']']);
    let was_quoted = near.starts_with(QUOTES);
    let rest = rest.trim_start_matches(blank);
    // `name: KEY` with `value: …` beside or under it, as in Kubernetes and in XML.
    for label in ["value:", "value="] {
        if let Some(value) = rest.trim_start().strip_prefix(label) {
            return Some(value.trim_start_matches(blank));
        }
    }
    // A declared type: `key: &str = "…"`, `var key string = "…"`.
    let is_type = |byte: u8| byte.is_ascii_alphanumeric() || b": &'?_".contains(&byte);
    let after_type = &rest[run_end(rest, 0, is_type)..];
    let is_typed = rest.starts_with(':') || rest.starts_with("string");
    if let Some(value) = after_type.strip_prefix("= ").filter(|v| is_typed && v.starts_with(QUOTES))
    {
        return Some(value);
    }
    let operators = [":=", "=>", "?=", "===", "==", "!==", "!=", "=", ":", ">"];
    let Some(value) = operators.iter().find_map(|operator| rest.strip_prefix(operator)) else {
        // `#define KEY "…"`, `setPassword("…")` and `put("key", "…")`.
        let value = rest.strip_prefix(if was_quoted { ',' } else { '(' }).unwrap_or(rest);
        let value = value.trim_start_matches(blank);
        return value.starts_with(['"', '\'']).then_some(value);
    };
    // A formatter moves a long string to the next line.
    let wrapped = value.trim_start();
    Some(if wrapped.starts_with(QUOTES) { wrapped } else { value.trim_start_matches(blank) })
}

/// Whether a bare value is text, as in a shell or a file of settings, and not a program's variable.
fn is_a_setting(text: &str, name: &str, name_end: usize, value: &Range<usize>) -> bool {
    let (word, after) = (&text[value.clone()], window(text, value.end, 2));
    let ends_line = after.is_empty() || after.starts_with(['\n', '\r']) || after == " #";
    let may_be_variable = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_exported = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    match &text[name_end..value.start] {
        "=" if is_exported || after.starts_with(';') => true,
        ">" => after == "</",
        " = " => ends_line && (!may_be_variable || shape::is_random(word)),
        " " => !after.starts_with([',', ';', ')']),
        operator if operator.starts_with(' ') => false,
        _ => ends_line && !(may_be_variable && shape::contains_any(word, &["pass"])),
    }
}

fn is_worth_masking(value: &str, name: Name, is_setting: bool) -> bool {
    let is_location = value.contains("://")
        || ["./", "../", "~/", "--"].iter().any(|start| value.starts_with(start));
    if value.len() < 8 || is_location || shape::is_reference(value) || is_expression(value) {
        return false;
    }
    let is_encoded =
        || value.bytes().all(|byte| is_base64(byte) || is_url_safe(byte) || byte == b'.');
    let is_mixed = shape::has_letter_and_digit(value);
    let is_random = shape::is_random(value);
    match name {
        Name::Password if is_setting => is_mixed || value.len() >= 12 && is_random,
        Name::Secret if is_setting => value.len() >= if is_mixed { 12 } else { 20 } && is_random,
        _ => value.len() >= 20 && is_mixed && is_random && is_encoded(),
    }
}

/// A number, a call or a pattern, which a review must see.
fn is_expression(value: &str) -> bool {
    let is_number = value.starts_with("0x") && value.len() <= 22;
    let is_call = value.contains('(') && value.ends_with([')', ';']);
    // What lies between the quotes in `"password="+name+"&"`.
    let is_joined = ['+', '.', ','].iter().any(|&it| value.starts_with(it) && value.ends_with(it));
    is_number
        || is_joined
        || is_call
        || ["a-z", "0-9"].iter().any(|range| value.contains(range)) && value.contains('[')
}

/// Names that lead to a value, such as `args.v2.key`.
fn is_path(value: &str) -> bool {
    let is_name = |part: &str| part.bytes().all(is_url_safe);
    let is_plain = |part: &str| is_name(part) && (part.len() < 8 || !shape::is_random(part));
    let is_member = value.split_once('.').is_some_and(|(owner, _)| is_plain(owner));
    is_member && value.split('.').all(is_name)
        || value.contains([':', '/']) && value.split(['.', ':', '/']).all(is_plain)
}

/// A hash or a ciphertext, which is the right way to commit a secret.
fn is_protected(value: &str) -> bool {
    const STARTS: [&str; 7] = ["$", "{", "ENC", "sha", "pbkdf2", "scrypt", "vault:"];
    STARTS.iter().any(|start| value.starts_with(start)) || value.len() > 200
}

/// Search and analytics services hand out keys that are meant to be in every page.
fn is_for_browsers(text: &str, at: usize) -> bool {
    let around = window(text, text.ceil_char_boundary(at.saturating_sub(300)), 600);
    shape::contains_any(around, &["algolia", "docsearch", "indexname", "posthog", "firebase"])
}
