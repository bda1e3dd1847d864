//! A page for each of the last ticks that some session still needs.

/// Pages that nobody needs are used again at once, while they are in the cache. So when every client keeps up, a ring
/// is a single page.
pub(super) struct Ring<T> {
    pages: Box<[T]>,
    spare: Vec<T>,
    /// It has the pages after this tick, up to `newest`. The others are blank.
    floor: u64,
    newest: u64,
}

impl<T: Default> Ring<T> {
    /// `ticks` is a power of two.
    pub fn new(ticks: u64) -> Self {
        Self { pages: (0..ticks).map(|_| T::default()).collect(), spare: Vec::new(), floor: 0, newest: 0 }
    }

    pub fn ticks(&self) -> u64 {
        self.pages.len() as u64
    }

    pub fn floor(&self) -> u64 {
        self.floor
    }

    /// Keeps the pages after tick `floor`, and gives the one for `tick`, holding whatever it held.
    pub fn turn_to(&mut self, tick: u64, floor: u64) -> &mut T {
        let floor = floor.clamp(tick.saturating_sub(self.ticks()).max(self.floor), tick - 1);
        for retired in self.floor + 1..=floor.min(self.newest) {
            let page = std::mem::take(self.get_mut(retired));
            self.spare.push(page);
        }
        (self.floor, self.newest) = (floor, tick);
        *self.get_mut(tick) = self.spare.pop().unwrap_or_default();
        self.get_mut(tick)
    }

    #[inline(always)]
    pub fn get(&self, tick: u64) -> &T {
        &self.pages[tick as usize & (self.pages.len() - 1)]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, tick: u64) -> &mut T {
        &mut self.pages[tick as usize & (self.pages.len() - 1)]
    }
}
