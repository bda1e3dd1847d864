//! A byte budget, and the detail levels that keep a session within it.

use crate::gather::bands::{EVERYWHERE, Layout};
use crate::rules::{LONGEST_PERIOD, Variant};

const FIRST_SMALL_ENTER_BUDGET: u8 = 4;
const FIRST_SMALL_RADIUS: u8 = 5;
const LOWEST_DETAIL: u8 = 16;
const RADIUS_PER_LEVEL: f64 = 0.7;
/// Detail comes back only while the session uses less than this much of its budget.
const ROOMY: f64 = 0.6;
/// How many roomy windows it takes, at first and after recoveries that did not last.
const PATIENCE: std::ops::RangeInclusive<u32> = 3..=48;

#[derive(Debug)]
pub(crate) struct Budget {
    pub bytes_per_second: u32,
    /// 0 is full detail.
    pub level: u8,
    window_bytes: usize,
    roomy_windows: u32,
    patience: u32,
    windows_since_recovery: u32,
}

impl Budget {
    pub fn new(bytes_per_second: u32) -> Self {
        let (patience, windows_since_recovery) = (*PATIENCE.start(), u32::MAX);
        Self { bytes_per_second, level: 0, window_bytes: 0, roomy_windows: 0, patience, windows_since_recovery }
    }

    /// Counts one tick's bytes. A window is about 0.4 s, and a whole number of the longest band period.
    pub fn spend(&mut self, bytes: usize, tick: u64, tick_hz: u32) {
        let window = (u64::from(tick_hz) * 2 / 5).max(1).next_multiple_of(LONGEST_PERIOD);
        self.window_bytes += bytes;
        if !tick.is_multiple_of(window) {
            return;
        }
        let allowed = f64::from(self.bytes_per_second) * window as f64 / f64::from(tick_hz);
        let used = std::mem::take(&mut self.window_bytes) as f64 / allowed;
        self.windows_since_recovery = self.windows_since_recovery.saturating_add(1);
        self.roomy_windows = if used < ROOMY { self.roomy_windows.saturating_add(1) } else { 0 };
        if used > 1.0 {
            self.level = LOWEST_DETAIL.min(self.level + if used > 4.0 { 2 } else { 1 });
            if std::mem::replace(&mut self.windows_since_recovery, u32::MAX) <= *PATIENCE.start() {
                self.patience = (2 * self.patience).min(*PATIENCE.end());
            }
        } else if self.level > 0 && self.roomy_windows >= self.patience {
            if self.windows_since_recovery <= self.patience {
                self.patience = *PATIENCE.start();
            }
            (self.level, self.roomy_windows, self.windows_since_recovery) = (self.level - 1, 0, 0);
        }
    }

    #[inline]
    pub fn bands(level: u8, variant: &Variant) -> Layout {
        let [second, fourth] = variant.bands;
        match level {
            0 => [second.map(|beyond| (2, beyond)), fourth.map(|beyond| (4, beyond))],
            1 => {
                let fourth = fourth.unwrap_or(1.0).min(0.5);
                [Some((2, second.unwrap_or(1.0).min(fourth / 2.0))), Some((4, fourth))]
            }
            2 => [Some((4, EVERYWHERE)), Some((8, 0.5))],
            _ => [Some((8, EVERYWHERE)), None],
        }
    }

    #[inline]
    pub fn enter_budget(level: u8, full: usize) -> usize {
        if level < FIRST_SMALL_ENTER_BUDGET { full } else { full.div_ceil(8) }
    }

    #[inline]
    pub fn radius(level: u8, full: f64) -> f64 {
        (FIRST_SMALL_RADIUS..=level).fold(full, |radius, _| radius * RADIUS_PER_LEVEL)
    }
}
