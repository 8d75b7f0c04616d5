//! Methods that a change moves to an ancestor of their type, or along with it. No call of them breaks,
//! so the files that call them need not be read.

use std::collections::{BTreeSet, HashMap};

use hermit_core::Side;
use hermit_syntax::Definition;

use super::{
    altered::{Altered, MAX_DEFINITIONS_A_NAME, Old},
    hierarchy::Hierarchy,
};
use crate::select::Selection;

/// The methods that the change adds, by name.
pub struct Moves<'a>(HashMap<&'a str, Vec<&'a Definition>>);

impl<'a> Moves<'a> {
    pub fn of(selection: &'a Selection) -> Self {
        let mut added = HashMap::<_, Vec<_>>::new();
        for file in &selection.reviewable {
            let methods = file.new_excerpt().definitions().iter().filter(|it| is_method(it));
            for method in methods.filter(|it| file.diff.changes(Side::New, it.name_line)) {
                added.entry(method.name.as_str()).or_default().push(method);
            }
        }
        Self(added)
    }

    /// The types whose ancestors [`Self::breaks_no_call`] needs to know.
    pub fn types<'b>(&self, all: impl Iterator<Item = &'b Altered<'b>>) -> BTreeSet<String> {
        let has_homes = |it: &&Altered| it.olds.iter().all(|old| self.homes(old).next().is_some());
        all.filter(has_homes).flat_map(Altered::containers).map(str::to_owned).collect()
    }

    /// Whether every old definition of the name is still inherited, or is in a type of the same name.
    pub fn breaks_no_call(&self, altered: &Altered, hierarchy: &Hierarchy) -> bool {
        altered.olds.iter().all(|old| {
            let mut family =
                old.definition.container.iter().flat_map(|it| hierarchy.lineage(it).types);
            family.any(|kin| self.homes(old).any(|home| home == kin))
        })
    }

    /// The types that gain a method which takes the old one's calls.
    fn homes(&self, &Old { definition: old, .. }: &Old) -> impl Iterator<Item = &'a str> {
        let namesakes = self.0.get(old.name.as_str()).filter(|_| is_method(old));
        let namesakes = namesakes.into_iter().flatten().take(MAX_DEFINITIONS_A_NAME);
        let serving: Vec<_> = namesakes.filter(|new| new.stands_for(old)).collect();
        serving.into_iter().filter_map(|new| new.container.as_deref())
    }
}

/// A constructor is found through its module, which may be another now.
fn is_method(it: &Definition) -> bool {
    it.is_callable() && it.container.is_some() && !it.is_constructor && !it.is_local
}
