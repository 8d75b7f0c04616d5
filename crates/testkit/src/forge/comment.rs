//! A comment as it is read back from a forge, and what its Markdown does once rendered.

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use super::Person;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub author: Person,
    pub body: String,
    /// Only inline comments have one.
    pub anchor: Option<Anchor>,
    /// The id of the first comment of its thread, if it is inline.
    pub thread: Option<u64>,
    /// Whether its thread is.
    pub resolved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub path: String,
    pub side: Side,
    /// The first line of a range.
    pub start_line: Option<u64>,
    pub line: u64,
    /// The head that the comment was made on.
    pub commit: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

impl Comment {
    /// Such as `summary` or `finding`, if the last line is one of HERMIT's markers.
    pub fn marker_kind(&self) -> Option<&str> {
        Some(self.topic()?.0)
    }

    /// That kind, and the marker's subject.
    pub fn topic(&self) -> Option<(&str, &str)> {
        let marker = self.body.lines().next_back()?.strip_suffix(" -->")?;
        let mut words = marker.strip_prefix("<!-- hermit:v1 ")?.split(' ');
        Some((words.next()?, words.next().unwrap_or_default()))
    }

    /// The text that a reader sees, outside code.
    pub fn prose(&self) -> String {
        let mut prose = String::new();
        let mut in_code = false;
        for event in TextMergeStream::new(Parser::new(&self.body)) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => in_code = true,
                Event::End(TagEnd::CodeBlock) => in_code = false,
                Event::Text(text) if !in_code => prose.extend([&text, "\n"]),
                Event::Html(html) if !html.starts_with("<!--") => prose.push_str(&html),
                _ => {}
            }
        }
        prose
    }

    /// The names that a forge would notify.
    pub fn mentions(&self) -> Vec<String> {
        let prose = self.prose();
        let words = prose.split(|c: char| !c.is_alphanumeric() && c != '@');
        let names = words.filter_map(|word| word.strip_prefix('@'));
        names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    pub fn loads_image(&self) -> bool {
        Parser::new(&self.body).any(|event| match event {
            Event::Start(Tag::Image { .. }) => true,
            Event::Html(html) | Event::InlineHtml(html) => html.to_lowercase().contains("<img"),
            _ => false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comment(body: &str) -> Comment {
        Comment {
            id: 1,
            author: Person::Bot,
            body: body.to_owned(),
            anchor: None,
            thread: None,
            resolved: false,
        }
    }

    #[test]
    fn mentions_count_outside_code_however_they_are_escaped() {
        let body = "@ann, \\@bob, &#64;cy, `@dee`, eve@example.test, @\u{200b}fay\n```\n@gus\n```";
        assert_eq!(comment(body).mentions(), ["ann", "bob", "cy"]);
    }

    #[test]
    fn images_load_from_markdown_and_from_html() {
        assert!(comment("![a](x.png)").loads_image());
        assert!(comment("see <IMG src=x.png>").loads_image());
        assert!(!comment("`![a](x.png)` \\<img src=x.png>").loads_image());
    }
}
