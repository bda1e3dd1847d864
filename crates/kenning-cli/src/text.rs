//! What world files and scripts have in common.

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
