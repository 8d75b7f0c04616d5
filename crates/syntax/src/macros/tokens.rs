//! Splits C and C++ into tokens, without the comments. A whole directive is one token.

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
    pub begins_line: bool,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The word after its `#`.
    pub fn directive(&self) -> Option<&'a str> {
        self.text.strip_prefix('#')?.trim_start().split(|c: char| !c.is_alphabetic()).next()
    }
}

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut begins_line) = (Vec::new(), 0, true);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let through = |end: &str| rest[2..].find(end).map_or(rest.len(), |at| 2 + at + end.len());
        let is_comment = rest.starts_with("//") || rest.starts_with("/*");
        let length = match first {
            '#' if begins_line => until_unescaped(rest, &['\n']),
            '/' if rest.starts_with("/*") => through("*/"),
            '/' if is_comment => until_unescaped(rest, &['\n']),
            'R' if rest.starts_with("R\"(") => through(")\""),
            '"' | '\'' => {
                let end = until_unescaped(rest, &[first, '\n']);
                end + usize::from(rest[end..].starts_with(first))
            }
            '\n' => rest.len() - rest.trim_ascii_start().len(),
            _ if rest.starts_with("::") || rest.starts_with("->") => 2,
            _ if is_in_word(first) => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        if first.is_whitespace() || is_comment {
            begins_line |= first == '\n';
        } else {
            tokens.push(Token { text: &rest[..length], start, begins_line });
            begins_line = false;
        }
        start += length;
    }
    tokens
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Where one of `ends` first stands after the first character, without a backslash before it.
fn until_unescaped(text: &str, ends: &[char]) -> usize {
    let mut is_escaped = true;
    let is_end = |c: char| {
        let is_end = !is_escaped && ends.contains(&c);
        is_escaped = !is_escaped && c == '\\';
        is_end
    };
    text.find(is_end).unwrap_or(text.len())
}
