//! Uses of a function that the change removed, and calls that its new parameters do not fit.
//!
//! Nothing is compiled. A use is reported when it can be tied to the old definition (`ties.rs`),
//! fitted it, and nothing that is left could serve it (`verdict.rs`).

mod altered;
mod doubts;
mod hierarchy;
mod inference;
mod modules;
mod moves;
mod names;
mod removal;
mod rivals;
mod shift;
mod signs;
mod ties;
mod verdict;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use hermit_core::{Finding, RepoPath, Severity};
use hermit_repo::Error;
use hermit_syntax::{Focus, Shift};

pub use self::altered::{Altered, all as all_altered};
use self::{
    hierarchy::{Hierarchy, Wanted},
    inference::Inference,
    modules::{Modules, is_bundle, is_left_out},
    moves::Moves,
    names::{Rarity, rarity},
    verdict::{Broken, Case},
};
use crate::{
    checks::alarm,
    codebase::{Codebase, Mention, Mentions},
    source::SourceFile,
};

const FEW_FILES: usize = 8;
const MAX_FILES_A_NAME: usize = 80;
/// Of files outside the change, for all names together.
const MAX_PARSED_BYTES: usize = 6 << 20;
const MAX_ALARMS_A_NAME: usize = 20;
const MAX_INFERENCE_ROUNDS: usize = 3;

pub async fn check(
    codebase: &Codebase<'_>,
    all: &[Altered<'_>],
    mentions: &Mentions,
) -> Result<Vec<Finding>, Error> {
    let (mut cases, mut budget) = (Vec::new(), Budget::default());
    for altered in all {
        let (files, is_whole) = users(codebase, altered, mentions).await?;
        if !budget.is_spent_by(codebase, &files) {
            cases.push(Case { codebase, altered, mentions, files, is_whole });
        }
    }
    // Most changes leave no suspect, and what follows parses whole files and searches again.
    let focus = focus(all, mentions);
    let mut cases: Vec<_> = cases.into_iter().filter_map(|case| narrowed(case, &focus)).collect();
    let (moves, mut hierarchy) = (Moves::of(codebase.selection), Hierarchy::default());
    let types = moves.types(cases.iter().map(|case| case.altered));
    hierarchy.read(codebase, Wanted { types, ..Wanted::default() }).await?;
    cases.retain(|case| !moves.breaks_no_call(case.altered, &hierarchy));
    let read_whole: Vec<_> = cases.iter().map(|case| case.altered.read_whole()).collect();
    let cases = cases.into_iter().zip(&read_whole).map(|(case, altered)| Case { altered, ..case });
    let cases: Vec<_> = cases.filter(|case| case.suspects().next().is_some()).collect();
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let olds = cases.iter().flat_map(|case| &case.altered.olds);
    let modules = Modules::read(codebase, olds.map(|old| &*old.file.old)).await?;
    read_types(codebase, &cases, &modules, &mut hierarchy).await?;
    let broken = cases.iter().map(|case| case.broken(&modules, &hierarchy));
    let broken: Vec<_> = broken.flat_map(|all| all.into_iter().take(MAX_ALARMS_A_NAME)).collect();
    let mut findings = Vec::new();
    for broken in &broken {
        if !is_left_out(codebase, broken.file).await? {
            findings.extend(report(codebase, broken));
        }
    }
    Ok(findings)
}

/// The lines of each file that mention any of the names, so that one excerpt serves them all.
pub fn focus<'a>(all: &[Altered], mentions: &'a Mentions) -> HashMap<&'a RepoPath, Focus> {
    let mut focus = HashMap::<_, Focus>::new();
    for mention in all.iter().flat_map(|altered| mentions.of(altered.word())) {
        focus.entry(&*mention.path).or_default().uses.extend(&mention.lines);
    }
    focus
}

/// `None` if excerpts show no suspect. Otherwise a file that neither has one nor defines the name
/// is known by its excerpt.
fn narrowed<'a>(case: Case<'a>, focus: &HashMap<&RepoPath, Focus>) -> Option<Case<'a>> {
    let name = case.altered.name;
    // Then a use may stand on a line that is not known to hold the name.
    if case.mentions.of(case.altered.word()).iter().any(Mention::may_lack_lines) {
        return Some(case);
    }
    let files: Vec<_> = case.files.iter().map(|file| file.excerpt(&focus[&file.path])).collect();
    let mut imports = files.iter().filter_map(|it| it.outline()).flat_map(|it| &it.imports);
    if imports.any(|it| {
        it.path.last().is_some_and(|it| it == name)
            && it.local.as_ref().is_some_and(|it| it != name)
    }) {
        return Some(case);
    }
    let excerpts = Case { files, ..case };
    let suspected: HashSet<_> = excerpts.suspects().map(|(site, _)| &site.file.path).collect();
    if suspected.is_empty() {
        return None;
    }
    let choose = |(whole, excerpt): (&Arc<SourceFile>, &Arc<SourceFile>)| {
        let is_involved = suspected.contains(&whole.path)
            || gives_a_meaning(excerpt, name)
            || case.altered.olds.iter().any(|old| old.file.diff.path == whole.path);
        Arc::clone(if is_involved { whole } else { excerpt })
    };
    Some(Case { files: case.files.iter().zip(&excerpts.files).map(choose).collect(), ..case })
}

fn gives_a_meaning(file: &SourceFile, name: &str) -> bool {
    file.definitions().iter().any(|it| it.called_as() == name)
        || file.outline().is_some_and(|it| it.loose_names.contains(name))
}

/// Those that the suspects involve. Each that is read may show the way to another.
async fn read_types(
    codebase: &Codebase<'_>,
    cases: &[Case<'_>],
    modules: &Modules,
    hierarchy: &mut Hierarchy,
) -> Result<(), Error> {
    let types = cases.iter().flat_map(Case::types).collect();
    hierarchy.read(codebase, Wanted { types, ..Wanted::default() }).await?;
    for _ in 0..MAX_INFERENCE_ROUNDS {
        let wanted = {
            let inference = Inference::new(modules, hierarchy);
            let of_members = cases.iter().filter(|case| case.altered.containers().next().is_some());
            for (site, _) in of_members.flat_map(Case::suspects) {
                inference.of(site);
            }
            inference.wanted.into_inner()
        };
        if !hierarchy.read(codebase, wanted).await? {
            break;
        }
    }
    Ok(())
}

/// The files that mention the name in its family of languages, and whether they are all of them.
async fn users(
    codebase: &Codebase<'_>,
    altered: &Altered<'_>,
    mentions: &Mentions,
) -> Result<(Vec<Arc<SourceFile>>, bool), Error> {
    let word = altered.word();
    let mut found: Vec<_> =
        mentions.of(word).iter().filter(|it| altered.may_be_in(&it.path)).collect();
    let is_bundled = altered.olds.iter().any(|old| is_bundle(&old.file.diff.path));
    found.retain(|it| is_bundled || !is_bundle(&it.path));
    let homes = altered.homes().flat_map(|home| mentions.of(home));
    let near: HashSet<_> = homes.map(|mention| &mention.path).collect();
    let is_near = |it: &Mention| near.contains(&it.path) || codebase.changed(&it.path).is_some();
    found.sort_by_key(|it| (!is_near(it), !it.may_define));
    // A name that libraries have too proves nothing in a file that does not know its home.
    let worth = match rarity(altered.name) {
        Rarity::Common if found.len() > FEW_FILES => found.partition_point(|it| is_near(it)),
        _ => found.len(),
    };
    let left_out = found.split_off(worth.min(MAX_FILES_A_NAME));
    let is_whole = mentions.is_whole(word) && !left_out.iter().any(|it| it.may_define);
    let mut files = codebase.files(&Vec::from_iter(found.iter().map(|it| &*it.path))).await?;
    files.retain(|file| file.language().is_some_and(|it| it.family() == altered.language.family()));
    Ok((files, is_whole))
}

#[derive(Default)]
struct Budget {
    files: HashSet<String>,
    bytes: usize,
}

impl Budget {
    /// Takes the files on, unless that would be too much.
    fn is_spent_by(&mut self, codebase: &Codebase, files: &[Arc<SourceFile>]) -> bool {
        let outside = files.iter().filter(|file| codebase.changed(&file.path).is_none());
        let new: Vec<_> = outside.filter(|it| !self.files.contains(&it.path.to_string())).collect();
        let bytes = self.bytes + new.iter().map(|file| file.text.len()).sum::<usize>();
        if bytes <= MAX_PARSED_BYTES {
            self.bytes = bytes;
            self.files.extend(new.iter().map(|file| file.path.to_string()));
        }
        bytes > MAX_PARSED_BYTES
    }
}

fn report(codebase: &Codebase, broken: &Broken) -> Option<Finding> {
    let Broken { file, line, old, successor, ref shift } = *broken;
    let (definition, home) = (old.definition, &old.file.diff.path);
    let name = definition.called_as();
    let full_name = match &definition.container {
        Some(container) if !definition.is_constructor => format!("`{name}` of `{container}`"),
        _ => format!("`{name}`"),
    };
    let (source, title, detail) = if let Some((home, new)) = successor {
        let (before, after) = (&definition.parameters, &new.parameters);
        let [before, after] = [before, after].map(|it| if it.is_empty() { "()" } else { it });
        let fault = match shift {
            Some(Shift { from, to, .. }) => {
                format!("what this call passes for `{from}` now goes to `{to}`")
            }
            None => "this call still fits only the old parameters".to_owned(),
        };
        (
            "call-arguments",
            format!("The arguments no longer fit `{name}`"),
            format!(
                "{full_name} took `{before}`. After this change it takes `{after}` (`{}`, line {}), \
                 and {fault}.",
                home.path, new.name_line
            ),
        )
    } else {
        let fate = match old.renamed_to() {
            Some(new) => {
                format!("removes {full_name} from `{home}`, and puts `{new}` in its place")
            }
            None => format!("removes {full_name} from `{home}`"),
        };
        (
            "removed-function",
            format!("`{name}` no longer exists"),
            format!("This change {fate}, but this line still uses it."),
        )
    };
    alarm(codebase, file, line, source, Severity::Major, title, detail)
}
