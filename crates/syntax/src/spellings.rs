//! How each language writes its comments, strings and blocks.

use crate::excerpt::{LongString, Spelling};

const fn plain(quote: &'static str) -> LongString {
    LongString { prefix: "", open: quote, close: quote, has_escapes: true }
}

const fn raw(prefix: &'static str, open: &'static str, close: &'static str) -> LongString {
    LongString { prefix, open, close, has_escapes: false }
}

const TRIPLE: &str = "\"\"\"";

pub const JAVA: Spelling = Spelling {
    has_hash_comments: false,
    has_braces: true,
    has_semicolons: true,
    has_directives: false,
    has_patterns: false,
    has_bare_calls: false,
    has_lifetimes: false,
    end_of_code: None,
    here_document: None,
    long_strings: &[plain(TRIPLE)],
};

pub const C: Spelling =
    Spelling { has_directives: true, long_strings: &[raw("R", "\"(", ")\"")], ..JAVA };

pub const C_SHARP: Spelling =
    Spelling { long_strings: &[raw("@", "\"", "\""), raw("", TRIPLE, TRIPLE)], ..C };

pub const GO: Spelling =
    Spelling { has_semicolons: false, long_strings: &[raw("", "`", "`")], ..JAVA };

pub const JAVASCRIPT: Spelling = Spelling { has_patterns: true, long_strings: &[plain("`")], ..GO };

pub const KOTLIN: Spelling = Spelling { long_strings: &[raw("", TRIPLE, TRIPLE)], ..GO };

pub const PHP: Spelling = Spelling {
    has_hash_comments: true,
    end_of_code: Some("?>"),
    here_document: Some("<<<"),
    long_strings: &[plain("\""), plain("'")],
    ..JAVA
};

pub const PYTHON: Spelling = Spelling {
    has_hash_comments: true,
    has_braces: false,
    long_strings: &[plain(TRIPLE), plain("'''")],
    ..GO
};

pub const RUBY: Spelling = Spelling {
    has_patterns: true,
    has_bare_calls: true,
    here_document: Some("<<"),
    long_strings: &[],
    ..PYTHON
};

pub const RUST: Spelling = Spelling {
    has_lifetimes: true,
    long_strings: &[
        raw("r##", "\"", "\"##"),
        raw("r#", "\"", "\"#"),
        raw("r", "\"", "\""),
        plain("\""),
    ],
    ..JAVA
};
