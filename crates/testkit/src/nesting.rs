//! Files that nest without reason.

/// What stands before an expression, for each of the languages and formats.
const OPENINGS: [(&str, &str); 17] = [
    ("c", "int x = "),
    ("cpp", "int x = "),
    ("cs", "class A { int x = "),
    ("go", "package a\nvar x = "),
    ("java", "class A { int x = "),
    ("js", "x = "),
    ("json", ""),
    ("kt", "val x = "),
    ("md", ""),
    ("php", "<?php $x = "),
    ("py", "x = "),
    ("rb", "x = "),
    ("rs", "const X: u8 = "),
    ("sh", "x=$"),
    ("toml", "x = "),
    ("ts", "x = "),
    ("yaml", "x: "),
];
const BRACKETS_A_LINE: usize = 100;

/// Paths and texts: in each language a file whose brackets all close, and one in which none does.
pub fn nested_files(depth: usize) -> impl Iterator<Item = (String, String)> {
    let run = move |bracket: &str| {
        (bracket.repeat(BRACKETS_A_LINE) + "\n").repeat(depth / BRACKETS_A_LINE)
    };
    OPENINGS.into_iter().flat_map(move |(extension, opening)| {
        let is_data = matches!(extension, "json" | "md" | "toml" | "yaml");
        let (open, close) = if is_data { ("[", "]") } else { ("(", ")") };
        [
            (
                format!("nested/closed.{extension}"),
                format!("{opening}{}1{}", run(open), run(close)),
            ),
            (format!("nested/open.{extension}"), format!("{opening}{}", run("{["))),
        ]
    })
}
