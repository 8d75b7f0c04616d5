//! What a repository tells the model about some of its files: the policies of folders, and rules by
//! path. A unit gets only those of its own files.

use std::collections::BTreeSet;

use hermit_core::{
    RepoPath,
    config::{Language, Settings},
    credentials::mask,
    text::{count, printable, printable_name, shorten},
};
use hermit_repo::Error;

use crate::{codebase::Codebase, defuse::defuse, model::tokens, plan::Unit};

const GUIDANCE: &str = include_str!("../prompts/guidance.md");
const LANGUAGE: &str = include_str!("../prompts/language.md");
const CUT: &str = "\n  [cut]\n";

/// Of those that apply to one change. Each takes three runs of git.
const MAX_POLICIES: usize = 200;
/// In one request.
const MAX_TOKENS: usize = 8_000;
const MAX_NAME_CHARS: usize = 200;

pub struct Guidance {
    language: Option<Language>,
    /// The outermost folder's policy first, then the rules.
    parts: Vec<Part>,
    unread_policies: usize,
    /// The tokens that it may take of a request.
    pub room: usize,
}

struct Part {
    name: String,
    heading: String,
    /// Safe to send, and indented, so that no line can pass for a diff's.
    text: String,
    /// By their index among those under review.
    files: BTreeSet<usize>,
}

impl Guidance {
    /// Also gives the root's policy, which is for every request.
    pub async fn read(
        codebase: &Codebase<'_>,
        settings: &Settings,
        policy_path: &str,
    ) -> Result<(Option<String>, Self), Error> {
        let Codebase { repository, change, selection, .. } = *codebase;
        let files = |covers: &dyn Fn(&RepoPath) -> bool| -> BTreeSet<_> {
            let all = selection.reviewable.iter().enumerate();
            all.filter(|(_, file)| covers(&file.diff.path)).map(|(index, _)| index).collect()
        };
        let paths = selection.reviewable.iter().map(|file| &file.diff.path);
        let paths: Vec<_> = paths.filter(|path| path.is_plain()).collect();
        let mut policies = repository.folders_with(&change.base_tip, policy_path, &paths)?;
        let root = match policies.remove("") {
            true => repository.document(&change.base_tip, policy_path).await?,
            false => None,
        };
        let mut policies = Vec::from_iter(policies);
        policies.sort_by_key(|folder| folder.matches('/').count());
        let mut policies = policies.into_iter().filter_map(|folder| {
            let files = files(&|path| path.as_bytes().starts_with(folder.as_bytes()));
            (!files.is_empty()).then_some((folder, files))
        });
        let mut parts = Vec::new();
        for (folder, files) in policies.by_ref().take(MAX_POLICIES) {
            let path = format!("{folder}{policy_path}");
            let text = repository.document(&change.base_tip, &path).await?.unwrap_or_default();
            parts.extend(Part::new(&path, &format!("under {folder}"), &text, files));
        }
        for rule in settings.rules.iter().flatten() {
            let matcher = rule.paths.matcher();
            let (name, scope) =
                (format!("the rule for {}", rule.paths), format!("like {}", rule.paths));
            parts.extend(Part::new(&name, &scope, &rule.text, files(&|path| matcher.covers(path))));
        }
        let (language, unread_policies) = (settings.language.clone(), policies.count());
        Ok((root, Self { language, parts, unread_policies, room: 0 }))
    }

    /// For the instructions, which are the same for the whole repository.
    pub fn language(&self) -> String {
        let line =
            |language: &Language| format!("\n{}", LANGUAGE.replace("{language}", &language.0));
        self.language.as_ref().map(line).unwrap_or_default()
    }

    /// Takes its share of the tokens that are `free` in each request, and says how many.
    pub fn keep_room(&mut self, free: usize) -> usize {
        self.room = match self.parts.iter().map(Part::tokens).sum() {
            0 => 0,
            all => (all + tokens::estimate(GUIDANCE) + 1).min(free / 3).min(MAX_TOKENS),
        };
        self.room
    }

    /// Empty if nothing applies.
    pub fn for_unit(&self, unit: &Unit) -> String {
        let shown = self.fit(unit).into_iter().filter(|(_, kept)| !kept.is_empty());
        let show = |(part, kept): (&Part, &str)| {
            format!("{}{kept}{}", part.heading, if kept == part.text { "\n" } else { CUT })
        };
        match shown.map(show).collect::<String>() {
            parts if parts.is_empty() => parts,
            parts => format!("\n{GUIDANCE}{parts}"),
        }
    }

    /// What the model did not get whole, for the summary.
    pub fn notes(&self, units: &[Unit]) -> Vec<String> {
        let fitted = units.iter().flat_map(|unit| self.fit(unit));
        let cut: BTreeSet<_> =
            fitted.filter(|(part, kept)| *kept != part.text).map(|(it, _)| &it.name).collect();
        let mut notes = Vec::new();
        if let Some(first) = cut.first() {
            let others = match cut.len() - 1 {
                0 => String::new(),
                more => format!(", nor of {} for certain files", count(more, "more instruction")),
            };
            notes.push(format!("The model had no room for all of `{first}`{others}."));
        }
        if self.unread_policies > 0 {
            let policies = count(self.unread_policies, "policy file");
            notes.push(format!("Left out {policies} beyond the {MAX_POLICIES} outermost."));
        }
        notes
    }

    /// The unit's parts, each with as much of its text as fits. The short ones stay whole, and the
    /// long ones share what is left.
    fn fit(&self, unit: &Unit) -> Vec<(&Part, &str)> {
        let applies = |part: &&Part| unit.pieces.iter().any(|it| part.files.contains(&it.index));
        let mut fitted: Vec<_> = self.parts.iter().filter(applies).map(|it| (it, "")).collect();
        let mut shortest_first: Vec<_> = fitted.iter_mut().collect();
        shortest_first.sort_by_cached_key(|(part, _)| part.tokens());
        let mut left = self.room.saturating_sub(tokens::estimate(GUIDANCE) + 1);
        let sharers = (1..=shortest_first.len()).rev();
        for ((part, kept), sharers) in shortest_first.into_iter().zip(sharers) {
            *kept =
                tokens::prefix_within(&part.text, (left / sharers).saturating_sub(part.frame()));
            if !kept.is_empty() {
                left -= part.frame() + tokens::estimate(kept);
            }
        }
        fitted
    }
}

impl Part {
    fn new(name: &str, scope: &str, text: &str, files: BTreeSet<usize>) -> Option<Self> {
        if files.is_empty() || text.trim().is_empty() {
            return None;
        }
        let label = |name: &str| printable_name(&shorten(&mask(name).0, MAX_NAME_CHARS));
        let text = printable(mask(text).0.trim()).replace('\n', "\n  ");
        let text = defuse(&format!("  {}", tokens::prefix_within(&text, MAX_TOKENS)));
        let heading = defuse(&format!("For files {}:\n", label(scope)));
        Some(Self { name: label(name).replace('`', "'"), heading, text, files })
    }

    fn frame(&self) -> usize {
        tokens::estimate(&self.heading) + tokens::estimate(CUT)
    }

    fn tokens(&self) -> usize {
        self.frame() + tokens::estimate(&self.text)
    }
}
