//! Quoting input in an error.

const LONGEST: usize = 64;

/// `text`, or its start and an ellipsis if it is over 64 bytes.
pub fn excerpt(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(LONGEST)];
    if start.len() == text.len() { text.to_owned() } else { format!("{start}…") }
}
