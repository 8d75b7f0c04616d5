//! Works out what a reviewer needs to see beside the diff.
//!
//! Everything that might be worth showing is gathered once, as clues. Each belongs to a changed line
//! and has a score. A unit then takes the best clues of its own lines that fit its budget.

mod definitions;
mod enclosing;
mod exhibit;
mod importers;
mod likeness;
mod readers;
mod symbols;
mod users;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use hermit_core::{Position, RepoPath};
use hermit_repo::Error;
use hermit_syntax::{Focus, Language};
use importers::Move;
pub use importers::review_risky_renames;
use symbols::Symbols;

use crate::{
    checks::Checks,
    codebase::Codebase,
    paths::{is_prose, is_test},
    select::Reviewable,
    source::SourceFile,
};

/// Past these, a huge change gets evidence for what it removes and alters, and less for the rest.
const MAX_FILES_READ: usize = 800;
const MAX_PARSED_BYTES: usize = 1 << 20;
const SENSITIVE: [&str; 14] = [
    "auth",
    "crypt",
    "eval(",
    "exec",
    "free(",
    "lock(",
    "memcpy",
    "mutex",
    "password",
    "permission",
    "secret",
    "sql",
    "token",
    "unsafe",
];

pub struct Evidence {
    /// By the index of the changed file, as are the others.
    clues: Vec<Vec<Clue>>,
    /// What the change removes and alters, in a few words.
    pub summaries: Vec<String>,
    pub risks: Vec<u32>,
    /// Pairs of files of which one changes what the other's new lines use.
    pub links: Vec<(usize, usize)>,
}

struct Clue {
    /// The changed line that calls for it.
    cause: Position,
    file: Arc<SourceFile>,
    /// The line that it is about. The others lead up to that one, or follow from it.
    subject: u32,
    lines: Vec<u32>,
    score: f32,
    role: Role,
}

impl Clue {
    fn is_a_user(&self) -> bool {
        matches!(self.role, Role::User(_) | Role::AtRisk(_))
    }
}

#[derive(Clone)]
enum Role {
    /// Shown as more context in the diff.
    Surroundings,
    /// These are shown apart, with the reason.
    Definition(Arc<str>),
    User(Arc<str>),
    /// A line that the change may have broken. These get more room.
    AtRisk(Arc<str>),
}

impl Role {
    fn why(&self) -> Option<&str> {
        match self {
            Self::Surroundings => None,
            Self::Definition(why) | Self::User(why) | Self::AtRisk(why) => Some(why),
        }
    }
}

/// What the makers of clues draw on.
struct Sources<'a> {
    codebase: &'a Codebase<'a>,
    files: HashMap<RepoPath, Arc<SourceFile>>,
    /// All that will be asked of each file, so that one excerpt serves every search.
    focus: HashMap<&'a RepoPath, Focus>,
    parsed: HashSet<RepoPath>,
    parsed_bytes: usize,
}

impl Evidence {
    /// The checks' own questions share the pass over the repository, and the excerpts.
    pub async fn gather(codebase: &Codebase<'_>, checks: &Checks<'_>) -> Result<Self, Error> {
        let files = &codebase.selection.reviewable;
        let symbols = Symbols::of(files);
        let moves = Move::all(files);
        let words: Vec<_> =
            symbols.words(files).chain(moves.iter().map(|it| it.1.word())).collect();
        let mentions = &codebase.mentions(&[words, checks.words()].concat()).await?;

        let users = symbols.altered.iter().map(|it| users::Search::new(it, codebase, mentions));
        let users: Vec<_> = users.collect();
        let needed = symbols.needed.iter().map(|it| definitions::Search::new(it, files, mentions));
        let needed: Vec<_> = needed.collect();
        let readers = symbols.written.iter().map(|it| readers::Search::new(it, files, mentions));
        let readers: Vec<_> = readers.collect();
        let paths = users.iter().flat_map(users::Search::paths);
        let paths = paths.chain(needed.iter().flat_map(definitions::Search::paths));
        let paths = distinct(paths.chain(readers.iter().flat_map(|it| it.paths())), usize::MAX);
        let (mut paths, unchanged): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|it| codebase.changed(it).is_some());
        paths.extend(unchanged.into_iter().take(MAX_FILES_READ));
        let read = codebase.files(&paths).await?.into_iter().map(|it| (it.path.clone(), it));
        let mut focus = checks.focus(mentions);
        for mention in users.iter().flat_map(users::Search::mentions_to_parse) {
            focus.entry(&*mention.path).or_default().uses.extend(&mention.lines);
        }
        for search in &needed {
            for path in search.paths() {
                focus.entry(path).or_default().names.insert(search.name.used.name.clone());
            }
        }
        let (parsed, parsed_bytes) = Default::default();
        let mut sources = Sources { codebase, files: read.collect(), focus, parsed, parsed_bytes };

        let mut clues: Vec<_> = files.iter().map(enclosing::clues).collect();
        for search in &users {
            clues[search.symbol.file].extend(search.clues(&mut sources));
        }
        for search in &needed {
            clues[search.name.file].extend(search.clues(&mut sources));
        }
        for search in &readers {
            clues[search.field.file].extend(search.clues(&sources));
        }
        for (index, moved) in &moves {
            clues[*index].extend(moved.clues(&files[*index].diff, codebase, mentions).await?);
        }
        clues.iter_mut().for_each(|clues| clues.sort_by(|a, b| b.score.total_cmp(&a.score)));
        let summaries = symbols.summaries(files.len());
        let risks = (0..files.len()).map(|at| risk(&files[at], &clues[at])).collect();
        Ok(Self { links: links(codebase, &clues), summaries, risks, clues })
    }
}

impl Sources<'_> {
    /// `None` too once enough has been parsed.
    fn excerpt(&mut self, file: &Arc<SourceFile>) -> Option<Arc<SourceFile>> {
        if self.codebase.changed(&file.path).is_none() && !self.parsed.contains(&file.path) {
            let bytes = Some(self.parsed_bytes + file.text.len());
            self.parsed_bytes = bytes.filter(|&bytes| bytes <= MAX_PARSED_BYTES)?;
            self.parsed.insert(file.path.clone());
        }
        Some(file.excerpt(self.focus.get(&file.path)?))
    }
}

fn links(codebase: &Codebase, clues: &[Vec<Clue>]) -> Vec<(usize, usize)> {
    let all = clues.iter().enumerate().flat_map(|(at, clues)| clues.iter().map(move |it| (at, it)));
    let mut links: Vec<_> = all
        .filter(|(_, clue)| clue.lines.iter().any(|&it| codebase.is_added(&clue.file.path, it)))
        .filter_map(|(at, clue)| Some((clue.score, (at, codebase.changed(&clue.file.path)?))))
        .collect();
    links.sort_by(|a, b| b.0.total_cmp(&a.0));
    distinct(links.into_iter().map(|(_, link)| link), usize::MAX)
}

/// In steps, so that files of the same risk stay beside their neighbours.
fn risk(file: &Reviewable, clues: &[Clue]) -> u32 {
    let path = &file.diff.path;
    if is_prose(path) || is_test(path) {
        return u32::from(!is_prose(path));
    }
    let changed = file.diff.lines().filter(|line| line.position.is_changed());
    let mut texts =
        changed.map(|line| line.text.to_lowercase()).chain([path.to_string().to_lowercase()]);
    let signs = [
        file.new.language().is_some(),
        texts.any(|text| SENSITIVE.iter().any(|word| text.contains(word))),
        clues.iter().any(Clue::is_a_user),
        clues.iter().any(|clue| matches!(clue.role, Role::AtRisk(_))),
    ];
    2 + signs.into_iter().map(u32::from).sum::<u32>()
}

fn family_of(path: &RepoPath) -> Option<&'static str> {
    Language::of(&path.to_string(), "").map(Language::family)
}

/// The first `limit` different ones.
fn distinct<T: Copy + Eq + std::hash::Hash>(all: impl Iterator<Item = T>, limit: usize) -> Vec<T> {
    let mut seen = HashSet::new();
    all.filter(|item| seen.insert(*item)).take(limit).collect()
}
