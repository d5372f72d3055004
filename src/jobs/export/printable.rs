//! Text made safe for a terminal.

use std::borrow::Cow;

/// The text with each character that could steer a terminal, or reorder what it shows, spelled
/// out as in JSON: `\n`, `\t`, `\u001b`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => safe.extend(character.escape_default()),
            _ if is_control(character) => safe += &format!("\\u{:04x}", u32::from(character)),
            _ => safe.push(character),
        }
    }
    safe.into()
}

/// The same for any bytes. Those that are not UTF-8 are spelled `\xff`.
pub(super) fn printable_bytes(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    chunks
        .map(|chunk| format!("{}{}", printable(chunk.valid()), chunk.invalid().escape_ascii()))
        .collect()
}

fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
