//! Finding messages in a byte stream.

use crate::codec::{Decoded, Reader, require};

/// The largest body that a server sends.
pub const MAX_SERVER_BODY: usize = 262_144;
/// The largest body that a client may send before Welcome.
pub const MAX_HELLO_BODY: usize = 8_192;

const LONGEST_VARINT: usize = 10;

/// Holds the start of a message until its end arrives.
#[derive(Debug, Default)]
pub struct Reassembly {
    partial: Vec<u8>,
}

impl Reassembly {
    /// Takes the next whole message's body from the front of `input`. With `None`, all of `input` has been kept for
    /// later.
    ///
    /// A body over `limit` is refused as soon as its length is known.
    #[inline]
    pub fn next<'a, 'input: 'a>(&'a mut self, input: &mut &'input [u8], limit: usize) -> Decoded<Option<&'a [u8]>> {
        match **input {
            [] if self.partial.is_empty() => return Ok(None),
            [length @ 1..0x80, ref rest @ ..]
                if self.partial.is_empty() && usize::from(length) <= rest.len().min(limit) =>
            {
                let body;
                (body, *input) = rest.split_at(length.into());
                return Ok(Some(body));
            }
            _ => {}
        }
        self.next_of_any_length(input, limit)
    }

    fn next_of_any_length<'a, 'input: 'a>(
        &'a mut self,
        input: &mut &'input [u8],
        limit: usize,
    ) -> Decoded<Option<&'a [u8]>> {
        if extent(&self.partial, limit)?.is_some_and(|(_, end)| end == self.partial.len()) {
            self.partial.clear();
        }
        if self.partial.is_empty()
            && let Some((start, end)) = extent(input, limit)?
            && let Some(message) = input.split_off(..end)
        {
            return Ok(Some(&message[start..]));
        }
        loop {
            let missing = match extent(&self.partial, limit)? {
                Some((start, end)) if end == self.partial.len() => return Ok(Some(&self.partial[start..])),
                Some((_, end)) => end - self.partial.len(),
                None => 1,
            };
            if input.is_empty() {
                return Ok(None);
            }
            let (taken, rest) = input.split_at(missing.min(input.len()));
            self.partial.extend_from_slice(taken);
            *input = rest;
        }
    }
}

/// Where the body of the message at the front of `bytes` starts and ends, once its length is all there.
fn extent(bytes: &[u8], limit: usize) -> Decoded<Option<(usize, usize)>> {
    if bytes.len() < LONGEST_VARINT && bytes.iter().all(|byte| byte & 0x80 != 0) {
        return Ok(None);
    }
    let mut reader = Reader::new(bytes);
    let length = reader.var32()? as usize;
    require(length != 0, "a message is empty")?;
    require(length <= limit, "a message is over the size limit")?;
    let start = bytes.len() - reader.rest().len();
    Ok(Some((start, start + length)))
}
