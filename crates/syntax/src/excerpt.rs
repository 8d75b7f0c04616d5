//! Cuts a file down to the statements that a question is about, since parsing is most of a
//! review's work. Every line keeps its number.

mod lines;
mod names;
mod statements;

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
};

pub(crate) use self::lines::{LongString, Spelling};
use self::{
    lines::{Line, Sort},
    names::{TYPES, enclosed_words, may_declare, relied_on, words},
    statements::Layout,
};
use crate::{Language, names::is_among};

/// To leave out less saves too little, and a whole outline serves every later question.
const LEAST_OMITTED_PERCENT: usize = 33;
/// A deeper statement is kept or left out as a whole.
const MAX_DEPTH: usize = 24;
const MAX_CHAIN_LINES: usize = 30;
const MAX_HEAD_LINES: usize = 40;
const CONTROL: &str = "case do for foreach if loop match select switch try unless until while with";
/// These tell where the rest of the file belongs.
const HEADINGS: [&str; 3] = ["package ", "namespace ", "<?"];
const PARENTS_CONSTRUCTORS: [&str; 2] = ["super(", "base("];

/// What an outline must tell. Lines count from 1.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    /// The definitions that these lines are in.
    pub places: BTreeSet<u32>,
    /// That, and the uses on these. Of a type's first line, also those in its constructors.
    pub uses: BTreeSet<u32>,
    /// The definitions that are called by these names, unless they are local.
    pub names: BTreeSet<String>,
}

impl Focus {
    pub fn includes(&self, other: &Self) -> bool {
        other.uses.is_subset(&self.uses)
            && other.names.is_subset(&self.names)
            && other.places.iter().all(|it| self.places.contains(it) || self.uses.contains(it))
    }
}

/// `None` where the statements cannot be told apart, or little would be left out.
pub(crate) fn cut(language: &Language, text: &str, focus: &Focus) -> Option<String> {
    let spelling = language.spelling.as_ref()?;
    let lines = &lines::read(spelling, text)?;
    let mut cutter = Cutter::new(language, Layout { spelling, lines }, focus);
    cutter.block(0..lines.len(), false, 0);
    // A condition that reached the end of the text would pass for an include guard.
    if spelling.has_directives {
        cutter.keep_last(0..lines.len(), 0);
        keep_conditions(lines, &mut cutter.kept);
    }
    let sizes = || lines.iter().map(|it| it.code.len());
    let omitted: usize = sizes().zip(&cutter.kept).filter(|it| !it.1).map(|it| it.0).sum();
    if omitted * 100 <= sizes().sum::<usize>() * LEAST_OMITTED_PERCENT {
        return None;
    }
    let mut excerpt = String::new();
    for ((line, is_kept), number) in lines.iter().zip(cutter.kept).zip(1..) {
        if is_kept {
            let code = if focus.uses.contains(&number) { line.code_and_comment } else { line.code };
            let indent = if spelling.has_braces || code.is_empty() { 0 } else { line.indent };
            excerpt.extend((0..indent).map(|_| ' '));
            excerpt.push_str(code);
        }
        excerpt.push('\n');
    }
    excerpt.truncate(excerpt.trim_end_matches('\n').len());
    Some(excerpt)
}

struct Cutter<'a> {
    language: &'a Language,
    layout: Layout<'a>,
    /// Lines count from 0 here.
    wanted: BTreeSet<usize>,
    uses: &'a BTreeSet<u32>,
    /// Those whose declarations are kept.
    names: HashSet<&'a str>,
    kept: Vec<bool>,
}

impl<'a> Cutter<'a> {
    fn new(language: &'a Language, layout: Layout<'a>, focus: &'a Focus) -> Self {
        let lines = layout.lines;
        let index = |line: &u32| (*line as usize).checked_sub(1).filter(|it| *it < lines.len());
        // Of such as `~Cart` and `empty?`.
        let last_word = |name: &'a String| Some(&name[words(name).last()?]);
        let mut names: HashSet<_> = focus.names.iter().filter_map(last_word).collect();
        for at in focus.uses.iter().filter_map(index) {
            for line in lines[..=at].iter().rev().take(MAX_CHAIN_LINES) {
                names.extend(relied_on(layout.spelling, line.code));
                if !line.code.starts_with(['.', '?']) {
                    break;
                }
            }
        }
        let wanted = focus.places.iter().chain(&focus.uses).filter_map(index).collect();
        Self { language, layout, wanted, uses: &focus.uses, names, kept: vec![false; lines.len()] }
    }

    /// Whether anything in it is kept.
    fn block(&mut self, block: Range<usize>, with_constructors: bool, depth: usize) -> bool {
        let (mut has_any, mut label, mut follows_comma) = (false, None, false);
        let mut end_of_list = None;
        for statement in self.layout.statements(block) {
            if self.layout.is_label(&self.layout.lines[statement.start]) {
                label = Some(statement.clone());
            }
            if self.statement(statement.clone(), with_constructors, depth) {
                has_any = true;
                label.take().into_iter().for_each(|it| self.keep(it, depth));
            }
            let last = self.layout.code(statement.clone()).next_back();
            let has_comma = last.is_some_and(|(_, line)| line.code.ends_with(','));
            // The last of an enum's constants has the semicolon that its methods need.
            if std::mem::replace(&mut follows_comma, has_comma) && !has_comma {
                end_of_list = end_of_list.or(Some(statement));
            }
        }
        end_of_list.into_iter().filter(|_| has_any).for_each(|it| self.keep(it, depth));
        has_any
    }

    /// Whether it is kept.
    fn statement(&mut self, range: Range<usize>, with_constructors: bool, depth: usize) -> bool {
        let blocks = self.blocks(range.clone(), depth);
        let head = range.start..blocks.first().map_or(range.end, |it| it.start);
        if with_constructors && self.is_constructor(head.clone(), range.clone()) {
            self.kept[range].fill(true);
            return true;
        }
        let is_wanted = self.wanted.range(range.clone()).next().is_some();
        let declares = self.declares(range.clone(), &blocks);
        let mut is_kept = is_wanted || declares;
        if !blocks.is_empty() {
            let has_own_scope = self.has_own_scope(head.clone());
            if is_wanted && has_own_scope && self.language.omits_arguments {
                self.want_uses_of_parameters(head.clone(), range.end);
            }
            if is_wanted || !has_own_scope || self.names_constructor(head.clone()) {
                let first_lines = head.start as u32 + 1..head.end as u32 + 1;
                let is_named = declares || self.uses.range(first_lines).next().is_some();
                for block in blocks {
                    is_kept |= self.block(block, is_named && !has_own_scope, depth + 1);
                }
            }
        }
        if is_kept {
            self.keep(range, depth);
        }
        is_kept
    }

    /// With no more of its blocks than they need to parse.
    fn keep(&mut self, statement: Range<usize>, depth: usize) {
        let blocks = self.blocks(statement.clone(), depth);
        outside(statement, &blocks).for_each(|lines| self.kept[lines].fill(true));
        // Where no brace closes a block, its last statement does.
        if !self.layout.spelling.has_braces {
            blocks.into_iter().for_each(|block| self.keep_last(block, depth + 1));
        }
    }

    fn keep_last(&mut self, block: Range<usize>, depth: usize) {
        if let Some(last) = self.layout.statements(block).pop().filter(|it| !self.kept[it.start]) {
            self.keep(last, depth);
        }
    }

    fn blocks(&self, statement: Range<usize>, depth: usize) -> Vec<Range<usize>> {
        if depth < MAX_DEPTH { self.layout.blocks(statement) } else { Vec::new() }
    }

    fn declares(&self, statement: Range<usize>, blocks: &[Range<usize>]) -> bool {
        let first = &self.layout.lines[statement.start];
        // Go's `var (`.
        let is_list = first.code.ends_with(" (");
        let declares = |(_, line): (usize, &Line)| {
            matches!(line.sort, Sort::Code | Sort::Directive)
                && (is_list || line.least_depth <= first.depth)
                && may_declare(self.language, line.code, &self.names)
        };
        HEADINGS.iter().any(|it| first.code.starts_with(it))
            || !self.names.is_empty()
                && outside(statement, blocks).flat_map(|it| self.layout.code(it)).any(declares)
    }

    /// Whether what is declared in its blocks means nothing outside them.
    fn has_own_scope(&self, head: Range<usize>) -> bool {
        let depth = self.layout.lines[head.start].depth;
        let lines = || self.layout.code(head.clone()).map(|it| it.1).rev().take(MAX_HEAD_LINES);
        let outer = |line: &'_ Line<'_>, list| {
            let open = line.depth.saturating_sub(depth) as i32;
            enclosed_words(line.code, open)
                .any(|(word, is_enclosed)| !is_enclosed && is_among(&line.code[word], list))
        };
        let has_parameters = lines().any(|it| it.code.contains(')') || it.code.contains("=>"));
        let first = self.layout.lines[head.start].code;
        if words(first).next().is_some_and(|word| is_among(&first[word], CONTROL)) {
            self.language.checks_types
        } else if self.layout.spelling.has_braces {
            // `struct cart *find(…)` is a function, and `class Cart(…)` is none.
            has_parameters && (self.language.has_macros || !lines().any(|it| outer(it, TYPES)))
        } else {
            lines().any(|it| outer(it, "def do"))
        }
    }

    fn names_constructor(&self, head: Range<usize>) -> bool {
        let name = self.language.constructor;
        !name.is_empty() && self.layout.code(head).any(|(_, line)| line.code.contains(name))
    }

    /// One is called by its type's name, and calls its parent's without naming it.
    fn is_constructor(&self, head: Range<usize>, statement: Range<usize>) -> bool {
        let calls_parent = |(_, line): (usize, &Line)| {
            PARENTS_CONSTRUCTORS.iter().any(|it| line.code.contains(it))
        };
        match self.language.constructor {
            "" => self.language.has_implicit_self && self.layout.code(statement).any(calls_parent),
            _ => self.names_constructor(head),
        }
    }

    /// They tell which arguments a function cannot do without.
    fn want_uses_of_parameters(&mut self, head: Range<usize>, end: usize) {
        let lines = self.layout.lines;
        let (mut names, depth) = (HashSet::new(), lines[head.start].depth);
        for Line { code, depth: own, .. } in &lines[head.clone()] {
            let is_parameter = |(word, is_enclosed): &(Range<usize>, bool)| {
                *is_enclosed && !code.ends_with("() => {") || code[word.end..].starts_with(" =>")
            };
            let words = enclosed_words(code, own.saturating_sub(depth) as i32);
            names.extend(words.filter(is_parameter).map(|(word, _)| &code[word]));
        }
        let uses_one =
            |at: &usize| words(lines[*at].code).any(|it| names.contains(&lines[*at].code[it]));
        self.wanted.extend((head.end..end).filter(|_| !names.is_empty()).filter(uses_one));
    }
}

/// The lines of a statement around its blocks.
fn outside(statement: Range<usize>, blocks: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
    let starts = [statement.start].into_iter().chain(blocks.iter().map(|it| it.end));
    let ends = blocks.iter().map(|it| it.start).chain([statement.end]);
    starts.zip(ends).map(|(start, end)| start..end)
}

/// Keeps each `#if` with its branches, if anything under it is kept.
fn keep_conditions(lines: &[Line], kept: &mut [bool]) {
    let mut open = Vec::<(Vec<usize>, bool)>::new();
    let mut in_condition = false;
    for (at, line) in lines.iter().enumerate() {
        in_condition = matches!(line.sort, Sort::If | Sort::Else | Sort::EndIf)
            || in_condition && line.sort == Sort::Continued;
        if line.sort == Sort::If {
            open.push((Vec::new(), false));
        }
        match open.last_mut() {
            Some((own_lines, _)) if in_condition => own_lines.push(at),
            Some((_, has_any)) => *has_any |= kept[at] && !line.code.is_empty(),
            None => {}
        }
        if let Some((own_lines, has_any)) = open.pop_if(|_| line.sort == Sort::EndIf) {
            own_lines.into_iter().for_each(|at| kept[at] = has_any);
            open.last_mut().into_iter().for_each(|outer| outer.1 |= has_any);
        }
    }
}
