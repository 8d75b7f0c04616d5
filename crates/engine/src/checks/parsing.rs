//! A file that parsed before the change and no longer does.

use hermit_core::{Finding, LineKind, Severity, Side};
use hermit_syntax::{Break, find_break};

use crate::{
    checks::{alarm, is_specimen},
    codebase::Codebase,
    select::Reviewable,
    source::SourceFile,
};

pub fn check(codebase: &Codebase) -> Vec<Finding> {
    codebase.selection.reviewable.iter().filter_map(|file| broken(codebase, file)).collect()
}

fn broken(codebase: &Codebase, file: &Reviewable) -> Option<Finding> {
    let (Reviewable { diff, old, new, .. }, language) = (file, file.new.language()?);

    // Masking may cut a value out of its quotes, and conflicts have a check of their own.
    let is_exempt = || {
        old.text.is_empty()
            || is_specimen(&diff.path)
            || new.credentials.iter().any(|it| it.last_line > it.line)
            || new.text.contains("\n<<<<<<< ")
    };
    let has_errors = |side: &SourceFile| Some(!side.outline()?.error_lines.is_empty());
    if !has_errors(file.new_excerpt())? || is_exempt() || has_errors(file.old_excerpt())? {
        return None;
    }
    let changed = diff.lines().map(|line| line.position).filter(|it| it.is_changed());
    let around = changed.flat_map(|it| {
        let before = it.new.saturating_sub(u32::from(it.kind == LineKind::Removed));
        [before, it.new].map(|line| line.clamp(1, new.line_count().max(1)))
    });
    let mut edited: Vec<_> = around.collect();
    edited.sort_unstable();
    edited.dedup();
    // What the change wrote is a likelier cause than what stands beside it.
    let is_added = |line: &u32| diff.find(Side::New, *line).is_some_and(|(_, it)| it.is_changed());
    edited.sort_by_key(|line| !is_added(line));
    let (line, cause) = match find_break(language, &old.text, &new.text, &edited)? {
        Break::Unpaired { line, bracket } => (line, format!("A `{bracket}` has no partner.")),
        Break::Lacks { line, token } => {
            (line, format!("It does with `{}` after this line.", token.trim()))
        }
    };
    let detail = format!(
        "`{}` parsed as {} before this change, and no longer does. {cause}",
        diff.path,
        language.name()
    );
    alarm(codebase, new, line, "syntax-error", Severity::Major, "The file no longer parses", detail)
}
