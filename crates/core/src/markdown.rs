//! Puts untrusted text into Markdown so that it stays text: it cannot mention anyone, link, load an
//! image, open an HTML tag or start a GitLab quick action. Its code stays code.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::text::{ZERO_WIDTH_SPACE, printable, printable_name, squeeze};

/// Paragraphs of untrusted text.
pub fn prose(text: &str) -> String {
    let text = printable(text);
    let mut out = String::new();
    let mut copied = 0;
    let mut events = Parser::new(&text).into_offset_iter();
    while let Some((event, range)) = events.next() {
        match event {
            Event::Code(content) => {
                push_text(&mut out, &text[copied..range.start]);
                push_code(&mut out, &content);
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                push_text(&mut out, &text[copied..range.start]);
                let inner = events.by_ref().map_while(|(event, _)| match event {
                    Event::Text(part) => Some(part.into_string()),
                    _ => None,
                });
                // The language goes: `suggestion`, `mermaid` and others make a forge act.
                let block = code_block("", inner.collect::<String>().trim_end());
                let gap = if text[range.end..].starts_with('\n') { "" } else { "\n\n" };
                out = format!("{}\n\n{block}{gap}", out.trim_end());
            }
            _ => continue,
        }
        copied = range.end;
    }
    push_text(&mut out, &text[copied..]);
    out.trim().to_owned()
}

/// Untrusted text on one line.
pub fn inline(text: &str) -> String {
    let line = squeeze(text);
    // Behind any other character, a fence is only punctuation.
    let fenced = line.contains("```") || line.contains("~~~");
    prose(&if fenced { format!("{ZERO_WIDTH_SPACE}{line}") } else { line })
}

/// A name, such as a path, as inline code.
pub fn code(name: &str) -> String {
    let mut out = String::new();
    push_code(&mut out, &printable_name(name));
    out
}

/// A fenced block that its content cannot close. `content` is kept exactly.
pub fn code_block(language: &str, content: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(content).max(2) + 1);
    format!("{fence}{language}\n{content}\n{fence}")
}

/// The words of a comment outside quotations and code: what its author is saying.
pub fn own_words(comment: &str) -> String {
    let mut words = String::new();
    let mut depth = 0_u32;
    for event in Parser::new(comment) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => depth -= 1,
            Event::Text(text) if depth == 0 => words.push_str(&text),
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => words.push('\n'),
            // A name in code is a word, though never a mention or a command.
            Event::Code(_) if depth == 0 => words.push_str(" code "),
            _ => words.push(' '),
        }
    }
    words
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

fn push_code(out: &mut String, content: &str) {
    // A backtick may begin a mail address, so after `<` it could open a link and no code.
    if out.ends_with(['`', '<']) {
        out.push(' ');
    }
    let ticks = "`".repeat(longest_backtick_run(content) + 1);
    let pad = if content.is_empty() || content.contains('`') { " " } else { "" };
    out.extend([&ticks, pad, content, pad, &ticks]);
}

fn push_text(out: &mut String, text: &str) {
    for word in text.split_inclusive(char::is_whitespace) {
        let bare = word.trim_end();
        let starts_line = out.is_empty() || out.ends_with('\n');
        if bare.contains("://") || bare.to_ascii_lowercase().contains("www.") {
            // Forges turn a bare address into a link, and some into a preview.
            push_code(out, bare);
        } else {
            // A dash before a space is a list; alone on its line it would underline a heading.
            let underlines = starts_line && bare == "-" && !word.ends_with(' ');
            push_word(out, if underlines { "–" } else { bare }, starts_line);
        }
        // Indentation would start a code block, in which escapes show.
        if !(starts_line && bare.is_empty()) || word.ends_with('\n') {
            out.push_str(&word[bare.len()..]);
        }
    }
}

/// Escapes no more than is needed, so that the comment's source stays readable in an email.
fn push_word(out: &mut String, word: &str, starts_line: bool) {
    let mut previous = None;
    let mut characters = word.chars().peekable();
    while let Some(character) = characters.next() {
        let next = characters.peek().copied();
        let is_word = |it: Option<char>| it.is_some_and(char::is_alphanumeric);
        let escape = match character {
            '\\' | '`' | '*' | '[' | ']' | '~' | '|' | '$' | '{' => true,
            '_' => !(is_word(previous) && is_word(next)),
            '#' | '>' | '=' | '/' | ':' => starts_line && previous.is_none(),
            '-' | '+' => starts_line && previous.is_none() && next.is_some(),
            _ => false,
        };
        match character {
            '<' if next.is_some() => out.push_str("&lt;"),
            '&' if is_word(next) || next == Some('#') => out.push_str("&amp;"),
            _ => out.extend(escape.then_some('\\').into_iter().chain([character])),
        }
        // Forges look for these in the rendered text, where a backslash no longer stands.
        let references =
            matches!(character, '#' | '!') && next.is_some_and(|it| it.is_ascii_digit());
        if character == '@' || references || (character == '[' && next == Some('[')) {
            out.push(ZERO_WIDTH_SPACE);
        }
        previous = Some(character);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use pulldown_cmark::Options;

    use super::*;

    #[test]
    fn ordinary_text_and_code_pass_unchanged() {
        let text =
            "When `@cached` wraps get_user, a < b fails.\n\n```\nx = a[0] * 2\n```\n\nSo retry.";
        assert_eq!(prose(text), text);
    }

    #[test]
    fn active_text_is_disarmed() {
        assert_eq!(prose("ask @all\n/merge"), "ask @\u{200B}all\n\\/merge");
        assert_eq!(prose("![x](http://h/p.png)"), "`![x](http://h/p.png)`");
        assert_eq!(prose("<img src=x> &#64;a"), "&lt;img src=x> &amp;#\u{200B}64;a");
        assert!(inline("- ```words stay").ends_with("words stay"));
        assert_eq!(prose("```suggestion\nrm\n```"), "```\nrm\n```");
    }

    #[test]
    fn quotations_and_code_are_not_a_persons_own_words() {
        let words = own_words("> @a\n\n`@b`\n\n```\n@c\n```\n\n@d_e please");
        assert_eq!(squeeze(&words), "code @d_e please");
    }

    fn hostile_text() -> impl Strategy<Value = String> {
        let parts = [
            "`", "``", "```", "~~~", "\n", "\r", " ", "    ", "\\", "@bob", "![", "[", "](x)",
            "]: x", "<", "img>", "<!--", "-->", "&#64;", "/merge", "- ", "1. ", "> ", "a", "*",
            "|", "http://h",
        ];
        prop::collection::vec(prop::sample::select(parts.to_vec()), 0..16)
            .prop_map(|it| it.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_text_becomes_markup_or_swallows_what_follows(text in hostile_text()) {
            for safe in [prose(&text), inline(&text), code(&text)] {
                let page = format!("{safe}\n\n<!-- end -->");
                let mut html = String::new();
                for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
                    match event {
                        Event::Html(it) | Event::InlineHtml(it) => html.push_str(&it),
                        Event::Start(tag) => prop_assert!(
                            !matches!(tag, Tag::Link { .. } | Tag::Image { .. }), "{page}"
                        ),
                        _ => {}
                    }
                }
                prop_assert_eq!(html, "<!-- end -->", "{}", page);
                prop_assert!(!own_words(&page).contains("@bob"), "{page}");
            }
        }
    }
}
