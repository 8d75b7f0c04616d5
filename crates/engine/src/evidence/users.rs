//! The lines that use what a change removes or alters, and the tests that cover it.

use std::sync::Arc;

use hermit_core::RepoPath;
use hermit_syntax::{Kind, UseKind};

use super::{
    Clue, Role, Sources, distinct,
    enclosing::{call_in_context, call_lines},
    family_of,
    likeness::{BROKEN, Likeness, Site},
    symbols::{Altered, How},
};
use crate::{
    codebase::{Codebase, Mention, Mentions},
    paths::{is_test, nearness},
    source::SourceFile,
    words::is_compound,
};

const MAX_FILES_AT_RISK: usize = 80;
/// Of lines that are surely broken, or that use a function that is gone.
const MAX_BROKEN_LINES: usize = 120;
/// Of the other lines, which show how a thing is used.
const MAX_OTHER_LINES: usize = 24;
const MAX_OTHER_LINES_A_FILE: usize = 6;
const MAX_LINES_IN_CONTEXT: usize = 8;
/// Where only a body changed, a few users and tests show what is expected of it.
const SAMPLE_FILES: usize = 6;
const SAMPLE_USERS: usize = 3;
const SAMPLE_TESTS: usize = 2;
/// A plain name that is in more files than this is a common word.
const MAX_FILES_OF_A_PLAIN_NAME: usize = 25;
/// A rare name on so few lines is shown without parsing.
const FEW_LINES: usize = 6;
/// A line that is less likely than this to mean the symbol is not worth its tokens.
const LEAST_LIKELY: f32 = 0.25;
const LEAST_LIKELY_SAMPLE: f32 = 0.6;

pub struct Search<'a> {
    pub symbol: &'a Altered<'a>,
    home: &'a RepoPath,
    likeness: Likeness<'a>,
    /// With how likely each is to mean the symbol, the likeliest first.
    candidates: Vec<(f32, &'a Mention)>,
}

struct User {
    likelihood: f32,
    file: Arc<SourceFile>,
    line: u32,
    is_updated: bool,
    /// It is no use, but a definition with the same name.
    is_namesake: bool,
}

impl<'a> Search<'a> {
    pub fn new(symbol: &'a Altered<'a>, codebase: &Codebase<'a>, mentions: &'a Mentions) -> Self {
        let files = &codebase.selection.reviewable;
        let (home, all) = (&files[symbol.file].diff.path, mentions.of(symbol.name));
        let namesakes = all.iter().filter(|it| it.may_define && *it.path != *home).count();
        let is_ambiguous = !is_compound(symbol.name) || namesakes > 1;
        let owners: Vec<_> = symbol.owners(files).collect();
        let own_family = family_of(home);
        let likelihood = |path: &RepoPath| {
            let Some(definition) = symbol.before else { return 1.0 };
            if path == home {
                return 1.0;
            }
            let holds = |word: &&str| {
                mentions.of(word).binary_search_by(|it| it.path.as_bytes().cmp(path.as_bytes()))
            };
            let is_tied = owners.iter().any(|owner| holds(owner).is_ok());
            if symbol.goes_with_type
                && definition.container.as_deref().is_none_or(|it| holds(&it).is_err())
            {
                return 0.0;
            }
            // A package, a subclass or a script need not name where a function is from.
            let is_tied = is_tied
                || ((definition.kind != Kind::Value || definition.container.is_none())
                    && namesakes == 0
                    && all.len() <= SAMPLE_FILES);
            let near = nearness(home, path);
            match (family_of(path) == own_family, is_ambiguous) {
                (false, true) => 0.0,
                (false, false) => 0.6,
                (true, true)
                    if !is_tied && (symbol.how == How::Body || !definition.is_callable()) =>
                {
                    0.0
                }
                (true, true) if !is_tied => 0.4 + 0.2 * near,
                (true, _) => 0.8 + 0.2 * near,
            }
        };
        let is_common = match symbol.before {
            None if symbol.how == How::Body && is_compound(symbol.name) => all.len() > SAMPLE_FILES,
            None => all.len() > MAX_FILES_OF_A_PLAIN_NAME,
            Some(_) => symbol.how == How::Body && namesakes > 2,
        };
        let mut candidates: Vec<_> = all.iter().map(|it| (likelihood(&it.path), it)).collect();
        candidates.retain(|(likelihood, _)| *likelihood >= LEAST_LIKELY && !is_common);
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        if symbol.how == How::Body {
            let (tests, code): (Vec<_>, Vec<_>) =
                candidates.into_iter().partition(|it| is_test(&it.1.path));
            candidates = code
                .into_iter()
                .take(SAMPLE_FILES)
                .chain(tests.into_iter().take(SAMPLE_TESTS))
                .collect();
        }
        candidates.truncate(MAX_FILES_AT_RISK);
        Self { symbol, home, likeness: Likeness { symbol, owners, is_ambiguous }, candidates }
    }

    pub fn paths(&self) -> impl Iterator<Item = &'a RepoPath> {
        self.candidates.iter().map(|(_, mention)| &*mention.path)
    }

    pub fn clues(&self, sources: &mut Sources) -> Vec<Clue> {
        let mut users = self.users(sources);
        users.sort_by(|a, b| b.likelihood.total_cmp(&a.likelihood));
        match self.symbol.how {
            How::Body => self.samples(users),
            How::Removed => self.at_risk(&users, "removed"),
            How::Signature => self.at_risk(&users, "redeclared"),
        }
    }

    fn samples(&self, mut users: Vec<User>) -> Vec<Clue> {
        users.retain(|it| it.likelihood >= LEAST_LIKELY_SAMPLE || it.is_updated);
        let (tests, code): (Vec<_>, Vec<_>) = users.iter().partition(|it| is_test(&it.file.path));
        let mut clues = Vec::new();
        for (users, limit, verb, score, after) in
            [(code, SAMPLE_USERS, self.verb(), 48.0, 3), (tests, SAMPLE_TESTS, "tests", 36.0, 6)]
        {
            let role = Role::User(format!("{verb} `{}`", self.symbol.name).into());
            clues.extend(users.into_iter().take(limit).zip(0u8..).map(|(user, place)| {
                let lines = call_in_context(&user.file, user.line, after);
                self.clue(user, score - 6.0 * f32::from(place), lines, role.clone())
            }));
        }
        clues
    }

    fn at_risk(&self, users: &[User], fate: &str) -> Vec<Clue> {
        let whys = [self.verb(), "shares the name of"]
            .map(|verb| Arc::<str>::from(format!("{verb} the {fate} `{}`", self.symbol.name)));
        let is_callable = self.symbol.before.is_some_and(|it| it.is_callable());
        let is_gone = is_callable && self.symbol.how == How::Removed;
        // Of a name with many users, each says less.
        let score = if is_callable { 130.0 } else { 100.0 } / (1.0 + users.len() as f32 / 100.0);
        let (mut clues, mut others) = (Vec::new(), Vec::<&RepoPath>::new());
        for (place, user) in users.iter().take(MAX_BROKEN_LINES).enumerate() {
            if user.likelihood <= 1.0 && !(is_gone && user.likelihood >= 0.5) {
                let in_file = others.iter().filter(|path| ***path == user.file.path).count();
                if others.len() == MAX_OTHER_LINES || in_file == MAX_OTHER_LINES_A_FILE {
                    continue;
                }
                others.push(&user.file.path);
            }
            let why = &whys[usize::from(user.is_namesake)];
            let role = if user.is_updated { Role::User } else { Role::AtRisk };
            let lines = call_lines(&user.file, user.line).collect();
            clues.push(self.clue(user, score, lines, role(Arc::clone(why))));
            if place < MAX_LINES_IN_CONTEXT && user.likelihood >= LEAST_LIKELY_SAMPLE {
                let lines = call_in_context(&user.file, user.line, 2);
                clues.push(self.clue(user, score * 0.4, lines, Role::User(Arc::clone(why))));
            }
        }
        clues
    }

    fn verb(&self) -> &str {
        if self.symbol.before.is_some() { "uses" } else { "mentions" }
    }

    fn clue(&self, user: &User, score: f32, lines: Vec<u32>, role: Role) -> Clue {
        let (file, score) = (Arc::clone(&user.file), score * user.likelihood);
        Clue { cause: self.symbol.cause, file, subject: user.line, lines, score, role }
    }

    /// The files in which the looks of a line do not tell enough.
    pub fn mentions_to_parse(&self) -> impl Iterator<Item = &'a Mention> {
        self.candidates.iter().map(|(_, mention)| *mention).filter(self.needs_parsing())
    }

    fn needs_parsing(&self) -> impl Fn(&&Mention) -> bool {
        let Altered { how, before, .. } = *self.symbol;
        let lines: usize = self.candidates.iter().map(|(_, mention)| mention.lines.len()).sum();
        let is_worth_it = self.likeness.is_ambiguous
            || self.is_new_constructor()
            || (how != How::Body && lines > FEW_LINES);
        move |mention| {
            let may_have_its_own =
                how != How::Body && mention.may_define && *mention.path != *self.home;
            before.is_some() && (is_worth_it || may_have_its_own)
        }
    }

    /// An heir calls it without its name, on a line that only parsing finds.
    fn is_new_constructor(&self) -> bool {
        self.symbol.how == How::Signature && self.symbol.before.is_some_and(|it| it.is_constructor)
    }

    fn users(&self, sources: &mut Sources) -> Vec<User> {
        let Altered { ref after, file: home, .. } = *self.symbol;
        let (needs_parsing, is_new_constructor) = (self.needs_parsing(), self.is_new_constructor());
        let mut users = Vec::new();
        for (likelihood, mention) in &self.candidates {
            let Some(file) = sources.files.get(&*mention.path).cloned() else { continue };
            let is_home = sources.codebase.changed(&file.path) == Some(home);
            let is_own = |line: u32| {
                is_home && after.iter().any(|it| (it.first_line..=it.signature_end).contains(&line))
            };
            let excerpt = needs_parsing(mention).then(|| sources.excerpt(&file)).flatten();
            let outline = excerpt.as_ref().and_then(|it| it.outline());
            let namesakes = outline.into_iter().flat_map(|it| &it.definitions);
            let namesakes: Vec<_> = namesakes.filter(|it| it.name == self.symbol.name).collect();
            let mut repeats = 1.0;
            let uses = outline.filter(|_| is_new_constructor).into_iter().flat_map(|it| &it.uses);
            let calls = uses.filter(|it| it.kind == UseKind::Call && it.name == self.symbol.name);
            let lines = mention.lines.iter().copied().chain(calls.map(|it| it.line));
            for line in distinct(lines, usize::MAX).into_iter().filter(|&line| !is_own(line)) {
                let is_added = sources.codebase.is_added(&file.path, line);
                let rivals = if is_home { &[] } else { namesakes.as_slice() };
                let own = self.likeness.of(&Site { file: &file, line, is_added, outline, rivals });
                let likelihood = if own == BROKEN { own } else { likelihood * own };
                if likelihood >= LEAST_LIKELY {
                    let is_updated = own != BROKEN && is_added;
                    let likelihood = likelihood * if is_updated { 0.35 } else { repeats };
                    let is_namesake = namesakes.iter().any(|it| it.name_line == line);
                    let file = Arc::clone(&file);
                    users.push(User { likelihood, file, line, is_updated, is_namesake });
                    // One line of each file goes before the second of any.
                    repeats = f32::max(repeats * if is_updated { 1.0 } else { 0.93 }, 0.7);
                }
            }
        }
        users
    }
}
