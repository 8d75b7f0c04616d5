//! Which types inherit from which and where members are defined, read only as far as a suspect
//! call needs.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use hermit_repo::Error;
use hermit_syntax::{Focus, Kind, Language};

use super::modules::is_bundle;
use crate::{
    codebase::{Codebase, Mention},
    source::SourceFile,
    words::holds_word,
};

/// Each is a pass over the repository.
const MAX_GENERATIONS: usize = 4;
const MAX_TYPES: usize = 48;
const MAX_FILES_A_NAME: usize = 6;
const MAX_MEMBERS: usize = 64;
/// Once files of this size are read, inference goes no further.
const MAX_BYTES: usize = 4 << 20;
/// Libraries' types that bring an heir no method, or only those that every value has.
const EMPTY_BASES: &str = "object Object ABC Generic Protocol AutoCloseable Cloneable Closeable \
    Serializable IDisposable IEquatable ArrayAccess Countable IteratorAggregate JsonSerializable \
    Stringable Clone Debug Default Display Drop Eq From Hash PartialEq Send Sync";
/// The same holds for those whose names end so.
const BARE_ENDINGS: [&str; 3] = ["Interface", "Exception", "Error"];

/// Types go by their plain names, so two of one name are taken for one.
#[derive(Default)]
pub struct Hierarchy {
    types: HashMap<String, Type>,
    /// The files that may define each name, if they are few.
    definers: HashMap<String, Vec<Arc<SourceFile>>>,
    bytes: usize,
}

#[derive(Default)]
pub struct Wanted {
    pub types: BTreeSet<String>,
    pub members: BTreeSet<String>,
}

#[derive(Default)]
struct Type {
    bases: BTreeSet<String>,
    /// Those that define it.
    files: Vec<Arc<SourceFile>>,
}

/// A type and its ancestors.
#[derive(Default)]
pub struct Lineage<'a> {
    pub types: Vec<&'a str>,
    pub files: Vec<&'a SourceFile>,
    /// An ancestor is a library's, and may have any method.
    pub is_open: bool,
}

impl Hierarchy {
    /// Whether there was anything new to read.
    pub async fn read(&mut self, codebase: &Codebase<'_>, wanted: Wanted) -> Result<bool, Error> {
        let Wanted { mut types, mut members } = wanted;
        let known = self.types.len() + self.definers.len();
        for _ in 0..MAX_GENERATIONS {
            types.retain(|name| !self.types.contains_key(name));
            members.retain(|name| !self.definers.contains_key(name));
            let new_types = Vec::from_iter(types.iter().take(MAX_TYPES).map(String::as_str));
            let new_members = Vec::from_iter(members.iter().take(MAX_MEMBERS).map(String::as_str));
            let mentions = codebase.mentions(&[&new_types[..], &new_members].concat()).await?;
            for name in new_types {
                let mut found: Vec<_> = mentions.of(name).iter().collect();
                found.retain(|it| it.may_define || codebase.changed(&it.path).is_some());
                found.sort_by_key(|it| (!it.path.to_string().contains(name), !it.may_define));
                let files = self.files(codebase, found).await?;
                self.types.insert(name.to_owned(), Type::read(name, files));
            }
            for name in new_members {
                let mut found: Vec<_> = mentions.of(name).iter().collect();
                found
                    .retain(|it| it.may_define && Language::of(&it.path.to_string(), "").is_some());
                let is_worth_it = found.len() <= MAX_FILES_A_NAME && self.bytes < MAX_BYTES;
                let files =
                    if is_worth_it { self.files(codebase, found).await? } else { Vec::new() };
                self.definers.insert(name.to_owned(), files);
            }
            types.extend(self.types.values().flat_map(|it| it.bases.iter().cloned()));
        }
        Ok(self.types.len() + self.definers.len() > known && self.bytes < MAX_BYTES)
    }

    async fn files(
        &mut self,
        codebase: &Codebase<'_>,
        found: Vec<&Mention>,
    ) -> Result<Vec<Arc<SourceFile>>, Error> {
        let paths = found.iter().map(|it| &*it.path).filter(|path| !is_bundle(path));
        let files = codebase.files(&Vec::from_iter(paths.take(MAX_FILES_A_NAME))).await?;
        self.bytes += files.iter().map(|file| file.text.len()).sum::<usize>();
        Ok(files)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.types.get(name).is_some_and(|it| !it.files.is_empty())
    }

    /// Those that define a type or one of its ancestors.
    pub fn files_of(&self, name: &str) -> Vec<&SourceFile> {
        self.types.get_key_value(name).map(|(name, _)| self.lineage(name).files).unwrap_or_default()
    }

    pub fn definers(&self, name: &str) -> impl Iterator<Item = &SourceFile> {
        self.definers.get(name).into_iter().flatten().map(|file| &**file)
    }

    pub fn lineage<'a>(&'a self, name: &'a str) -> Lineage<'a> {
        self.climb(name, Lineage::default(), vec![name])
    }

    /// That of the type in `file` alone, where the language has each type in one piece.
    pub fn lineage_in<'a>(&'a self, file: &'a SourceFile, name: &'a str) -> Lineage<'a> {
        let is_whole =
            file.language().is_some_and(|it| !it.has_implicit_self && !it.marks_overrides);
        if !is_whole || !defines(file, name) {
            return self.lineage(name);
        }
        let bases: Vec<_> = bases(file, name).collect();
        let own = Lineage { types: vec![name], files: vec![file], is_open: bases.contains(&name) };
        self.climb(name, own, bases)
    }

    fn climb<'a>(
        &'a self,
        name: &str,
        mut lineage: Lineage<'a>,
        mut next: Vec<&'a str>,
    ) -> Lineage<'a> {
        while let Some(ancestor) = next.pop() {
            if lineage.types.contains(&ancestor) {
                continue;
            }
            lineage.types.push(ancestor);
            let is_bare = BARE_ENDINGS.iter().any(|it| ancestor.ends_with(it));
            lineage.is_open |= ancestor != name && !is_bare && !self.defines(ancestor);
            if let Some(Type { bases, files }) = self.types.get(ancestor) {
                next.extend(bases.iter().map(String::as_str));
                lineage.files.extend(files.iter().map(|file| &**file));
                // It extends a type of its own name, from elsewhere.
                lineage.is_open |= bases.contains(ancestor);
            }
        }
        lineage
    }
}

impl Type {
    fn read(name: &str, files: Vec<Arc<SourceFile>>) -> Self {
        let mut found = Self::default();
        let focus = &Focus { names: [name.to_owned()].into(), ..Focus::default() };
        let tells_of_it =
            |file: &SourceFile| defines(file, name) || bases(file, name).next().is_some();
        for file in files.into_iter().filter(|file| tells_of_it(&file.excerpt(focus))) {
            found.bases.extend(bases(&file, name).map(str::to_owned));
            if defines(&file, name) {
                found.files.push(file);
            }
        }
        found
    }
}

fn defines(file: &SourceFile, name: &str) -> bool {
    file.definitions().iter().any(|it| it.kind == Kind::Type && it.name == name)
}

fn bases<'a>(file: &'a SourceFile, name: &'a str) -> impl Iterator<Item = &'a str> {
    let all = file.outline().into_iter().flat_map(|it| &it.bases);
    let own = all.filter(move |(heir, _)| heir == name).map(|(_, base)| base.as_str());
    own.filter(|it| !holds_word(EMPTY_BASES, it))
}
