//! Checks that need no model. They speak only when they are sure.

mod calls;
mod conflicts;
mod credentials;
mod direction;
mod parsing;

use std::collections::HashMap;

use hermit_core::{Claim, Finding, RepoPath, Severity};
use hermit_repo::Error;
use hermit_syntax::Focus;

use crate::{
    codebase::{Codebase, Mentions},
    source::SourceFile,
};

pub struct Checks<'a> {
    codebase: &'a Codebase<'a>,
    altered: Vec<calls::Altered<'a>>,
}

impl<'a> Checks<'a> {
    pub fn new(codebase: &'a Codebase<'a>) -> Self {
        Self { codebase, altered: calls::all_altered(codebase.selection) }
    }

    /// What they will search for, so that one pass can serve them and the evidence.
    pub fn words(&self) -> Vec<&'a str> {
        self.altered.iter().flat_map(calls::Altered::words).collect()
    }

    /// What they will ask of each file, so that one excerpt can serve them and the evidence.
    pub fn focus<'m>(&self, mentions: &'m Mentions) -> HashMap<&'m RepoPath, Focus> {
        calls::focus(&self.altered, mentions)
    }

    pub async fn run(&self) -> Result<Vec<Finding>, Error> {
        let codebase = self.codebase;
        let checks = [conflicts::check, credentials::check, direction::check, parsing::check];
        let mut findings: Vec<_> = checks.iter().flat_map(|check| check(codebase)).collect();
        let mentions = codebase.mentions(&self.words()).await?;
        findings.extend(calls::check(codebase, &self.altered, &mentions).await?);
        Ok(findings)
    }
}

/// In such a folder, code is data for a test or a generator, and may be broken on purpose.
fn is_specimen(path: &RepoPath) -> bool {
    const SIGNS: &str = "fixture testdata test_data snapshot templates/ corpus invalid malformed \
        broken syntax_error syntax_test compile_fail tests/ui/ tests/cases/ test/resources/";
    let path = path.to_string().to_lowercase().replace('-', "_");
    let folder = &path[..path.rfind('/').map_or(0, |at| at + 1)];
    SIGNS.split(' ').any(|sign| folder.contains(sign))
}

/// A finding on a line of a file as it is after the change. `None` if there is no such line.
pub fn alarm(
    codebase: &Codebase,
    file: &SourceFile,
    line: u32,
    source: &str,
    severity: Severity,
    title: impl Into<String>,
    detail: impl Into<String>,
) -> Option<Finding> {
    let claim = Claim {
        path: file.path.to_string(),
        quote: file.line(line).to_owned(),
        line_hint: Some(line),
        severity,
        title: title.into(),
        detail: detail.into(),
        suggestion: None,
    };
    codebase.anchoring(file, |anchors| anchors.on_line(&claim, source, line))
}
