//! The settings reference.

use super::catalog::GROUPS;

const INTRODUCTION: &str = "\
# Settings

<!-- Generated: hermit settings > docs/settings.md -->

Settings are environment variables. Names may be in either letter case, and an empty value counts
as unset, except for `HERMIT_OPCODE_INIT_IMAGE`. Every wrong or missing setting is reported at once,
with exit status 2.

Any `HERMIT_NAME` can instead come from the file that `HERMIT_NAME_FILE` names, which suits secrets.
It is read at the start, may hold 100 KiB, and loses the space around its content. A `HERMIT_*` name
that is no setting draws a warning. [`hermit doctor`](doctor.md) tries them all. Those marked
as secret are [kept out of logs, errors and comments](security.md#secrets).

A `.env` file in the working directory supplies those that the environment lacks. It has one
`NAME=value` a line. Quote a value that spans lines or holds ` #`. Inside double quotes, `\\\"`, `\\\\`
and `\\n` are escapes. `$` is never expanded. The commands that contact a server, but for
`hermit serve`, ignore a `.env` that a pull request could have written: one that git tracks or, where `CI`
is set, one outside a repository.
";

pub fn reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (group, settings) in GROUPS {
        page += &format!("\n## {group}\n\n| Name | Default | Meaning |\n|---|---|---|\n");
        for setting in *settings {
            let default = if setting.default.is_empty() {
                String::new()
            } else {
                format!("`{}`", setting.default)
            };
            let secret = if setting.scope.is_secret() { " **Secret.**" } else { "" };
            page += &format!("| `{}` | {default} | {}{secret} |\n", setting.name, setting.help);
        }
    }
    page
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manuals_page_is_up_to_date() {
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
        let page = std::fs::read_to_string(page).unwrap();
        assert!(page == super::reference(), "run: cargo run -- settings > docs/settings.md");
    }
}
