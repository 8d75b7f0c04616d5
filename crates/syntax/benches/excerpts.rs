//! How often an excerpt answers as the whole file does, and at what cost, on real code.
//!
//! Arguments are folders. With `--differences`, each one is printed.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use hermit_syntax::{Definition, Focus, Kind, Language, Origin, Outline, Receiver, Use, UseKind};

const FILES_A_FOLDER: usize = 150;
const FILE_BYTES: std::ops::Range<usize> = 3_000..200_000;
const QUESTIONS_A_FILE: usize = 4;

#[derive(Default)]
struct Tally {
    questions: u32,
    /// In the definitions around a line, its calls, and the definitions of a name.
    differences: [u32; 3],
    read_whole: u32,
    whole: Duration,
    excerpts: Duration,
}

fn main() {
    let (options, folders): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it.starts_with("--"));
    let is_verbose = options.iter().any(|it| it == "--differences");
    let mut tallies = BTreeMap::<_, Tally>::new();
    for folder in folders {
        let mut paths = sources(Path::new(&folder));
        paths.sort();
        for path in spread(&paths, FILES_A_FOLDER) {
            let text = fs::read_to_string(path).unwrap_or_default();
            let language = Language::of(&path.to_string_lossy(), &text).expect("it is a source");
            let tally = tallies.entry(language.name()).or_default();
            for difference in compare(language, &text, tally).iter().filter(|_| is_verbose) {
                eprintln!("{}: {difference}", path.display());
            }
        }
    }
    println!(
        "| Language | Questions | Surroundings differ | Calls differ | Definitions differ | Read whole | Time |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (name, Tally { questions, differences: [a, b, c], read_whole, whole, excerpts }) in tallies
    {
        let time = 100.0 * excerpts.div_duration_f64(whole);
        println!("| {name} | {questions} | {a} | {b} | {c} | {read_whole} | {time:.0}% |");
    }
}

fn compare(language: &'static Language, text: &str, tally: &mut Tally) -> Vec<String> {
    let start = Instant::now();
    let Some(whole) = Outline::parse(language, text) else { return Vec::new() };
    let (time, mut differences) = (start.elapsed(), Vec::new());
    // What a grammar makes of code that it fails on is no standard to be held to.
    let calls =
        whole.uses.iter().filter(|it| it.kind == UseKind::Call && whole.error_lines.is_empty());
    let shared: Vec<_> = whole.definitions.iter().filter(|it| !it.is_local).collect();
    for (call, named) in
        spread(&Vec::from_iter(calls), QUESTIONS_A_FILE).zip(spread(&shared, QUESTIONS_A_FILE))
    {
        let (line, name) = (call.line, named.called_as());
        let focus = Focus { uses: [line].into(), names: [name.into()].into(), ..Focus::default() };
        let start = Instant::now();
        let excerpt = Outline::parse_around(language, text, &focus).expect("the whole parses");
        tally.excerpts += start.elapsed();
        tally.whole += time;
        tally.questions += 1;
        tally.read_whole += u32::from(!excerpt.is_partial);
        let [expected, found] = [&whole, &excerpt].map(|it| answers(it, line, name));
        for (kind, (expected, found)) in expected.iter().zip(found).enumerate() {
            if *expected != found {
                tally.differences[kind] += 1;
                differences.push(format!("line {line}, `{name}`\n  - {expected}\n  + {found}"));
            }
        }
    }
    differences
}

fn answers(outline: &Outline, line: u32, name: &str) -> [String; 3] {
    let definitions = |is_asked: &dyn Fn(&Definition) -> bool| {
        let describe = |it: &Definition| {
            let lines = [it.first_line, it.name_line, it.signature_end, it.last_line];
            format!("{:?} {:?} {:?} {} {lines:?}; ", it.kind, it.namespace, it.container, it.name)
        };
        outline.definitions.iter().filter(|it| is_asked(it)).map(describe).collect()
    };
    let call = |it: &Use| {
        // What a further member yields is worked out on whole files only.
        let receiver = match &it.receiver {
            Receiver::Value { origin: Origin::Type(path), .. } => format!("a {path:?}"),
            Receiver::Value { origin: Origin::BuiltIn, .. } => "a built-in".into(),
            Receiver::Value { .. } => "a value".into(),
            other => format!("{other:?}"),
        };
        format!("{:?} {receiver} {}({}); ", it.owner, it.name, it.argument_count())
    };
    let is_around = |it: &Definition| (it.first_line..=it.last_line).contains(&line);
    [
        definitions(&|it| is_around(it) && (it.kind != Kind::Value || !it.is_local)),
        outline
            .uses
            .iter()
            .filter(|it| it.line == line && it.kind == UseKind::Call)
            .map(call)
            .collect(),
        definitions(&|it| it.called_as() == name && !it.is_local),
    ]
}

/// At most `count`, from the middles of equal parts.
fn spread<T>(all: &[T], count: usize) -> impl Iterator<Item = &T> {
    all.chunks(all.len().div_ceil(count).max(1)).map(|part| &part[part.len() / 2])
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("each argument is a folder").flatten();
    let found = entries.flat_map(|entry| match entry.metadata() {
        Ok(it) if it.is_dir() => sources(&entry.path()),
        Ok(it) if FILE_BYTES.contains(&(it.len() as usize)) => vec![entry.path()],
        _ => Vec::new(),
    });
    found.filter(|path| Language::of(&path.to_string_lossy(), "").is_some()).collect()
}
