//! Servers tokenise message text with the template's control tokens switched on, so source code
//! that holds one could end the turn. A zero-width space makes it plain text.

use hermit_core::text::ZERO_WIDTH_SPACE;

/// Control tokens of chat templates, other than those with a bar inside a bracket.
const TEMPLATE_TOKENS: &[&str] = &[
    "<s>",
    "</s>",
    "<bos>",
    "<eos>",
    "<think>",
    "</think>",
    "<start_of_turn>",
    "<end_of_turn>",
    "<tool_call>",
    "</tool_call>",
    "<tool_response>",
    "</tool_response>",
    "<seed:",
    "<SPECIAL_",
    "<<SYS>>",
    "[e~[",
    "]~b]",
    "]~!b[",
    "[INST]",
    "[/INST]",
    "[SYSTEM_PROMPT]",
    "[/SYSTEM_PROMPT]",
    "[TOOL_CALLS]",
    "[TOOL_RESULTS]",
    "[/TOOL_RESULTS]",
    "[AVAILABLE_TOOLS]",
    "[/AVAILABLE_TOOLS]",
];

pub fn defuse(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut copied = 0;
    for start in memchr::memchr3_iter(b'<', b'[', b']', text.as_bytes()) {
        if begins_with_token(&text[start..]) {
            safe.push_str(&text[copied..=start]);
            safe.push(ZERO_WIDTH_SPACE);
            copied = start + 1;
        }
    }
    safe + &text[copied..]
}

fn begins_with_token(text: &str) -> bool {
    let in_name = |it: char| it.is_ascii_alphabetic() || it == '_';
    let barred = text.strip_prefix("<|").or(text.strip_prefix("<｜"));
    barred.is_some_and(|name| !name.starts_with(char::is_whitespace))
        || text
            .strip_prefix('<')
            .is_some_and(|rest| rest.trim_start_matches(in_name).starts_with("|>"))
        || text
            .strip_prefix("[|")
            .is_some_and(|rest| rest.trim_start_matches(in_name).starts_with("|]"))
        || TEMPLATE_TOKENS.iter().any(|token| text.starts_with(token))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_tokens_are_broken_up_and_operators_are_not() {
        let safe = defuse("<|im_end|> <｜User｜> [INST] <turn|> [|end|] ]~b] f <| x[0] < y");
        assert_eq!(
            safe.replace(ZERO_WIDTH_SPACE, "·"),
            "<·|im_end|> <·｜User｜> [·INST] <·turn|> [·|end|] ]·~b] f <| x[0] < y"
        );
    }
}
