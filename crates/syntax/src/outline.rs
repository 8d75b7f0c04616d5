//! What is known of a file once it has been read.

use std::collections::{HashMap, HashSet};

use crate::{
    Focus, Language, Origin, excerpt, macros, reader,
    signature::{Arguments, Shift, Signature},
    text,
    tree::{self, Tree},
    validity,
};

/// Lines count from 1, and the lists are in source order.
#[derive(Debug, Default, PartialEq)]
pub struct Outline {
    pub definitions: Vec<Definition>,
    /// Without the uses of locals and parameters.
    pub uses: Vec<Use>,
    pub error_lines: Vec<u32>,
    pub imports: Vec<Import>,
    /// Each type with each type that it extends, implements, embeds or stands for.
    pub bases: Vec<(String, String)>,
    /// Of all its types together, with those that only a method or a constructor sets.
    pub fields: HashMap<String, Origin>,
    /// Names that may get a meaning without a definition: assigned attributes, keys of objects,
    /// the words in a macro that makes items.
    pub loose_names: HashSet<String>,
    /// Where macros, annotations and the like may make definitions that are not spelled out.
    pub generator_lines: Vec<u32>,
    /// It tells no more than a [`Focus`] asked for.
    pub is_partial: bool,
}

impl Outline {
    /// `None` past a bound on work.
    pub fn parse(language: &'static Language, text: &str) -> Option<Self> {
        let text = text::prepare(language, text);
        let mut outline = Self::read(language, &text)?;
        let bodies = language.has_macros.then(|| macros::bodies_as_functions(&text)).flatten();
        if let Some(Self { uses, error_lines, .. }) =
            bodies.and_then(|it| Self::read(language, &it))
        {
            let is_clear =
                |it: &Use| it.kind == UseKind::Call && error_lines.binary_search(&it.line).is_err();
            outline.uses.extend(uses.into_iter().filter(is_clear));
            outline.uses.sort_by_key(|it| it.line);
        }
        Some(outline)
    }

    /// As [`Self::parse`], for a fraction of the work. It may lack all that is not in the `focus`.
    pub fn parse_around(language: &'static Language, text: &str, focus: &Focus) -> Option<Self> {
        let of_excerpt = || {
            let excerpt = excerpt::cut(language, text.trim_start_matches('\u{feff}'), focus)?;
            let outline = Self::parse(language, &excerpt)?;
            // With macros, errors are usual. Elsewhere one may mean that a statement was cut in two.
            let is_sound = language.has_macros || outline.error_lines.is_empty();
            is_sound.then_some(Self { is_partial: true, ..outline })
        };
        of_excerpt().or_else(|| Self::parse(language, text))
    }

    fn read(language: &'static Language, prepared: &str) -> Option<Self> {
        let parsed = tree::parse(language, prepared)?;
        let (tree, error_lines) =
            (Tree::new(language, prepared, &parsed)?, validity::lines_in_error(&parsed));
        drop(parsed);
        Some(Self { error_lines, ..reader::read(language, &tree) })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    /// The type that it is a member of.
    pub container: Option<String>,
    /// The innermost namespace, package or inline module, by the last part of its name.
    pub namespace: Option<String>,
    /// With its attributes and decorators.
    pub first_line: u32,
    pub name_line: u32,
    pub signature_end: u32,
    pub last_line: u32,
    /// The list as it is written, on one line.
    pub parameters: String,
    /// What a function returns, or a value is.
    pub yields: Origin,
    /// Inside a function, or a member of something that has no name.
    pub is_local: bool,
    /// Invisible to other files.
    pub is_private: bool,
    pub is_override: bool,
    pub is_constructor: bool,
    /// Callable on types other than its container, as a trait's or an extension's method is.
    pub is_shared: bool,
    /// It exists in some configurations only.
    pub is_conditional: bool,
    pub(crate) signature: Option<Signature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Type,
    /// A constant, variable, field, variant or macro. Never a local.
    Value,
    /// A prototype, or a method without a body.
    Declaration,
}

impl Definition {
    pub fn is_callable(&self) -> bool {
        matches!(self.kind, Kind::Function | Kind::Declaration)
    }

    /// The name that calls spell: for a constructor, that of its type.
    pub fn called_as(&self) -> &str {
        self.container.as_ref().filter(|_| self.is_constructor).unwrap_or(&self.name)
    }

    /// Whether the call's arguments fit, by number, keyword and plain literals. True when in doubt.
    pub fn accepts(&self, call: &Use) -> bool {
        self.signature.as_ref().is_none_or(|signature| signature.accepts(self, call))
    }

    pub fn parameter_count(&self) -> Option<usize> {
        self.signature.as_ref().map(Signature::count)
    }

    /// Whether the call passes more than it has parameters for, where a language allows that.
    pub fn ignores_some_of(&self, call: &Use) -> bool {
        self.signature.as_ref().is_some_and(|it| it.ignores_some_of(call.argument_count()))
    }

    /// Whether it accepts every call that `other` does. True when in doubt.
    pub fn covers(&self, other: &Self) -> bool {
        let (Some(own), other) = (&self.signature, &other.signature) else { return true };
        other.as_ref().is_none_or(|other| own.covers(other))
    }

    /// Whether every call of `old` can go to it, and mean the same.
    pub fn stands_for(&self, old: &Self) -> bool {
        self.covers(old) && !self.reorders(old)
    }

    /// Whether the two accept the same calls.
    pub fn is_called_like(&self, other: &Self) -> bool {
        self.signature.is_some() == other.signature.is_some()
            && self.stands_for(other)
            && other.covers(self)
    }

    /// Whether a parameter of `old` has another place in it.
    pub fn reorders(&self, old: &Self) -> bool {
        self.signature
            .as_ref()
            .zip(old.signature.as_ref())
            .is_some_and(|(new, old)| new.reorders(old))
    }

    /// The first argument that it gives to another parameter than `old` did.
    pub fn shift<'a>(&'a self, old: &'a Self, call: &'a Use) -> Option<Shift<'a>> {
        self.signature.as_ref()?.shift(old.signature.as_ref()?, self, call)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    pub name: String,
    pub line: u32,
    pub kind: UseKind,
    pub receiver: Receiver,
    /// The type in whose code it stands.
    pub owner: Option<String>,
    /// It is compiled or run in some configurations only.
    pub is_conditional: bool,
    /// `None` if they cannot be counted.
    pub(crate) arguments: Option<Arguments>,
}

impl Use {
    /// 0 if they cannot be counted.
    pub fn argument_count(&self) -> usize {
        self.arguments.as_ref().map_or(0, Arguments::count)
    }

    /// That of its last argument.
    pub fn last_line(&self) -> u32 {
        self.arguments.as_ref().map_or(self.line, |it| it.last_line.max(self.line))
    }

    /// Whether the two calls pass the same things, as far as their names and number tell.
    pub fn passes_same(&self, other: &Self) -> bool {
        self.arguments.as_ref().zip(other.arguments.as_ref()).is_none_or(|(a, b)| a.are_like(b))
    }

    /// The last name of a path before it, as a use of its own.
    pub fn qualifier(&self) -> Option<Self> {
        let Receiver::Path(path) = &self.receiver else { return None };
        let (name, before) = path.split_last()?;
        let receiver =
            if before.is_empty() { Receiver::None } else { Receiver::Path(before.to_vec()) };
        Some(Self {
            name: name.clone(),
            kind: UseKind::Other,
            receiver,
            arguments: None,
            ..self.clone()
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UseKind {
    Call,
    Type,
    Import,
    Other,
}

/// What stands before a name.
#[derive(Clone, Debug, PartialEq)]
pub enum Receiver {
    None,
    /// `self`, `this` and the like.
    Own,
    /// `super` and the like.
    Parent,
    /// Names that the file does not declare as variables: a module, a type or a global.
    Path(Vec<String>),
    /// The name is empty for an expression that has none.
    Value {
        name: String,
        origin: Origin,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// The name that the file knows it by. `None` if it brings in all that the path holds.
    pub local: Option<String>,
    /// A relative path begins with `.` or `..`.
    pub path: Vec<String>,
    /// The name is given to the module itself, or to its default export.
    pub is_whole: bool,
    /// It is written as a string: a file's path, or a package's address.
    pub is_quoted: bool,
    pub line: u32,
    pub is_conditional: bool,
}
