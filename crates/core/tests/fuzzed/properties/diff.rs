//! Any diff that is accepted is numbered consistently, and one that git could write reads back.

use hermit_core::{
    Hunk, Line, LineKind, Side,
    patch::{Patch, Reader, Unparsable, size},
};

use super::text;

const INDEX: &str = "index 1111111111111111111111111111111111111111..\
                     2222222222222222222222222222222222222222 100644\n";
#[rustfmt::skip]
const WORDS: [&str; 20] = [
    INDEX, "diff --git a/x b/x\n", "--- a/x\n", "+++ b/x\n", "Binary files ", "@@ -", " +", " @@",
    "@@ -1 +1 @@\n", "\\ No newline at end of file\n", "\n+", "\n-", "\n ", "\r\n", ",0", "4294967295",
    " +1 @@\n", "-a\n", "+a\n", " a\n",
];
const BUDGET: usize = 1000;

pub fn check(bytes: &[u8]) {
    let text = text(bytes, &WORDS);
    let hunks = read(&format!("{INDEX}{text}"), BUDGET).unwrap_or_default();
    assert!(hunks.iter().map(size).sum::<usize>() <= BUDGET);
    hunks.iter().for_each(is_numbered_in_order);
    reads_back(&text);
}

fn read(diff: &str, budget: usize) -> Result<Vec<Hunk>, Unparsable> {
    let mut reader = Reader::new(budget);
    diff.split_inclusive('\n').try_for_each(|line| reader.take_line(line.as_bytes()))?;
    let hunks = reader.finish()?.into_values().flat_map(|patch| match patch {
        Patch::Text(hunks) => hunks,
        Patch::Binary | Patch::OverBudget => Vec::new(),
    });
    Ok(hunks.collect())
}

fn is_numbered_in_order(hunk: &Hunk) {
    assert!(!hunk.lines.is_empty());
    for side in [Side::Old, Side::New] {
        let mut last = None;
        for Line { position, .. } in &hunk.lines {
            let Some(number) = position.number(side) else { continue };
            assert!(last.replace(number).is_none_or(|last| last + 1 == number));
            assert_eq!(Line::find(&hunk.lines, side, number), Some(*position));
        }
    }
}

/// As the content of one hunk, however much it looks like a diff itself.
fn reads_back(text: &str) {
    let kinds = [(LineKind::Added, '+'), (LineKind::Removed, '-'), (LineKind::Context, ' ')];
    let lines: Vec<_> = text.split('\n').map(|line| (kinds[line.len() % 3], line)).collect();
    let without = |kind| lines.iter().filter(|((it, _), _)| *it != kind).count();
    let (old, new) = (without(LineKind::Added), without(LineKind::Removed));
    let body = String::from_iter(lines.iter().map(|((_, sign), line)| format!("{sign}{line}\n")));
    let diff = format!("{INDEX}@@ -7,{old} +9,{new} @@\n{body}");

    let [hunk] = &read(&diff, usize::MAX).unwrap()[..] else { panic!("not one hunk") };
    let written = lines.iter().map(|&((kind, _), it)| (kind, it.strip_suffix('\r').unwrap_or(it)));
    assert!(hunk.lines.iter().map(|it| (it.position.kind, it.text.as_str())).eq(written));
    assert_eq!((hunk.lines[0].position.old, hunk.lines[0].position.new), (7, 9));
    let but_last_line = &diff[..=diff[..diff.len() - 1].rfind('\n').unwrap()];
    assert!(read(but_last_line, usize::MAX).is_err(), "a diff that was cut off is accepted");
}
