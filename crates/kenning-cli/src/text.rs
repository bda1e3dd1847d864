//! Text that people give us, and text that we show them.

use anyhow::{Context, Result, ensure};

/// The largest world file, and the longest line of a script.
pub const MAX_BYTES: u64 = 64 << 20;

/// The text of a file or a line, without a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<&str> {
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over the limit of {} MiB", MAX_BYTES >> 20);
    let text = str::from_utf8(bytes).ok().context("it is not UTF-8 text: save it as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// The integer that a float stands for, if no other could have been rounded to it. Negative zero stays a float.
pub fn whole(number: f64) -> Option<i64> {
    let integer = number as i64;
    (integer.unsigned_abs() < 1 << f64::MANTISSA_DIGITS && (integer as f64).to_bits() == number.to_bits())
        .then_some(integer)
}

/// Another's text, with whatever could steer a terminal or start a line spelt as an escape.
pub fn printable(text: &str) -> String {
    let escape = |part: &str| part.escape_debug().to_string();
    // `escape_debug` would escape these too, and they are harmless.
    let mut parts = text.split(['"', '\'', '\\']).map(escape);
    let first = parts.next().unwrap_or_default();
    text.matches(['"', '\'', '\\']).zip(parts).fold(first, |whole, (mark, part)| whole + mark + &part)
}
