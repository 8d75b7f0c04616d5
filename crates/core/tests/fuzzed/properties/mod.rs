//! What must hold of each parser, whatever the bytes. `fuzz/` compiles this as its library.

pub mod command;
pub mod credentials;
pub mod diff;
pub mod marker;
pub mod reply;
pub mod sanitiser;

/// Bytes as text that is rich in `words`. ASCII stands for itself, 0xFF and two more bytes for any
/// character of the first plane, and each other byte for a word.
fn text(bytes: &[u8], words: &[&str]) -> String {
    let (mut text, mut bytes) = (String::new(), bytes.iter().copied());
    while let Some(byte) = bytes.next() {
        match byte {
            ..0x80 => text.push(byte.into()),
            0xFF => {
                let code = u16::from_be_bytes([(); 2].map(|()| bytes.next().unwrap_or_default()));
                text.extend(char::from_u32(code.into()));
            }
            _ => text += words[usize::from(byte - 0x80) % words.len()],
        }
    }
    text
}
