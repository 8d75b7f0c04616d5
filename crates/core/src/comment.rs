//! The wording of findings' threads and of the summary.

pub mod replies;

use crate::{
    FileOutcome, FileStatus, Finding, Provider, Review, Severity, Side, Standing, Status,
    markdown::{code, code_block, inline, prose},
    marker::Marker,
    text::{count, is_hazard, printable, shorten},
};

/// GitHub holds 65,536 characters, the least of the three forges. The rest is for closing lines.
const SUMMARY_BYTES: usize = 63_000;
/// Findings leave this much for the list of what was not covered.
const COVERAGE_BYTES: usize = 8_000;
/// Of the headline, and of the overview.
const OPENING_CHARS: usize = 2000;
/// GitLab's limit on the lines that a suggestion may reach above its anchor.
const GITLAB_SUGGESTION_REACH: u32 = 100;

/// The text of a review that only carries inline comments.
pub fn review_note(comments: usize) -> String {
    format!("HERMIT left {} on this change.", count(comments, "comment"))
}

/// A finding as a comment on its lines.
pub fn thread(finding: &Finding, provider: Provider) -> String {
    let title = format!("{} · **{}**", badge(finding.severity), inline(&finding.title));
    if let Some(fate) = fate(finding) {
        return paragraphs(vec![fate, title, prose(&finding.detail)]);
    }
    let mut parts = vec![title];
    // Gitea has no ranges.
    if finding.line != finding.end_line
        && (provider == Provider::Gitea || !finding.is_placed_whole())
    {
        parts.push(format!("*Lines {} to {}*", finding.line, finding.end_line));
    }
    parts.push(prose(&finding.detail));
    parts.extend(one_click_suggestion(finding, provider).or_else(|| suggested_diff(finding)));
    paragraphs(parts)
}

/// `None` while it is open.
fn fate(finding: &Finding) -> Option<String> {
    Some(match &finding.standing {
        Standing::Open | Standing::Unchecked | Standing::Back => return None,
        Standing::Fixed(commit) if finding.source == Finding::CREDENTIAL => {
            format!("✅ Gone as of `{}`, but still to be revoked", commit.short())
        }
        Standing::Fixed(commit) => format!("✅ Fixed in `{}`", commit.short()),
        Standing::Elsewhere => "➖ No longer part of this change".into(),
        Standing::Resolved => "☑️ Resolved".into(),
        Standing::Dismissed => "☑️ Dismissed".into(),
        Standing::Withdrawn => "↩️ Withdrawn".into(),
    })
}

fn one_click_suggestion(finding: &Finding, provider: Provider) -> Option<String> {
    let suggestion = finding.suggestion.as_deref().filter(|_| finding.is_placed_whole())?;
    // It is posted as it stands, and GitLab's dropping of carriage returns could join a fence.
    if suggestion.lines().any(|line| line.contains(is_hazard)) {
        return None;
    }
    let above = finding.end_line.saturating_sub(finding.line);
    match provider {
        Provider::GitHub => {
            let last_ending = if finding.excerpt.crlf { "\r" } else { "" };
            Some(code_block("suggestion", &format!("{suggestion}{last_ending}")))
        }
        // GitLab notes are sent without carriage returns, and with quick actions escaped.
        // Either would corrupt the code.
        Provider::GitLab => {
            let intact = !finding.excerpt.crlf && !suggestion.lines().any(is_quick_action);
            (intact && above <= GITLAB_SUGGESTION_REACH)
                .then(|| code_block(&format!("suggestion:-{above}+0"), suggestion))
        }
        Provider::Gitea => None,
    }
}

/// Whether GitLab might run a line as a command. `//` and `/*` never are one.
pub fn is_quick_action(line: &str) -> bool {
    line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

fn suggested_diff(finding: &Finding) -> Option<String> {
    let removed = finding.code().map(|line| format!("-{line}"));
    let added = finding.suggestion.as_deref()?.lines().map(|line| format!("+{line}"));
    let diff = removed.chain(added).collect::<Vec<_>>().join("\n");
    Some(format!("Suggested fix:\n\n{}", code_block("diff", &printable(&diff))))
}

/// The one comment that says which commit was reviewed, what the change does, what is open, what is
/// closed and what was not covered.
pub struct Summary<'a> {
    pub review: &'a Review,
    /// Findings of a lower severity are folded away.
    pub unfolded_from: Severity,
    /// The address of a finding's thread or lines.
    pub link: &'a (dyn Fn(&Finding) -> Option<String> + Sync),
}

impl Summary<'_> {
    /// Within every forge's size limit, saying so where entries were left out.
    pub fn comment(&self, marker: &Marker) -> String {
        marker.append_to(&self.render(SUMMARY_BYTES - marker.to_string().len()))
    }

    /// Whole, however long.
    pub fn document(&self) -> String {
        self.render(usize::MAX)
    }

    fn render(&self, limit: usize) -> String {
        let review = self.review;
        let mut page =
            Page { text: self.opening(), limit: limit - COVERAGE_BYTES, ..Page::default() };
        let item = |finding: &Finding| match finding.has_thread {
            true => format!("- {}", self.entry(finding)),
            false => self.in_full(finding),
        };
        // However much a model writes, it must not push out what the checks found.
        page.reserve(review.findings.iter().filter(|it| !it.is_models()).map(item));
        let (listed, others): (Vec<_>, Vec<_>) =
            review.findings.iter().partition(|it| it.has_thread);
        let (unfolded, folded): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|it| it.severity >= self.unfolded_from);

        page.add(listed.into_iter().map(item), "\n");
        page.add(unfolded.into_iter().map(item), "\n\n");
        page.add(review.notes.iter().map(|note| inline(note)), "\n\n");
        let all_minor = folded.iter().all(|it| it.severity == Severity::Minor);
        let title = count(folded.len(), if all_minor { "minor finding" } else { "more finding" });
        page.fold(&title, false, folded.into_iter().map(item), "\n\n");
        let title = format!("Closed: {}", count(review.closed.len(), "finding"));
        let closed = review
            .closed
            .iter()
            .filter_map(|it| Some(format!("- {} · {}", fate(it)?, self.closed_entry(it))));
        page.fold(&title, false, closed, "\n");

        page.limit = limit;
        let missed: Vec<_> = [FileStatus::Failed, FileStatus::Skipped]
            .into_iter()
            .flat_map(|status| review.files_with(status))
            .collect();
        let number = missed.iter().map(|it| it.number()).sum();
        let title = format!("Not covered: {}", count(number, "file"));
        let open = review.status == Status::Partial;
        page.fold(&title, open, missed.into_iter().map(uncovered), "\n");

        if page.left_out > 0 {
            page.text += &format!(
                "\n\n*This comment was shortened to fit, leaving out {}. \
                 `hermit review` with this pull request's URL prints everything.*",
                count(page.left_out, "item")
            );
        }
        if let Some(model) = review.model.as_deref().filter(|_| review.usage.requests > 0) {
            let model = code(&shorten(model, 100));
            page.text += &format!("\n\n<sub>{model} · {}</sub>", review.usage.describe());
        }
        page.text
    }

    fn opening(&self) -> String {
        let review = self.review;
        let uncommitted = if review.uncommitted { " and uncommitted work" } else { "" };
        let sign = if review.status == Status::Complete { "" } else { "⚠️ " };
        let brief = |text: &str| inline(&shorten(text, OPENING_CHARS));
        let headline = brief(&review.headline());
        let heading = format!("### HERMIT review of `{}`{uncommitted}", review.head.short());
        let overview = review.overview.as_deref().map(|text| format!("> {}", brief(text)));
        paragraphs(vec![heading, format!("{sign}{headline}"), overview.unwrap_or_default()])
    }

    /// Its line may be gone, so it has none.
    fn closed_entry(&self, finding: &Finding) -> String {
        format!("{} · {}", inline(&finding.title), self.linked(finding, &finding.path))
    }

    fn linked(&self, finding: &Finding, place: &str) -> String {
        match (self.link)(finding) {
            Some(address) => format!("[{}]({address})", code(place)),
            None => code(place),
        }
    }

    fn entry(&self, finding: &Finding) -> String {
        let place = self.linked(finding, &finding.location());
        let remark = match (finding.ambiguous, finding.side) {
            (true, _) => " (or another place with the same code)",
            (false, Side::Old) => " (removed)",
            (false, Side::New) => "",
        };
        format!("{} · {} · {place}{remark}", badge(finding.severity), inline(&finding.title))
    }

    fn in_full(&self, finding: &Finding) -> String {
        let quoted = || code_block("", &printable(&finding.code().collect::<Vec<_>>().join("\n")));
        let code = suggested_diff(finding).unwrap_or_else(quoted);
        paragraphs(vec![self.entry(finding), prose(&finding.detail), code])
    }
}

/// Text that grows by whole blocks. A cut inside one could turn quoted code into live Markdown.
#[derive(Default)]
struct Page {
    text: String,
    limit: usize,
    /// Blocks that are yet to come, and have their room already.
    reserved: Vec<String>,
    left_out: usize,
}

impl Page {
    fn reserve(&mut self, blocks: impl Iterator<Item = String>) {
        for block in blocks {
            if self.has_room_for(&block) {
                self.reserved.push(block);
            }
        }
    }

    fn has_room_for(&self, block: &str) -> bool {
        let reserved: usize = self.reserved.iter().map(|it| it.len() + "\n\n".len()).sum();
        self.text.len() + reserved + block.len() <= self.limit
    }

    fn add(&mut self, blocks: impl Iterator<Item = String>, separator: &str) {
        let mut before = "\n\n";
        for block in blocks {
            if let Some(at) = self.reserved.iter().position(|it| *it == block) {
                self.reserved.swap_remove(at);
            } else if !self.has_room_for(&block) {
                self.left_out += 1;
                continue;
            }
            self.text.extend([before, &block]);
            before = separator;
        }
    }

    fn fold(
        &mut self,
        title: &str,
        open: bool,
        blocks: impl Iterator<Item = String>,
        separator: &str,
    ) {
        let mut blocks = blocks.peekable();
        if blocks.peek().is_some() {
            let open = if open { " open" } else { "" };
            self.text += &format!("\n\n<details{open}>\n<summary>{title}</summary>");
            self.add(blocks, separator);
            self.text += "\n\n</details>";
        }
    }
}

fn uncovered(file: &FileOutcome) -> String {
    let failed = if file.status == FileStatus::Failed { "**failed**, " } else { "" };
    let reason = inline(file.reason.as_deref().unwrap_or_default());
    format!("- {}: {failed}{reason}", code(&file.path))
}

fn badge(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "🔴 **Critical**",
        Severity::Major => "🟠 **Major**",
        Severity::Minor => "🟡 **Minor**",
    }
}

fn paragraphs(mut parts: Vec<String>) -> String {
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

#[cfg(test)]
mod tests;
