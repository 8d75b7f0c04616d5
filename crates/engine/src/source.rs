//! A file's text as everything downstream gets it: with its credentials masked.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use hermit_core::{
    RepoPath,
    credentials::{Credential, mask},
};
use hermit_syntax::{Definition, Focus, Language, Outline};

pub struct SourceFile {
    pub path: RepoPath,
    pub text: Arc<str>,
    pub credentials: Vec<Credential>,
    /// Telling a C header from a C++ one reads all of it.
    language: OnceLock<Option<&'static Language>>,
    line_starts: OnceLock<Vec<u32>>,
    outline: OnceLock<Option<Arc<Outline>>>,
    /// Of an excerpt, what its outline has to tell.
    focus: Option<Focus>,
    latest_excerpt: Mutex<Option<Arc<Self>>>,
}

impl SourceFile {
    pub fn new(path: RepoPath, text: String) -> Self {
        let (masked, credentials) = mask(&text);
        Self::masked(path, masked.into(), credentials)
    }

    fn masked(path: RepoPath, text: Arc<str>, credentials: Vec<Credential>) -> Self {
        Self {
            path,
            text,
            credentials,
            language: OnceLock::new(),
            line_starts: OnceLock::new(),
            outline: OnceLock::new(),
            focus: None,
            latest_excerpt: Mutex::default(),
        }
    }

    /// The same file, with an outline that costs far less, and may lack all else than the `focus`.
    pub fn excerpt(self: &Arc<Self>, focus: &Focus) -> Arc<Self> {
        if self.outline.get().is_some() && self.focus.is_none() {
            return Arc::clone(self);
        }
        let mut latest = self.latest_excerpt.lock().expect("no holder panics");
        let serves = |it: &&Arc<Self>| {
            it.outline.get().is_some_and(|it| it.as_ref().is_none_or(|it| !it.is_partial))
                || it.focus.as_ref().is_some_and(|it| it.includes(focus))
        };
        if let Some(excerpt) = latest.as_ref().filter(serves) {
            return Arc::clone(excerpt);
        }
        let same =
            Self::masked(self.path.clone(), Arc::clone(&self.text), self.credentials.clone());
        Arc::clone(latest.insert(Arc::new(Self { focus: Some(focus.clone()), ..same })))
    }

    /// Each keeps its ending.
    pub fn replace_lines(&mut self, lines: &HashMap<u32, String>) {
        let pieces = self.text.split_inclusive('\n').zip(1..).flat_map(|(line, number)| {
            let (text, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
            [lines.get(&number).map_or(text, String::as_str), ending]
        });
        (self.text, self.line_starts, self.outline) =
            (String::from_iter(pieces).into(), OnceLock::new(), OnceLock::new());
    }

    pub fn language(&self) -> Option<&'static Language> {
        *self.language.get_or_init(|| Language::of(&self.path.to_string(), &self.text))
    }

    /// Parsed on first use.
    pub fn outline(&self) -> Option<&Outline> {
        let parse = || match &self.focus {
            Some(focus) => Outline::parse_around(self.language()?, &self.text, focus).map(Arc::new),
            None => (self.whole_outline_of_excerpt())
                .or_else(|| Outline::parse(self.language()?, &self.text).map(Arc::new)),
        };
        self.outline.get_or_init(parse).as_deref()
    }

    /// In a large change, an excerpt often had nothing to leave out.
    fn whole_outline_of_excerpt(&self) -> Option<Arc<Outline>> {
        let latest = self.latest_excerpt.lock().expect("no holder panics");
        latest.as_ref()?.outline.get()?.clone().filter(|outline| !outline.is_partial)
    }

    /// Empty if it is not parsed.
    pub fn definitions(&self) -> &[Definition] {
        self.outline().map_or(&[], |outline| &outline.definitions)
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts().len() as u32
    }

    /// Counted from 1, without its ending. Empty if there is none.
    pub fn line(&self, number: u32) -> &str {
        let starts = self.line_starts().get((number as usize).wrapping_sub(1)..);
        let Some((&start, later)) = starts.and_then(<[u32]>::split_first) else { return "" };
        let line =
            &self.text[start as usize..later.first().map_or(self.text.len(), |it| *it as usize)];
        line.strip_suffix('\n').map_or(line, |it| it.strip_suffix('\r').unwrap_or(it))
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let after_breaks = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
            let starts = [0].into_iter().chain(after_breaks);
            starts.filter(|&at| at < self.text.len()).map(|at| at as u32).collect()
        })
    }
}
