//! The choice of vector instructions.

use fearless_simd::Level;

/// How many entries a kernel tests at once.
pub(crate) const LANES: usize = 16;

/// The best level that this processor has, or the scalar twin that tests compare it with.
pub(crate) fn level(vectorized: bool) -> Level {
    if vectorized { Level::new() } else { Level::fallback() }
}

/// The `LANES` values of a column from `start` on.
#[inline(always)]
pub(crate) fn lanes<T>(column: &[T], start: usize) -> &[T; LANES] {
    column[start..].first_chunk().expect("columns are padded to whole vectors")
}

/// The indices of the set bits, rising.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}

/// Empties a buffer that is refilled each tick. It grows with room to spare, so that a steady load stops allocating.
pub(crate) fn recycle<T>(buffer: &mut Vec<T>, needed: usize) {
    buffer.clear();
    if buffer.capacity() < needed + needed / 4 {
        buffer.reserve_exact(2 * needed);
    }
}
