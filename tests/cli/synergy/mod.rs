//! Synergy's definitions, unloaded records and utility.

mod create;
mod ctutl;
mod public_data;
mod schema;
mod xdl;

/// The text with a few words deleted, repeated, or replaced by others of the text or of `extra`.
fn mutated(random: &mut fastrand::Rng, text: &str, extra: &[&str]) -> String {
    let mut words: Vec<&str> = text.split_inclusive([' ', '\n', ':']).collect();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        match random.u8(..4) {
            0 => words[at] = "",
            1 => words[at] = other,
            2 => words.insert(at, other),
            _ => words[at] = extra[random.usize(..extra.len())],
        }
    }
    words.concat()
}
