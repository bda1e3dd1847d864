//! In a large world a tick waits on memory more than it computes. These keep it from waiting.

use std::ops::{Deref, DerefMut};

/// How many items ahead of its work a loop asks for what it will read.
pub(crate) const AHEAD: usize = 16;

/// Starts loading a value's cache line.
#[inline]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_at(std::ptr::from_ref(value).cast());
}

/// As [`prefetch`], with no check of the index.
#[inline]
pub(crate) fn prefetch_from<T>(items: &[T], index: usize) {
    prefetch_at(items.as_ptr().wrapping_add(index).cast());
}

/// What to start loading, where one read says where the next is.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Directory,
    Contents,
}

#[inline]
fn prefetch_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and a prefetch is only a hint, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Starts loading every cache line of a value.
#[inline]
pub fn prefetch_all<T>(value: &T) {
    prefetch_all_from(std::slice::from_ref(value), 0);
}

/// As [`prefetch_all`], with no check of the index.
#[inline(always)]
pub(crate) fn prefetch_all_from<T>(items: &[T], index: usize) {
    const LINE: usize = 64;
    for line in 0..size_of::<T>().div_ceil(LINE) {
        prefetch_at(items.as_ptr().wrapping_add(index).cast::<u8>().wrapping_add(line * LINE));
    }
}

/// Appends to a buffer that has left the cache since it was last filled.
#[inline(always)]
pub(crate) fn push_to_cold<T>(buffer: &mut Vec<T>, item: T) {
    prefetch_from(buffer, buffer.len() + AHEAD);
    buffer.push(item);
}

/// Makes room in a table that is read at random. It grows by an eighth, since it may be most of the process's memory.
#[inline]
pub(crate) fn reserve<T>(table: &mut Vec<T>, more: usize) {
    if table.capacity() - table.len() < more {
        table.reserve_exact(more.max(table.len() / 8).max(table.len().min(1024)));
        ask_for_huge_pages(table);
    }
}

/// With small pages, most reads of a large table also miss the cache of addresses.
fn ask_for_huge_pages<T>(table: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (start, bytes) = (table.as_mut_ptr().cast::<libc::c_void>(), table.capacity() * size_of::<T>());
        if bytes >= HUGE_PAGE {
            let before = start.addr() % 4096;
            #[allow(unsafe_code)]
            // SAFETY: this advice changes no memory's contents or rights, and nothing depends on its being taken.
            unsafe {
                libc::madvise(start.wrapping_byte_sub(before), before + bytes, libc::MADV_HUGEPAGE);
            }
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = table;
}

/// A small count varies from tick to tick by a larger share than a large one does.
fn ample(needed: usize) -> usize {
    2 * needed + 12 * needed.isqrt()
}

/// Empties a buffer that is refilled each tick. It grows with room to spare, so that a steady load stops allocating.
pub(crate) fn recycle<T>(buffer: &mut Vec<T>, needed: usize) {
    buffer.clear();
    if buffer.capacity() < needed + needed / 4 {
        buffer.reserve_exact(ample(needed));
    }
}

/// A buffer that is refilled each tick, and gives back what a burst took once that has passed.
#[derive(Clone)]
pub(crate) struct Recycled<T> {
    items: Vec<T>,
    /// The most that it has held in this stretch of ticks.
    peak: usize,
    ticks: u32,
}

impl<T> Recycled<T> {
    /// Longer than any cadence, so that a load that comes in waves is not taken for a burst.
    const STRETCH_TICKS: u32 = 32;
    const LEAST_BYTES: usize = 1 << 16;

    /// Empties it for the next tick.
    pub fn recycle(&mut self) {
        let used = self.items.len();
        recycle(&mut self.items, used);
        (self.peak, self.ticks) = (self.peak.max(used), self.ticks + 1);
        if self.ticks == Self::STRETCH_TICKS {
            let room = ample(self.peak).max(Self::LEAST_BYTES / size_of::<T>());
            (self.peak, self.ticks) = (0, 0);
            if self.items.capacity() > 4 * room {
                self.items.shrink_to(room);
            }
        }
    }
}

impl<T> Default for Recycled<T> {
    fn default() -> Self {
        Self { items: Vec::new(), peak: 0, ticks: 0 }
    }
}

impl<T> Deref for Recycled<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.items
    }
}

impl<T> DerefMut for Recycled<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.items
    }
}

/// The first `len` places of a buffer that is overwritten each tick, holding whatever they held.
pub(crate) fn reuse<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len + len / 4 {
        buffer.resize(ample(len), T::default());
    }
    &mut buffer[..len]
}

/// Most values are a byte or a word, for which a call to compare them would cost more than the comparison.
#[inline]
pub(crate) fn are_equal(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([a], [b]) => a == b,
        ([_, _], [_, _]) => a[..2] == b[..2],
        ([_, _, _, _], [_, _, _, _]) => a[..4] == b[..4],
        _ => a == b,
    }
}

/// As [`are_equal`], for appending.
#[inline(always)]
pub(crate) fn append(value: &[u8], out: &mut Vec<u8>) {
    match *value {
        [a] => out.push(a),
        [a, b] => out.extend_from_slice(&[a, b]),
        [a, b, c, d] => out.extend_from_slice(&[a, b, c, d]),
        _ => out.extend_from_slice(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tick(buffer: &mut Recycled<u8>, len: usize) {
        buffer.resize(len, 0);
        buffer.recycle();
    }

    #[test]
    fn a_burst_is_given_back_once_it_has_passed() {
        let mut buffer = Recycled::default();
        tick(&mut buffer, 10 << 20);
        (0..64).for_each(|_| tick(&mut buffer, 100));
        assert!(buffer.capacity() < 1 << 20);
    }

    #[test]
    fn a_load_that_comes_in_waves_keeps_its_room() {
        let mut buffer = Recycled::default();
        for turn in 0..200 {
            tick(&mut buffer, if turn % 8 == 0 { 1 << 20 } else { 0 });
            assert!(buffer.capacity() > 1 << 20);
        }
    }
}
