//! A byte budget, and the detail levels that keep a session within it.

use crate::base::Tick;
use crate::schema::rules::{FRESH_LEVEL, HALF_SECOND_LEVEL, Rules, SLOWEST_LEVEL, half_second};

const FIRST_SMALL_ENTER_BUDGET: u8 = SLOWEST_LEVEL + 1;
const FIRST_SMALL_RADIUS: u8 = SLOWEST_LEVEL + 2;
const LOWEST_DETAIL: u8 = FIRST_SMALL_RADIUS + 11;
const RADIUS_PER_LEVEL: f64 = 0.7;
/// Detail comes back only while the session uses less than this much of its budget.
const ROOMY: f64 = 0.6;
/// How many roomy windows it takes, at first and after recoveries that did not last.
const PATIENCE: std::ops::RangeInclusive<u32> = 3..=48;
/// The radius is cut only while what is within it takes this much of the budget, and comes back below the second share.
const WORTH_CUTTING: f64 = 0.25;
const WORTH_REGAINING: f64 = 0.1;
/// How many windows' worth of overspending a fill must wait out.
const LONGEST_DEBT: f64 = 10.0;

#[derive(Debug)]
pub(super) struct Budget {
    pub bytes_per_second: u32,
    /// 0 is full detail.
    pub level: u8,
    /// What the session may yet spend, in bytes, up to one window's worth.
    credit: f64,
    window_ticks: u32,
    window_bytes: usize,
    /// Those of the window's bytes that no slower fill would have saved.
    pressing_bytes: usize,
    /// Those that were for entities within the radius, while it [`needs_tally`](Self::needs_tally).
    pub bytes_in_radius: usize,
    roomy_windows: u32,
    patience: u32,
    /// `None` if detail has been lowered since.
    windows_since_recovery: Option<u32>,
}

impl Budget {
    pub fn new(bytes_per_second: u32) -> Self {
        let (level, credit, window_bytes, pressing_bytes, roomy_windows, windows_since_recovery) = Default::default();
        let patience = *PATIENCE.start();
        Self {
            bytes_per_second,
            level,
            credit,
            window_ticks: 0,
            window_bytes,
            pressing_bytes,
            bytes_in_radius: 0,
            roomy_windows,
            patience,
            windows_since_recovery,
        }
    }

    /// Whether the radius is all that is left to cut.
    #[inline]
    pub fn needs_tally(&self) -> bool {
        self.level >= FIRST_SMALL_ENTER_BUDGET
    }

    /// Counts one tick's bytes. A window is the longest band period, so that each has all the rings in it.
    pub fn spend(&mut self, bytes: usize, is_filling: bool, tick: Tick, rules: &Rules) {
        let slowest = u64::from(half_second(rules.tick_hz)) << u8::from(self.level > HALF_SECOND_LEVEL);
        let window = rules.longest_period.max(slowest);
        let per_tick = f64::from(self.bytes_per_second) / f64::from(rules.tick_hz);
        let allowed = per_tick * window as f64;
        (self.window_ticks, self.window_bytes) = (self.window_ticks + 1, self.window_bytes + bytes);
        // A fill is paced by credit, and must cost no radius: regaining that takes a fill too.
        if !self.paces_enters(is_filling) || self.credit <= 0.0 {
            self.pressing_bytes += bytes;
        }
        self.credit = (self.credit + per_tick - bytes as f64).clamp(-LONGEST_DEBT * allowed, allowed);
        // A short window, as after a change of level, would have too much of the slowest ring in it.
        if tick.is_multiple_of(window) && u64::from(self.window_ticks) >= window {
            let ticks = std::mem::take(&mut self.window_ticks);
            self.judge_window(per_tick * f64::from(ticks));
        }
    }

    fn judge_window(&mut self, allowed: f64) {
        let [used, pressure, in_radius] = [&mut self.window_bytes, &mut self.pressing_bytes, &mut self.bytes_in_radius]
            .map(|it| std::mem::take(it) as f64 / allowed);
        // Pins, groups, events and owner state may be over the budget by themselves. Blinding the session would not help.
        let can_save = !self.needs_tally() || in_radius >= WORTH_CUTTING;
        let is_cut_in_vain = self.level >= FIRST_SMALL_RADIUS && pressure > 1.0 && in_radius < WORTH_REGAINING;
        self.windows_since_recovery = self.windows_since_recovery.map(|windows| windows.saturating_add(1));
        self.roomy_windows = if used < ROOMY || is_cut_in_vain { self.roomy_windows.saturating_add(1) } else { 0 };
        // What comes after half a second is easy to see, so one burst is paid off instead.
        if pressure > 1.0 && can_save && (self.level < HALF_SECOND_LEVEL || self.credit < -allowed / 2.0) {
            // Each way of saving has a whole window before the next and worse one is tried.
            let last =
                [HALF_SECOND_LEVEL, FRESH_LEVEL, FIRST_SMALL_ENTER_BUDGET].into_iter().find(|&last| last > self.level);
            let levels = match last {
                Some(_) => 1.0 + (2.0 * pressure.log2()).floor(),
                None => 1.0 + f64::from(pressure > 4.0),
            };
            self.level = self.level.saturating_add(levels as u8).min(last.unwrap_or(LOWEST_DETAIL));
            self.credit = self.credit.max(-allowed);
            self.patience = match self.windows_since_recovery.take() {
                Some(windows) if windows <= *PATIENCE.end() => (2 * self.patience).min(*PATIENCE.end()),
                Some(_) => *PATIENCE.start(),
                None => self.patience,
            };
        } else if self.level > 0 && self.roomy_windows >= self.patience {
            if self.windows_since_recovery.replace(0).is_some() {
                self.patience = *PATIENCE.start();
            }
            (self.level, self.roomy_windows) = (self.level.saturating_sub(if used < ROOMY / 4.0 { 2 } else { 1 }), 0);
        }
    }

    /// A fill is paced early, since slower updates would not make it smaller. What a whole view gains is paced late,
    /// since that makes it incomplete.
    #[inline]
    fn paces_enters(&self, is_filling: bool) -> bool {
        self.level >= if is_filling { HALF_SECOND_LEVEL } else { FIRST_SMALL_ENTER_BUDGET }
    }

    #[inline]
    pub fn enter_budget(&self, full: usize, is_filling: bool) -> usize {
        match self.paces_enters(is_filling) {
            false => full,
            true if self.credit > 0.0 => full.div_ceil(8),
            true => 1,
        }
    }

    #[inline]
    pub fn radius(level: u8, full: f64) -> f64 {
        (FIRST_SMALL_RADIUS..=level).fold(full, |radius, _| radius * RADIUS_PER_LEVEL)
    }
}
