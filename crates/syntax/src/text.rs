//! Prepares a text for its grammar. Every line keeps its number.

use crate::Language;

/// With plain line ends, one of them at its end, and without a byte-order mark.
pub fn prepare(language: &Language, text: &str) -> String {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut plain = if text.contains('\r') { text.replace("\r\n", "\n") } else { text.to_owned() };
    if !plain.is_empty() && !plain.ends_with('\n') {
        plain.push('\n');
    }
    language.rewrite.map(|rewrite| rewrite(&plain)).unwrap_or(plain)
}

/// Puts the `constructor(` that stands on a line below its class's name right after the name.
pub fn with_constructors_moved_up(text: &str) -> String {
    const OPENING: &str = "constructor(";
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let mut class: Option<usize> = None;
    for at in 0..lines.len() {
        let line = lines[at].trim_start();
        let parameters = line.split_once(OPENING).map(|(_, rest)| rest.to_owned());
        if line.split(' ').any(|word| word == "class") {
            class = (!line.contains(['(', '{', '/', '*', '"'])).then_some(at);
        } else if line.starts_with("//") || line.starts_with('@') && parameters.is_none() {
            continue;
        } else if let Some((class, parameters)) = class.take().zip(parameters) {
            lines[class] = format!("{} {OPENING}", lines[class]);
            lines[at] = parameters;
        }
    }
    lines.join("\n") + "\n"
}
