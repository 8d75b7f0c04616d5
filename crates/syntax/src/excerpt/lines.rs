//! Finds each line's code, and how deep in brackets it stands, at a hundredth of a parser's cost.
//!
//! It knows only comments, strings and brackets. Where it is misled, the brackets do not pair or the
//! excerpt does not parse, and the whole file is read.

const TAB_WIDTH: u32 = 8;
/// Each quote or slash that nothing closes costs a reading of the rest of its line.
const MAX_UNCLOSED_A_LINE: u32 = 16;
/// After one of these, a slash begins a regular expression.
const BEFORE_PATTERNS: &[u8] = b"(,=:[!&|?{;~";

/// What must be known of a language to find its statements.
pub struct Spelling {
    /// Beside `//` and `/*`, if it has braces.
    pub has_hash_comments: bool,
    /// Otherwise indentation shows its blocks.
    pub has_braces: bool,
    pub has_semicolons: bool,
    pub has_directives: bool,
    pub has_patterns: bool,
    /// A name alone is a call, unless it is a local's.
    pub has_bare_calls: bool,
    /// An apostrophe may begin a name.
    pub has_lifetimes: bool,
    /// After it, a file goes on as a template.
    pub end_of_code: Option<&'static str>,
    /// What opens one, before its name.
    pub here_document: Option<&'static str>,
    /// The strings that may span lines, the longer openings first.
    pub long_strings: &'static [LongString],
}

#[derive(Clone, Copy)]
pub struct LongString {
    /// What stands before its first quote.
    pub prefix: &'static str,
    pub open: &'static str,
    pub close: &'static str,
    pub has_escapes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Code,
    /// It begins inside a string.
    Quoted,
    /// The first line of a directive that is no condition.
    Directive,
    /// A further line of a directive.
    Continued,
    If,
    Else,
    EndIf,
}

pub struct Line<'a> {
    pub sort: Sort,
    /// Without the comments around it. Empty too where it is only the middle of a plain string.
    pub code: &'a str,
    /// With the comment that runs to its end, which may be code that only looks like one.
    pub code_and_comment: &'a str,
    /// In columns.
    pub indent: u32,
    /// The open brackets at its start, and the fewest that are open anywhere on it.
    pub depth: u32,
    pub least_depth: u32,
    /// Its last character opens an argument or a parameter that is written in braces.
    pub opens_argument: bool,
}

/// `None` if the brackets do not pair, or the text is not all code.
pub fn read<'a>(spelling: &Spelling, text: &'a str) -> Option<Vec<Line<'a>>> {
    if spelling
        .end_of_code
        .is_some_and(|it| text.trim_ascii_end().trim_end_matches(it).contains(it))
    {
        return None;
    }
    let mut scanner = Scanner::default();
    let ends = memchr::memchr_iter(b'\n', text.as_bytes());
    let (mut lines, mut start) = (Vec::with_capacity(ends.clone().count() + 1), 0);
    for end in ends.chain([text.len()]) {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        lines.push(scanner.line(spelling, line.strip_suffix('\r').unwrap_or(line))?);
    }
    (scanner.brackets.is_empty() && scanner.within.is_none()).then_some(lines)
}

#[derive(Default)]
struct Scanner<'a> {
    brackets: Vec<u8>,
    /// How many were open at each open `#if`. Its branches may each open the same block.
    conditions: Vec<usize>,
    within: Option<Within<'a>>,
    /// The open string has shown a sign of code in it.
    is_interpolated: bool,
    in_directive: bool,
}

#[derive(Clone, Copy)]
enum Within<'a> {
    Comment,
    String(LongString),
    HereDocument(&'a str),
}

impl<'a> Scanner<'a> {
    fn line(&mut self, spelling: &Spelling, text: &'a str) -> Option<Line<'a>> {
        let bare = text.trim_ascii_start();
        let depth = self.brackets.len() as u32;
        let sort = match self.within {
            _ if self.in_directive => Sort::Continued,
            Some(Within::String(_) | Within::HereDocument(_)) => Sort::Quoted,
            None if spelling.has_directives && bare.starts_with('#') => self.directive(bare),
            _ => Sort::Code,
        };
        let margin = text.bytes().take(text.len() - bare.len());
        let indent = margin.map(|it| if it == b'\t' { TAB_WIDTH } else { 1 }).sum();
        let mut line = Line {
            sort,
            code: bare,
            code_and_comment: bare,
            indent,
            depth,
            least_depth: depth,
            opens_argument: false,
        };
        self.in_directive = !matches!(sort, Sort::Code | Sort::Quoted);
        if let Some(Within::HereDocument(name)) = self.within {
            if bare.strip_prefix(name).is_none_or(|it| it.starts_with(char::is_alphanumeric)) {
                return Some(line);
            }
            self.within = None;
        }
        let [code, code_and_comment] = self.scan(spelling, &mut line)?;
        if self.in_directive {
            self.in_directive = bare.ends_with('\\') || self.within.is_some();
        } else {
            (line.code, line.code_and_comment) = (code, code_and_comment);
        }
        Some(line)
    }

    fn directive(&mut self, line: &str) -> Sort {
        let name = line[1..].trim_ascii_start();
        if name.starts_with("if") {
            self.conditions.push(self.brackets.len());
            Sort::If
        } else if name.starts_with("el") {
            let open = self.conditions.last().copied().unwrap_or(self.brackets.len());
            self.brackets.resize(open, b'{');
            Sort::Else
        } else if name.starts_with("endif") {
            self.conditions.pop();
            Sort::EndIf
        } else {
            Sort::Directive
        }
    }

    /// Gives the code, without and with the comment that runs to the line's end.
    fn scan(&mut self, spelling: &Spelling, line: &mut Line<'a>) -> Option<[&'a str; 2]> {
        let (text, bytes) = (line.code, line.code.as_bytes());
        let mut at = self.leave(bytes, 0);
        let (mut start, mut end) = match line.sort {
            Sort::Quoted if self.within.is_some() && !self.is_interpolated => return Some([""; 2]),
            Sort::Quoted => (0, at),
            _ => (at, at),
        };
        let (mut here_document, mut has_comment, mut unclosed) = (None, false, 0);
        while let Some(skipped) = bytes[at..].iter().position(|it| MARKS[usize::from(*it)]) {
            let (before, rest) = bytes.split_at(at + skipped);
            if !before[at..].trim_ascii().is_empty() {
                end = before.len();
            }
            at = before.len() + 1;
            match rest {
                _ if begins_line_comment(spelling, rest) => {
                    (at, has_comment) = (bytes.len(), true);
                    break;
                }
                // In the text of JSX, as in `image/*`, it opens nothing.
                [b'/', b'*', ..]
                    if spelling.has_braces
                        && !(spelling.has_patterns
                            && before.last().is_some_and(u8::is_ascii_alphanumeric)) =>
                {
                    self.within = Some(Within::Comment);
                    at = self.leave(bytes, at + 1);
                    if start == end {
                        (start, end) = (at, at);
                    }
                    continue;
                }
                [b'/', ..] if spelling.has_patterns && begins_pattern(before) => {
                    let length = pattern_length(&rest[1..]);
                    (at, unclosed) =
                        (at + length.unwrap_or(0), unclosed + u32::from(length.is_none()));
                }
                [b'"' | b'\'' | b'`', ..] => {
                    let after = self.string(spelling, bytes, before.len());
                    (at, unclosed) = (after.unwrap_or(at), unclosed + u32::from(after.is_none()));
                }
                [b'<', ..] => {
                    let named =
                        spelling.here_document.and_then(|it| text[at - 1..].strip_prefix(it));
                    here_document = here_document.or(named.and_then(document_name));
                }
                _ if self.in_directive => {}
                [bracket @ (b'(' | b'[' | b'{'), ..] => {
                    line.opens_argument = self.brackets.last() == Some(&b'(')
                        && matches!(
                            before.trim_ascii_end().last(),
                            None | Some(b'(' | b',' | b':')
                        );
                    self.brackets.push(*bracket);
                }
                [b')' | b']' | b'}', ..] => {
                    self.brackets.pop()?;
                    line.least_depth = line.least_depth.min(self.brackets.len() as u32);
                }
                _ => {}
            }
            if unclosed > MAX_UNCLOSED_A_LINE {
                return None;
            }
            end = at;
        }
        if !bytes[at..].trim_ascii().is_empty() {
            end = bytes.len();
        }
        self.within = self.within.or(here_document.map(Within::HereDocument));
        Some(
            [end, if has_comment { bytes.len() } else { end }]
                .map(|it| text[start..it].trim_ascii()),
        )
    }

    /// The place after the string that opens at `at`. `None` if nothing closes it.
    fn string(&mut self, spelling: &Spelling, line: &[u8], at: usize) -> Option<usize> {
        let (before, rest) = line.split_at(at);
        let opens = |it: &&LongString| {
            rest.starts_with(it.open.as_bytes()) && before.ends_with(it.prefix.as_bytes())
        };
        if let Some(long) = spelling.long_strings.iter().find(opens) {
            (self.within, self.is_interpolated) = (Some(Within::String(*long)), false);
            return Some(self.leave(line, at + long.open.len()));
        }
        let is_lifetime = spelling.has_lifetimes
            && matches!(rest, [_, first, second, ..]
                if (first.is_ascii_alphabetic() || *first == b'_') && *second != b'\'');
        Some(at + 1 + if is_lifetime { 0 } else { past(&rest[1..], &rest[..1], true)? })
    }

    /// The place after the open comment or string, which may be the line's end.
    fn leave(&mut self, line: &[u8], from: usize) -> usize {
        let rest = &line[from..];
        let length = match self.within {
            Some(Within::Comment) => past(rest, b"*/", false),
            Some(Within::String(it)) => past(rest, it.close.as_bytes(), it.has_escapes),
            _ => return from,
        };
        match length {
            Some(_) => self.within = None,
            None => self.is_interpolated |= memchr::memchr2(b'{', b'$', rest).is_some(),
        }
        from + length.unwrap_or(rest.len())
    }
}

/// The bytes that may open or close something.
const MARKS: [bool; 256] = {
    let (mut marks, mut listed) = ([false; 256], b"/#\"'`<()[]{}".as_slice());
    while let [mark, rest @ ..] = listed {
        (marks[*mark as usize], listed) = (true, rest);
    }
    marks
};

/// The length of `text` up to and with the first `close`.
fn past(text: &[u8], close: &[u8], has_escapes: bool) -> Option<usize> {
    let is_escaped =
        |at: usize| text[..at].iter().rev().take_while(|it| **it == b'\\').count() % 2 == 1;
    let mut starts = memchr::memchr_iter(close[0], text);
    let start =
        starts.find(|&at| text[at..].starts_with(close) && !(has_escapes && is_escaped(at)));
    Some(start? + close.len())
}

fn begins_line_comment(spelling: &Spelling, text: &[u8]) -> bool {
    match text {
        [b'/', b'/', ..] => spelling.has_braces,
        [b'#', b'[', ..] if spelling.has_braces => false,
        [b'#', ..] => spelling.has_hash_comments,
        _ => false,
    }
}

fn begins_pattern(before: &[u8]) -> bool {
    let before = before.trim_ascii_end();
    before.last().is_none_or(|it| BEFORE_PATTERNS.contains(it))
        || [&b"return"[..], b"=>", b"when"].iter().any(|it| before.ends_with(it))
}

/// With its closing slash, which may stand unescaped in a class.
fn pattern_length(text: &[u8]) -> Option<usize> {
    let (mut is_escaped, mut in_class) = (false, false);
    let closes = |&byte: &u8| {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = true,
            b'[' | b']' => in_class = byte == b'[',
            _ => return byte == b'/' && !in_class,
        }
        false
    };
    Some(text.iter().position(closes)? + 1)
}

fn document_name(text: &str) -> Option<&str> {
    let name = text.trim_start_matches(['~', '-', '\'', '"']);
    let length = name.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count();
    name.starts_with(|it: char| it.is_ascii_uppercase()).then(|| &name[..length])
}
