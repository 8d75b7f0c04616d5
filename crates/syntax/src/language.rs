//! The languages. All that differs between them is in this table, `spellings.rs` and `queries/`.

use std::{fmt, sync::OnceLock};

use memchr::memmem;

use crate::{excerpt::Spelling, macros, names::is_among, query::Query, spellings, text};

pub struct Language {
    name: &'static str,
    family: &'static str,
    extensions: &'static str,
    interpreters: &'static str,
    /// An extension that another language has, and beginnings of lines that give this one away.
    claims: Option<(&'static str, &'static [&'static str])>,
    grammar: fn() -> tree_sitter::Language,
    pub(crate) patterns: &'static [&'static str],
    /// Rewrites what the grammar is known to fail on.
    pub(crate) rewrite: Option<fn(&str) -> String>,
    pub reach: Reach,
    /// The file whose `module` line says under which path the folders below it are imported.
    pub manifest: Option<&'static str>,
    /// The file that makes its folder a package, whose modules are not imported by their bare names.
    pub package_marker: Option<&'static str>,
    /// The file whose `name` says what other packages call the one in its folder.
    pub package_file: Option<&'static str>,
    /// A file is compiled only if the module above it names it after this word.
    pub module_keyword: Option<&'static str>,
    /// A method can be called on `self` by its bare name.
    pub has_implicit_self: bool,
    /// A method that overrides another says so.
    pub marks_overrides: bool,
    /// A compiler refuses what does not fit a declared type.
    pub checks_types: bool,
    /// The case of a function's name does not count.
    pub ignores_case: bool,
    /// Any argument can be left out.
    pub(crate) omits_arguments: bool,
    /// `a.b()` may call the value of a field.
    pub calls_fields: bool,
    /// `a()` may call the value of a local.
    pub(crate) calls_variables: bool,
    /// Any parameter can be given by its name.
    pub(crate) names_arguments: bool,
    /// A word in capitals may be a macro that stands for anything, or nothing.
    pub(crate) has_macros: bool,
    pub(crate) constructor: &'static str,
    /// Without one, its files are always parsed whole.
    pub(crate) spelling: Option<Spelling>,
    /// Those that leave a function's calls as they are. `None` if all do.
    plain_attributes: Option<&'static str>,
    /// Functions and methods that are there without a definition or an import.
    built_ins: &'static str,
    /// Tokens whose lack at the end of a line is an error in every version of the language.
    pub(crate) mends: &'static [&'static str],
    /// With one of these, a valid file may have brackets that do not pair.
    pub(crate) unbalancers: &'static [&'static str],
}

/// Where a function can be called by its bare name, without an import.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    File,
    Folder,
    Everywhere,
}

impl Language {
    /// By the extension, or by the first line of a script.
    pub fn of(path: &str, text: &str) -> Option<&'static Self> {
        let file = path.rsplit('/').next()?;
        let Some((_, extension)) = file.rsplit_once('.') else {
            let line = text.trim_start_matches('\u{feff}').strip_prefix("#!")?.lines().next()?;
            let words = line.split(['/', ' ']);
            let mut words = words.map(|it| it.trim_end_matches(|c: char| !c.is_alphabetic()));
            return words.find_map(|word| ALL.iter().find(|it| is_among(word, it.interpreters)));
        };
        let claims = |language: &&Self| {
            language.claims.is_some_and(|(claimed, signs)| {
                let begins_line = |sign: &&str| {
                    let before = memmem::find_iter(text.as_bytes(), sign).map(|at| &text[..at]);
                    before
                        .map(|it| it.trim_end_matches([' ', '\t']))
                        .any(|it| it.is_empty() || it.ends_with('\n'))
                };
                claimed == extension && signs.iter().any(begins_line)
            })
        };
        ALL.iter().find(claims).or_else(|| ALL.iter().find(|it| is_among(extension, it.extensions)))
    }

    pub fn name(&self) -> &str {
        self.name
    }

    /// Languages of one family can call each other.
    pub fn family(&self) -> &str {
        self.family
    }

    pub fn has_built_in(&self, name: &str) -> bool {
        is_among(name, self.built_ins)
    }

    pub(crate) fn may_alter_calls(&self, attribute: &str) -> bool {
        let head = attribute.split(['(', '=']).next().unwrap_or_default();
        let mut words = head.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.plain_attributes.is_some_and(|plain| !words.any(|word| is_among(word, plain)))
    }

    pub(crate) fn grammar(&self) -> tree_sitter::Language {
        (self.grammar)()
    }

    pub(crate) fn query(&self) -> &'static Query {
        static QUERIES: [OnceLock<Query>; COUNT] = [const { OnceLock::new() }; COUNT];
        let index = ALL.iter().position(|it| it.name == self.name).expect("it is in the table");
        QUERIES[index].get_or_init(|| Query::new(&self.grammar(), self.patterns))
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

macro_rules! queries {
    ($($name:literal),*) => { &[$(include_str!(concat!("../queries/", $name, ".scm"))),*] };
}

const C: Language = Language {
    name: "C",
    family: "C",
    extensions: "c h",
    interpreters: "",
    claims: None,
    grammar: || tree_sitter_c::LANGUAGE.into(),
    patterns: queries!("c-family", "c"),
    rewrite: Some(macros::without_markers),
    reach: Reach::Everywhere,
    manifest: None,
    package_marker: None,
    package_file: None,
    module_keyword: None,
    has_implicit_self: false,
    marks_overrides: false,
    checks_types: true,
    ignores_case: false,
    omits_arguments: false,
    calls_fields: true,
    calls_variables: true,
    names_arguments: false,
    has_macros: true,
    constructor: "",
    spelling: Some(spellings::C),
    plain_attributes: None,
    built_ins: "main min max swap move abs round clamp",
    // A macro may stand for any token.
    mends: &[],
    unbalancers: &["#el", "# el", "#if 0"],
};

/// What most rows have, apart from their names and grammars.
const USUAL: Language = Language {
    rewrite: None,
    reach: Reach::File,
    has_macros: false,
    spelling: None,
    built_ins: "",
    unbalancers: &[],
    ..C
};

const JAVASCRIPT: Language = Language {
    name: "JavaScript",
    family: "JavaScript",
    extensions: "js jsx mjs cjs",
    interpreters: "node nodejs",
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    patterns: queries!("javascript-family", "javascript", "jsx"),
    spelling: Some(spellings::JAVASCRIPT),
    checks_types: false,
    omits_arguments: true,
    package_file: Some("package.json"),
    constructor: "constructor",
    built_ins: "toString toJSON valueOf hasOwnProperty fetch structuredClone queueMicrotask atob \
        btoa setTimeout clearTimeout setImmediate requestAnimationFrame parseInt parseFloat isNaN \
        isFinite escape unescape require expect test describe it",
    ..USUAL
};

const TYPESCRIPT: Language = Language {
    name: "TypeScript",
    extensions: "ts mts cts",
    interpreters: "",
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    patterns: queries!("javascript-family", "typescript"),
    checks_types: true,
    omits_arguments: false,
    ..JAVASCRIPT
};

const SIGNS_OF_CPP: &[&str] = &[
    "namespace ",
    "using namespace ",
    "class ",
    "template <",
    "template<",
    "public:",
    "private:",
    "protected:",
    "std::",
    "#include <cstd",
    "#include <map>",
    "#include <memory>",
    "#include <string>",
    "#include <vector>",
];

const COUNT: usize = 14;

pub(crate) static ALL: [Language; COUNT] = [
    C,
    Language {
        name: "C++",
        extensions: "cc cpp cxx c++ hh hpp hxx h++ ipp tpp",
        claims: Some(("h", SIGNS_OF_CPP)),
        grammar: || tree_sitter_cpp::LANGUAGE.into(),
        patterns: queries!("c-family", "cpp"),
        has_implicit_self: true,
        marks_overrides: true,
        ..C
    },
    Language {
        name: "C#",
        family: "C#",
        extensions: "cs",
        grammar: || tree_sitter_c_sharp::LANGUAGE.into(),
        patterns: queries!("c-sharp"),
        spelling: Some(spellings::C_SHARP),
        has_implicit_self: true,
        marks_overrides: true,
        names_arguments: true,
        built_ins: "ToString Equals GetHashCode GetType Deconstruct",
        mends: &[";", "\";", "\");"],
        unbalancers: &["#el", "#if false"],
        ..USUAL
    },
    Language {
        name: "Go",
        family: "Go",
        extensions: "go",
        grammar: || tree_sitter_go::LANGUAGE.into(),
        patterns: queries!("go"),
        spelling: Some(spellings::GO),
        manifest: Some("go.mod"),
        reach: Reach::Folder,
        built_ins: "main init min max clear len cap new make copy append delete close print println",
        mends: &[",", "\"", "\")"],
        ..USUAL
    },
    Language {
        name: "Java",
        family: "Java",
        extensions: "java",
        grammar: || tree_sitter_java::LANGUAGE.into(),
        patterns: queries!("java"),
        spelling: Some(spellings::JAVA),
        reach: Reach::Folder,
        has_implicit_self: true,
        marks_overrides: true,
        calls_fields: false,
        calls_variables: false,
        built_ins: "toString equals hashCode clone getClass name ordinal values valueOf compareTo \
            getMessage getCause",
        mends: &[";", "\";", "\");"],
        ..USUAL
    },
    JAVASCRIPT,
    Language {
        name: "Kotlin",
        family: "Java",
        extensions: "kt kts",
        grammar: || tree_sitter_kotlin_ng::LANGUAGE.into(),
        patterns: queries!("kotlin"),
        spelling: Some(spellings::KOTLIN),
        rewrite: Some(text::with_constructors_moved_up),
        reach: Reach::Folder,
        has_implicit_self: true,
        marks_overrides: true,
        names_arguments: true,
        built_ins: "toString equals hashCode copy let run also apply with use require check error \
            repeat listOf mapOf setOf buildList buildString buildMap print println",
        ..USUAL
    },
    Language {
        name: "PHP",
        family: "PHP",
        extensions: "php",
        interpreters: "php",
        grammar: || tree_sitter_php::LANGUAGE_PHP.into(),
        patterns: queries!("php"),
        spelling: Some(spellings::PHP),
        ignores_case: true,
        checks_types: false,
        reach: Reach::Everywhere,
        calls_fields: false,
        names_arguments: true,
        constructor: "__construct",
        built_ins: "from tryFrom cases",
        mends: &[";"],
        ..USUAL
    },
    Language {
        name: "Python",
        family: "Python",
        extensions: "py pyi",
        interpreters: "python",
        grammar: || tree_sitter_python::LANGUAGE.into(),
        patterns: queries!("python"),
        checks_types: false,
        package_marker: Some("__init__.py"),
        names_arguments: true,
        constructor: "__init__",
        spelling: Some(spellings::PYTHON),
        plain_attributes: Some(
            "staticmethod classmethod abstractmethod override overload final cache lru_cache \
            contextmanager asynccontextmanager",
        ),
        built_ins: "abs aiter all anext any ascii bin breakpoint bytes callable chr compile dict dir \
            enumerate eval exec exit filter format hash hex id input iter len list map max min \
            next open ord pow print range repr reversed round set sorted str sum type vars zip",
        mends: &[":", "\"", "'", "\")", "')"],
        ..USUAL
    },
    Language {
        name: "Ruby",
        family: "Ruby",
        extensions: "rb rake gemspec",
        interpreters: "ruby",
        grammar: || tree_sitter_ruby::LANGUAGE.into(),
        patterns: queries!("ruby"),
        checks_types: false,
        reach: Reach::Everywhere,
        has_implicit_self: true,
        calls_variables: false,
        constructor: "initialize",
        spelling: Some(spellings::RUBY),
        built_ins: "new name to_s inspect hash eql? dup clone freeze frozen? nil? respond_to? send \
            method class tap then puts print p warn format open sleep system exit raise fail rand \
            message backtrace cause",
        mends: &["\nend"],
        ..USUAL
    },
    Language {
        name: "Rust",
        family: "Rust",
        extensions: "rs",
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        patterns: queries!("rust"),
        spelling: Some(spellings::RUST),
        package_file: Some("Cargo.toml"),
        module_keyword: Some("mod "),
        marks_overrides: true,
        calls_fields: false,
        plain_attributes: Some(
            "inline cold must_use allow expect warn deny doc deprecated cfg cfg_attr track_caller \
            no_mangle unsafe rustfmt instrument",
        ),
        built_ins: "main drop size_of align_of clone default to_string to_owned from into try_from \
            try_into eq cmp hash fmt borrow as_ref",
        mends: &[";", ","],
        ..USUAL
    },
    Language {
        name: "shell",
        family: "shell",
        extensions: "sh bash",
        interpreters: "sh bash dash",
        grammar: || tree_sitter_bash::LANGUAGE.into(),
        patterns: queries!("shell"),
        checks_types: false,
        reach: Reach::Everywhere,
        mends: &["\nfi", "\ndone", "\nesac", "; then", "; do"],
        ..USUAL
    },
    TYPESCRIPT,
    Language {
        name: "TSX",
        extensions: "tsx",
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        patterns: queries!("javascript-family", "typescript", "jsx"),
        ..TYPESCRIPT
    },
];
