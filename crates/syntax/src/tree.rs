//! A parse tree as one flat list, without comments, in which each node has its roles.
//!
//! Tree-sitter finds a parent or a sibling by searching from the root. Here each is one step.

use std::{iter::successors, num::NonZeroU16, ops::ControlFlow};

use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::{
    Language,
    role::{Role, Roles},
};

const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: usize = 600;
/// The parser reports its progress after each hundred steps. Real code takes under two steps a
/// byte, and recovery from errors takes far longer over each than ordinary parsing does.
const BYTES_A_REPORT: usize = 20;
const SPARE_REPORTS: usize = 200;
const MAX_REPORTS_IN_ERROR: usize = 300;
/// Lexers that look ahead without bound read the same text again and again.
const MAX_READINGS: usize = 64;
const CHUNK_BYTES: usize = 1024;
/// The kind of what could not be parsed, in every grammar.
const ERROR: u16 = u16::MAX;

/// `None` past a bound on work. The bounds count steps, so a busy machine gives the same answer.
pub fn parse(language: &Language, text: &str) -> Option<tree_sitter::Tree> {
    if text.len() > MAX_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&language.grammar()).ok()?;
    let (mut reports, mut in_error) = (0, 0);
    let mut progress = |state: &ParseState| {
        reports += 1;
        in_error += usize::from(state.has_error());
        if reports > text.len() / BYTES_A_REPORT + SPARE_REPORTS || in_error > MAX_REPORTS_IN_ERROR
        {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    };
    let mut chunks_left = (text.len() / CHUNK_BYTES + 16) * MAX_READINGS;
    let mut read = |at: usize, _| {
        chunks_left = chunks_left.saturating_sub(1);
        let rest = text.as_bytes().get(at..).filter(|_| chunks_left > 0).unwrap_or_default();
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    tree.filter(|_| chunks_left > 0)
}

pub struct Tree<'a> {
    text: &'a str,
    items: Vec<Item>,
}

struct Item {
    start: u32,
    end: u32,
    line: u32,
    last_line: u32,
    parent: u32,
    /// 0 for a first child.
    previous: u32,
    /// The index that follows its last descendant.
    after: u32,
    roles: Roles,
    kind: u16,
    field: Option<NonZeroU16>,
    is_named: bool,
    has_error: bool,
}

impl<'a> Tree<'a> {
    pub fn new(language: &Language, text: &'a str, parsed: &tree_sitter::Tree) -> Option<Self> {
        let (query, has_errors) = (language.query(), parsed.root_node().has_error());
        let mut items = Vec::<Item>::with_capacity(parsed.root_node().descendant_count());
        let (mut cursor, mut open, mut previous) = (parsed.walk(), Vec::new(), 0);
        'walk: loop {
            let (node, index) = (cursor.node(), items.len() as u32);
            if !node.is_extra() || node.is_error() || index == 0 {
                let (kind, field, is_named) = (node.kind_id(), cursor.field_id(), node.is_named());
                let (start, end) = (node.start_position(), node.end_position());
                items.push(Item {
                    start: node.start_byte() as u32,
                    end: node.end_byte() as u32,
                    line: start.row as u32 + 1,
                    last_line: (end.row + usize::from(end.column > 0)).max(start.row + 1) as u32,
                    parent: open.last().copied().unwrap_or(0),
                    previous,
                    after: index + 1,
                    roles: query.own_roles(kind, field.filter(|_| is_named).map(NonZeroU16::get)),
                    kind,
                    field,
                    is_named,
                    has_error: has_errors && node.has_error(),
                });
                if cursor.goto_first_child() {
                    open.push(index);
                    previous = 0;
                    if open.len() > MAX_DEPTH {
                        return None;
                    }
                    continue;
                }
                previous = index;
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { break 'walk };
                cursor.goto_parent();
                items[parent as usize].after = items.len() as u32;
                previous = parent;
            }
        }
        let mut tree = Self { text, items };
        for (index, role) in query.further_roles(tree.node(0)?) {
            tree.items[index].roles = tree.items[index].roles.with(role);
        }
        Some(tree)
    }

    /// In source order, each before its children.
    pub fn node(&self, index: usize) -> Option<Node<'_>> {
        (index < self.items.len()).then_some(Node { tree: self, index })
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    pub index: usize,
}

impl<'a> Node<'a> {
    pub fn is(self, role: Role) -> bool {
        self.roles().has(role)
    }

    pub fn is_word(self) -> bool {
        self.is(Role::Word) || self.is(Role::TypeWord) || self.is(Role::Member)
    }

    /// Neither punctuation nor a keyword, and not to be skipped.
    pub fn is_part(self) -> bool {
        self.is_named() && !self.is(Role::Skip)
    }

    pub fn roles(self) -> Roles {
        self.item().roles
    }

    pub fn kind(self) -> u16 {
        self.item().kind
    }

    pub fn field(self) -> Option<u16> {
        self.item().field.map(NonZeroU16::get)
    }

    pub fn is_named(self) -> bool {
        self.item().is_named
    }

    pub fn is_error(self) -> bool {
        self.kind() == ERROR
    }

    pub fn has_error(self) -> bool {
        self.item().has_error
    }

    pub fn text(self) -> &'a str {
        let Item { start, end, .. } = *self.item();
        self.tree.text.get(start as usize..end as usize).unwrap_or_default()
    }

    pub fn line(self) -> u32 {
        self.item().line
    }

    pub fn last_line(self) -> u32 {
        self.item().last_line
    }

    /// The index that follows its last descendant.
    pub fn after(self) -> usize {
        self.item().after as usize
    }

    pub fn holds(self, other: Self) -> bool {
        (self.index..self.after()).contains(&other.index)
    }

    /// The root is its own parent.
    pub fn parent(self) -> Self {
        self.at(self.item().parent as usize)
    }

    pub fn previous(self) -> Option<Self> {
        Some(self.at(self.item().previous as usize)).filter(|it| it.index > 0)
    }

    pub fn next(self) -> Option<Self> {
        (self.after() < self.parent().after()).then(|| self.at(self.after()))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let first = (self.index + 1 < self.after()).then(|| self.at(self.index + 1));
        successors(first, |child| child.next())
    }

    pub fn parts(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.is_part())
    }

    pub fn child(self, role: Role) -> Option<Self> {
        self.children().find(|child| child.is(role))
    }

    /// Itself first.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.after()).map(move |index| self.at(index))
    }

    fn at(self, index: usize) -> Self {
        Self { tree: self.tree, index }
    }

    fn item(self) -> &'a Item {
        &self.tree.items[self.index]
    }
}
