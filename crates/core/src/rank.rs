//! Merges duplicates, puts the gravest findings first and caps their number.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use crate::Finding;

/// A finding, and which of a review's passes made it.
pub struct Vote {
    pub finding: Finding,
    pub pass: usize,
}

pub struct Ranking {
    pub kept: Vec<Finding>,
    /// Repeats of others.
    pub merged: Vec<Finding>,
    pub over_cap: Vec<Finding>,
}

/// Keeps the first `cap` findings, and any beyond that already have a thread. The checks' first `cap`
/// are kept too, so that no model can crowd them out. Within a severity, those that more passes made
/// go first.
pub fn rank(mut votes: Vec<Vote>, cap: usize) -> Ranking {
    votes.sort_by(|Vote { finding: a, .. }, Vote { finding: b, .. }| {
        (a.is_models(), order(a, 0)).cmp(&(b.is_models(), order(b, 0)))
    });
    let mut kept: Vec<(Finding, HashSet<usize>)> = Vec::new();
    let (mut by_path, mut merged) = (HashMap::<String, Vec<usize>>::new(), Vec::new());
    for Vote { finding, pass } in votes {
        let neighbours = by_path.entry(finding.path.clone()).or_default();
        let is_same = |&index: &usize| {
            let (earlier, passes) = &kept[index];
            // Another pass, or a check, puts the same defect in other words.
            let is_apart = finding.is_models() && (!earlier.is_models() || !passes.contains(&pass));
            !finding.has_thread
                && (repeats(earlier, &finding) || (is_apart && resembles(earlier, &finding)))
        };
        match neighbours.iter().copied().find(is_same) {
            Some(index) => {
                let (earlier, passes) = &mut kept[index];
                earlier.severity = earlier.severity.max(finding.severity);
                passes.insert(pass);
                merged.push(finding);
            }
            None => {
                neighbours.push(kept.len());
                kept.push((finding, HashSet::from([pass])));
            }
        }
    }
    kept.sort_by(|a, b| order(&a.0, a.1.len()).cmp(&order(&b.0, b.1.len())));
    let mut kept: Vec<_> = kept.into_iter().map(|(finding, _)| finding).collect();
    let (mut all, mut of_checks) = (0, 0);
    let is_over = |it: &mut Finding| {
        all += 1;
        of_checks += usize::from(!it.is_models());
        !it.has_thread && cap < if it.is_models() { all } else { of_checks }
    };
    let over_cap = kept.extract_if(.., is_over).collect();
    Ranking { kept, merged, over_cap }
}

/// A check is sure of itself, so it goes before the model. The order in which replies arrived
/// plays no part.
fn order(finding: &Finding, passes: usize) -> impl Ord {
    (
        Reverse(finding.severity),
        !finding.has_thread,
        finding.is_models(),
        Reverse(passes),
        finding.placement.is_none(),
        (&finding.path, finding.line, finding.side, &finding.title),
    )
}

/// Two defects can share a line, so the words must agree too.
pub fn repeats(a: &Finding, b: &Finding) -> bool {
    let same_title = a.title.to_lowercase() == b.title.to_lowercase();
    let alike = |a, b| shared_words(a, b) > 0.5;
    overlap(a, b) && (same_title || (alike(&a.title, &b.title) && alike(&a.detail, &b.detail)))
}

pub fn resembles(a: &Finding, b: &Finding) -> bool {
    let all = |it: &Finding| format!("{} {}", it.title, it.detail);
    overlap(a, b) && shared_words(&a.title, &b.title).max(shared_words(&all(a), &all(b))) >= 0.25
}

fn overlap(a: &Finding, b: &Finding) -> bool {
    (&a.path, a.side) == (&b.path, b.side) && a.line <= b.end_line && b.line <= a.end_line
}

/// The share of all their words that both have.
pub(crate) fn shared_words(a: &str, b: &str) -> f32 {
    let words = |text: &str| -> HashSet<String> {
        let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect()
    };
    let (a, b) = (words(a), words(b));
    a.intersection(&b).count() as f32 / a.union(&b).count().max(1) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Claim, Severity,
        anchor::tests::{anchor_in, claim},
    };

    fn finding(quote: &str, severity: Severity, title: &str) -> Finding {
        let claim = Claim { severity, title: title.into(), detail: title.into(), ..claim(quote) };
        anchor_in("+a()\n+b()", "", &claim).unwrap()
    }

    #[test]
    fn a_check_does_not_lower_the_severity_of_what_the_model_found_too() {
        let check =
            Finding { source: "syntax-error".into(), ..finding("a()", Severity::Major, "Broken") };
        let both = [finding("a()", Severity::Critical, "Broken"), check];
        let kept = rank(both.map(|finding| Vote { finding, pass: 0 }).into(), 9).kept;
        let kept: Vec<_> = kept.iter().map(|it| (it.source.as_str(), it.severity)).collect();
        assert_eq!(kept, [("syntax-error", Severity::Critical)]);
    }

    #[test]
    fn duplicates_merge_and_the_gravest_survive_the_cap() {
        let findings = [
            finding("a()", Severity::Minor, "Unclear name"),
            finding("b()", Severity::Major, "Division by zero"),
            finding("b()", Severity::Critical, "Possible division by zero"),
            finding("b()", Severity::Major, "The lock is never released"),
        ];
        let ranking = rank(findings.map(|finding| Vote { finding, pass: 0 }).into(), 2);
        assert_eq!((ranking.merged.len(), ranking.over_cap.len()), (1, 1));
        let titles: Vec<_> = ranking.kept.iter().map(|finding| finding.title.as_str()).collect();
        assert_eq!(titles, ["Possible division by zero", "The lock is never released"]);
    }
}
