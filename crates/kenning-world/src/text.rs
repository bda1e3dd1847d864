//! Text that people give us, and text that we show them.

/// How many characters are kept of each end of a message that is too long. The fix tends to come last.
const KEPT_CHARACTERS: (usize, usize) = (160, 320);

/// The text of a file or a line, without a byte-order mark.
pub fn decode(bytes: &[u8], limit: u64) -> Result<&str, String> {
    if bytes.len() as u64 > limit {
        return Err(format!("it is over the limit of {} MiB", limit >> 20));
    }
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text: save it as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// The integer that a float stands for, if no other could have been rounded to it. Negative zero stays a float.
pub fn whole(number: f64) -> Option<i64> {
    let integer = number as i64;
    (integer.unsigned_abs() < 1 << f64::MANTISSA_DIGITS && (integer as f64).to_bits() == number.to_bits())
        .then_some(integer)
}

/// A message that may quote its input, with the middle left out if it is long.
pub fn abridge(message: &str) -> String {
    let head_end = message.char_indices().nth(KEPT_CHARACTERS.0).map(|(offset, _)| offset);
    let tail_start = message.char_indices().nth_back(KEPT_CHARACTERS.1).map(|(offset, _)| offset);
    match head_end.zip(tail_start).filter(|(head_end, tail_start)| head_end < tail_start) {
        Some((head_end, tail_start)) => format!("{} … {}", &message[..head_end], &message[tail_start..]),
        None => message.to_owned(),
    }
}

/// Another's text, with whatever could steer a terminal or start a line spelt as an escape.
pub fn printable(text: &str) -> String {
    let escape = |part: &str| part.escape_debug().to_string();
    // `escape_debug` would escape these too, and they are harmless.
    let mut parts = text.split(['"', '\'', '\\']).map(escape);
    let first = parts.next().unwrap_or_default();
    text.matches(['"', '\'', '\\']).zip(parts).fold(first, |whole, (mark, part)| whole + mark + &part)
}
