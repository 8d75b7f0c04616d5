//! Small rules for plain text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Breaks up a mention or a chat-template token without changing how it reads.
pub const ZERO_WIDTH_SPACE: char = '\u{200B}';

/// The text of a file that a person saved: UTF-8 or whatever its byte-order mark says, with LF
/// line endings.
pub fn from_saved(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most `limit` characters; a cut shows as an ellipsis.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Words separated by single spaces, on one line.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// With nothing left that means anything in an address.
pub fn percent_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Rows of cells, in columns that are as wide as their widest.
pub fn columns<Row: AsRef<[String]>>(rows: &[Row]) -> String {
    let mut widths = vec![0; rows.iter().map(|row| row.as_ref().len()).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.as_ref().iter().enumerate()) {
        widths[column] = widths[column].max(cell.chars().count());
    }
    let line = |row: &Row| {
        let cells = row.as_ref().iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        Vec::from_iter(cells).join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Whether a character could move a terminal's cursor or reorder the text around it.
pub fn is_hazard(character: char) -> bool {
    let reorders = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// Lines of text with each hazard spelled out, such as `\u{1b}`.
pub fn printable(text: &str) -> String {
    // Nearly all text is so, and this is many times quicker to find out.
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) | (byte == b'\n') | (byte == b'\t');
    if text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        return text.to_owned();
    }
    spell_out(&text.replace("\r\n", "\n"), is_hazard)
}

/// As [`printable`], for a name: line breaks and tabs are spelled out too.
pub fn printable_name(name: &str) -> String {
    spell_out(name, |character| character.is_control() || is_hazard(character))
}

fn spell_out(text: &str, needs_it: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match needs_it(character) {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("ééé", 3), "ééé");
        assert_eq!(shorten("éééé", 3), "éé…");
    }

    #[test]
    fn cursor_movements_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\r\nb\r\u{202E}"), "a\\u{1b}[2J\nb\\r\\u{202e}");
        assert_eq!(printable_name("a\tb\n"), "a\\tb\\n");
    }
}
