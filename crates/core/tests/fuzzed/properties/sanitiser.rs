//! A Markdown parser finds nothing that acts in sanitised text, wherever a comment puts it.

use hermit_core::{
    comment::is_quick_action,
    markdown::{code, code_block, inline, prose},
    marker::Marker,
    text::{ZERO_WIDTH_SPACE, is_hazard, printable},
};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::text;

#[rustfmt::skip]
const WORDS: [&str; 36] = [
    "`", "``", "```", "~~~", "\n", "\n\n", " ", "    ", "\t", "\\", "@bob", "![", "[", "](x)", "]: x", "<",
    "<img src=x>", "<!-- hermit:v1 limit 1 -->", "&#64;", "/merge", "- ", "1. ", "> ", "#1", "*", "_", "|",
    "http://h", "www.h", "suggestion", "$", "\u{a0}", "` ", " `", "a@b.c", ">",
];
const END: &str = "<!-- end -->";

pub fn check(bytes: &[u8]) {
    let text = text(bytes, &WORDS);
    let (prose, inline, code) = (prose(&text), inline(&text), code(&text));
    for page in [
        format!("Before\n\n{prose}"),
        format!("- Entry\n\n{prose}"),
        format!("Before\n\n{inline}"),
        format!("> {inline}"),
        format!("Major · **{inline}**"),
        format!("- {inline} · {code}"),
        format!("- {code}: {inline}"),
        code_block("", &printable(&text)),
    ] {
        is_inert(&page);
    }
    let letters = |text: &str| text.replace(|it: char| !it.is_ascii_alphabetic(), "");
    for safe in [inline, code] {
        let kept = letters(&safe);
        let mut kept = kept.chars();
        assert!(letters(&text).chars().all(|it| kept.any(|kept| kept == it)), "lost in {safe:?}");
    }
}

fn is_inert(page: &str) {
    assert!(!page.contains(is_hazard) && Marker::read(page).is_none(), "{page:?}");
    let source = format!("{page}\n\n{END}");
    let forges = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_MATH;
    let (mut html, mut words, mut outside_blocks) = (String::new(), String::new(), source.clone());
    let mut is_in_block = false;
    for (event, range) in Parser::new_ext(&source, forges).into_offset_iter() {
        match event {
            Event::Html(it) | Event::InlineHtml(it) => html += &it,
            Event::Text(it) if !is_in_block => words += &it,
            Event::Start(Tag::CodeBlock(kind)) => {
                assert!(!matches!(kind, CodeBlockKind::Fenced(it) if !it.is_empty()), "{page:?}");
                outside_blocks.replace_range(range.clone(), &"\n".repeat(range.len()));
                is_in_block = true;
            }
            Event::End(TagEnd::CodeBlock) => is_in_block = false,
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::FootnoteDefinition(_))
            | Event::InlineMath(_)
            | Event::DisplayMath(_) => panic!("{event:?} in {page:?}"),
            _ => words.push(' '),
        }
    }
    assert_eq!(html, END, "{page:?}");
    assert!(!outside_blocks.lines().any(is_quick_action), "{page:?}");
    // Forges look for these in the rendered text.
    let after = |signs: &'static [char]| words.split(signs).skip(1);
    assert!(after(&['@']).all(|it| it.starts_with(ZERO_WIDTH_SPACE)), "{page:?}");
    assert!(
        !after(&['#', '!']).any(|it| it.starts_with(|it: char| it.is_ascii_digit())),
        "{page:?}"
    );
    assert!(!words.contains("://") && !words.to_ascii_lowercase().contains("www."), "{page:?}");
}
