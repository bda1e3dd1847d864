//! Where each mover and smooth field is drawn: its history, and a fading gap for what was drawn before that was known.

use std::sync::atomic::{AtomicU64, Ordering};

use kenning_wire::blend::{Blend, Components};
use kenning_wire::motion::TimedMotion;

use super::history::{FieldHistory, MotionHistory};
use super::trails::{Trail, Trails};

/// How long a mover goes on past the last tick that was heard of, in seconds.
const EXTRAPOLATION: f64 = 0.4;
/// The least and the most time that a gap takes to fade.
const FADE: [f64; 2] = [0.1, 0.5];
/// History is kept for a second or the render delay, and for this many ticks more, which covers any cadence.
const SPARE_TICKS: f64 = 5.0;
/// And for up to this many seconds more, while the render time is catching up after a silence.
const CATCHING_UP: f64 = 3.0;
/// In a silence, even a mover that stands at both ends may have gone this many steps a second.
const UNSEEN_PACE: f64 = 200.0;

/// Names one entity's path, from its enter until no store holds it.
#[derive(Clone, Copy)]
pub struct PathKey(u32);

/// What was drawn at tick `from`, less what the history now says of that tick.
#[derive(Clone, Copy, Default)]
struct Gap {
    by: Components,
    from: f64,
    ticks: f64,
}

impl Gap {
    #[inline]
    fn applied(&self, blend: Blend, value: Components, tick: f64) -> Components {
        match tick >= self.from && tick < self.from + self.ticks {
            true => blend.offset(value, self.by, 1.0 - (tick - self.from) / self.ticks),
            false => value,
        }
    }

    /// Keeps what is drawn at `tick` as it is, though the history has changed from `before` to `after`.
    fn absorb(&mut self, blend: Blend, [before, after]: [Components; 2], tick: f64, fade_ticks: f64) {
        let by = blend.difference(after, self.applied(blend, before, tick));
        *self = Self { by, from: tick, ticks: fade_ticks.max(self.from + self.ticks - tick) };
    }
}

#[derive(Default)]
struct Path {
    motion: MotionHistory,
    gap: Gap,
    /// For each smooth field, in catalog order.
    fields: Vec<(FieldHistory, Gap)>,
    /// Once it has left, the last tick for which it may have gone on moving.
    end: Option<f64>,
    /// How many resets it has been carried over that the timeline has yet to reach.
    carried: u32,
}

impl Path {
    #[inline]
    fn undistorted(&self, tick: f64, limit: f64) -> Components {
        self.motion.at(tick.min(limit).min(self.end.unwrap_or(limit)))
    }
}

/// What an update record says besides its values.
#[derive(Clone, Copy)]
pub struct Update {
    pub tick: u64,
    /// It covers the ticks after this one.
    pub covered: u64,
    /// The tick at which the entity jumps, if it does.
    pub teleport: Option<u64>,
}

#[derive(Default)]
pub struct Paths {
    tick_hz: f64,
    kept_ticks: f64,
    paths: Vec<Path>,
    free: Vec<PathKey>,
    /// The last tick that a frame or a heartbeat spoke of.
    heard: u64,
    /// What that was before the last of them.
    heard_before: u64,
    /// The bits of the tick that was last drawn, which drawing notes through a shared store.
    last_drawn: AtomicU64,
    /// What that was when the last message came.
    drawn: f64,
    /// With a timeline, those that this frame has opened. The timeline says when each is free again.
    opened: Option<Vec<PathKey>>,
    pub trails: Trails,
    /// The count of the last frame that the timeline's store is known to have applied.
    pub timeline_frame: u64,
}

impl Paths {
    pub fn new(tick_hz: u32, fixed_delay_ticks: Option<f64>, has_timeline: bool) -> Self {
        let tick_hz = f64::from(tick_hz);
        let kept_ticks = tick_hz.max(fixed_delay_ticks.unwrap_or(0.0)) + SPARE_TICKS;
        Self { tick_hz, kept_ticks, opened: has_timeline.then(Vec::new), ..Self::default() }
    }

    pub fn heard(&self) -> u64 {
        self.heard
    }

    fn limit(&self) -> f64 {
        self.heard as f64 + EXTRAPOLATION * self.tick_hz
    }

    fn fade_ticks(&self, since: u64) -> f64 {
        (self.drawn - since as f64).clamp(FADE[0] * self.tick_hz, FADE[1] * self.tick_hz)
    }

    /// The earliest tick that may still be drawn, once the frame of `tick` has come.
    fn oldest(&self, tick: u64) -> f64 {
        let kept = tick as f64 - self.kept_ticks;
        if self.drawn >= kept - CATCHING_UP * self.tick_hz { kept.min(self.drawn) } else { kept }
    }

    /// Starts on a frame or a heartbeat.
    pub fn hear(&mut self, tick: u64) {
        let drawn = f64::from_bits(*self.last_drawn.get_mut());
        if drawn < std::mem::replace(&mut self.drawn, drawn) {
            for path in &mut self.paths {
                path.gap = Gap::default();
                path.fields.iter_mut().for_each(|(_, gap)| *gap = Gap::default());
            }
        }
        let (old_limit, fade_ticks) = (self.limit(), self.fade_ticks(self.heard));
        (self.heard_before, self.heard) = (self.heard, self.heard.max(tick));
        if !self.trails.is_empty() {
            let applied_frame = if self.opened.is_some() { self.timeline_frame } else { u64::MAX };
            self.trails.expire(self.oldest(tick), applied_frame);
        }
        if drawn > old_limit {
            let limits = [old_limit, self.limit()];
            for path in self.paths.iter_mut().filter(|path| !path.motion.is_empty()) {
                let points = limits.map(|limit| path.undistorted(drawn, limit));
                path.gap.absorb(Blend::Line, points, drawn, fade_ticks);
            }
        }
    }

    pub fn take_opened(&mut self) -> impl Iterator<Item = PathKey> {
        self.opened.iter_mut().flat_map(|opened| opened.drain(..))
    }

    pub fn release(&mut self, key: PathKey) {
        let path = &mut self.paths[key.0 as usize];
        match path.carried.checked_sub(1) {
            Some(fewer) => path.carried = fewer,
            None => {
                path.motion.restart(None, 0);
                self.free.push(key);
            }
        }
    }

    /// Whether the frame that has just come is later than any cadence explains.
    pub fn has_been_silent(&self) -> bool {
        (self.heard - self.heard_before) as f64 > self.tick_hz + SPARE_TICKS
    }

    /// Whether a mover could have come to `motion` during a silence. If not it has teleported, or its id is another's.
    pub fn could_reach(&self, key: PathKey, motion: TimedMotion, tick: u64) -> bool {
        let (history, from, to) = (&self.paths[key.0 as usize].motion, self.heard_before as f64, tick as f64);
        let [old, old_next] = [from, from + 1.0].map(|tick| history.at(tick));
        let [new, new_next] = [to, to + 1.0].map(|tick| motion.at(tick)).map(|[x, y, z]| [x, y, z, 0.0]);
        let pace = Blend::Line.distance(old, old_next).max(Blend::Line.distance(new, new_next));
        Blend::Line.distance(old, new) <= (2.0 * pace + UNSEEN_PACE / self.tick_hz) * (to - from)
    }

    /// Keeps a path for an entity that enters again in a reset, and gives the update that its enter comes to.
    pub fn carry(&mut self, key: PathKey, tick: u64) -> Update {
        if let Some(opened) = &mut self.opened {
            opened.push(key);
            self.paths[key.0 as usize].carried += 1;
        }
        Update { tick, covered: self.heard_before, teleport: None }
    }

    fn open(&mut self, motion: Option<TimedMotion>, values: impl Iterator<Item = Components>, tick: u64) -> PathKey {
        let key = self.free.pop().unwrap_or_else(|| {
            self.paths.push(Path::default());
            PathKey(self.paths.len() as u32 - 1)
        });
        let path = &mut self.paths[key.0 as usize];
        path.motion.restart(motion, tick);
        (path.gap, path.end) = (Gap::default(), None);
        for (index, value) in values.enumerate() {
            path.fields.resize_with(path.fields.len().max(index + 1), Default::default);
            path.fields[index].0.restart(value, tick);
            path.fields[index].1 = Gap::default();
        }
        self.opened.iter_mut().for_each(|opened| opened.push(key));
        key
    }

    /// Stops a mover that has left: not on a guess across a lost link, and not short of where it has been drawn.
    fn stop(&mut self, key: PathKey, covered: u64) {
        self.paths[key.0 as usize].end = Some(self.drawn.max(covered.min(self.heard_before) as f64 + 1.0));
    }

    pub fn turn(&mut self, key: PathKey, motion: TimedMotion, update: Update) {
        let since = self.paths[key.0 as usize].motion.right_until(update.covered);
        let (drawn, limit, fade_ticks) = (self.drawn, self.limit(), self.fade_ticks(since));
        let oldest = self.oldest(update.tick);
        let path = &mut self.paths[key.0 as usize];
        let before = (drawn > since as f64).then(|| path.undistorted(drawn, limit));
        path.motion.push(motion, update.teleport.is_some(), [since, update.tick], oldest);
        match before {
            _ if update.teleport.is_some_and(|tick| drawn >= tick as f64) => path.gap = Gap::default(),
            Some(before) => path.gap.absorb(Blend::Line, [before, path.undistorted(drawn, limit)], drawn, fade_ticks),
            None => {}
        }
    }

    /// Forgets a mover's legs, which were measured from another parent.
    pub fn start_afresh(&mut self, key: PathKey, motion: TimedMotion, tick: u64) {
        let path = &mut self.paths[key.0 as usize];
        path.motion.restart(Some(motion), tick);
        path.gap = Gap::default();
    }

    /// For a parent record in the frame of `tick`. The trail ends on what the frame says, but not before what is drawn.
    pub fn plan_trail(&self, [covered, tick]: [u64; 2], frame: u64, is_teleport: bool) -> Trail {
        let last = covered.max(self.drawn.min(self.limit()).ceil() as u64);
        let arrival = if last < tick { tick as f64 } else { last as f64 + FADE[0] * self.tick_hz };
        self.trails.plan(frame, (last, self.kept_ticks.ceil() as u64), arrival, is_teleport)
    }

    /// Draws what will not be shown, and so is not noted.
    pub fn unseen<T>(&mut self, draw: impl FnOnce(&Self) -> T) -> T {
        let noted = *self.last_drawn.get_mut();
        let outcome = draw(self);
        *self.last_drawn.get_mut() = noted;
        outcome
    }

    /// Gives an entity's smooth field, by its place among those, a value that it has from `written_every` ticks on.
    pub fn swing(
        &mut self,
        key: PathKey,
        (field, blend): (usize, Blend),
        to: Components,
        written_every: u32,
        update: Update,
    ) {
        let since = self.paths[key.0 as usize].fields[field].0.right_until(update.covered);
        if since == update.tick {
            return;
        }
        let (drawn, fade_ticks, oldest) = (self.drawn, self.fade_ticks(since), self.oldest(update.tick));
        let (history, gap) = &mut self.paths[key.0 as usize].fields[field];
        let before = (drawn > since as f64).then(|| history.at(blend, drawn));
        let arrival = update.teleport.unwrap_or(update.tick + u64::from(written_every) - 1);
        history.push(blend, to, update.teleport.is_some(), [since, arrival, update.tick], oldest);
        match before {
            _ if update.teleport.is_some_and(|tick| drawn >= tick as f64) => *gap = Gap::default(),
            Some(before) => gap.absorb(blend, [before, history.at(blend, drawn)], drawn, fade_ticks),
            None => {}
        }
    }

    #[inline]
    pub fn note_drawn(&self, tick: f64) {
        // Threads that draw one tick then share the line, and do not fight over it.
        if tick.is_finite() && self.last_drawn.load(Ordering::Relaxed) != tick.to_bits() {
            self.last_drawn.store(tick.to_bits(), Ordering::Relaxed);
        }
    }

    /// A mover's, in steps.
    #[inline]
    pub fn position(&self, key: PathKey, tick: f64) -> [f64; 3] {
        self.note_drawn(tick);
        let path = &self.paths[key.0 as usize];
        let [x, y, z, _] = path.gap.applied(Blend::Line, path.undistorted(tick, self.limit()), tick);
        [x, y, z]
    }

    #[inline]
    pub fn field(&self, key: PathKey, (field, blend): (usize, Blend), tick: f64) -> Components {
        self.note_drawn(tick);
        let (history, gap) = &self.paths[key.0 as usize].fields[field];
        gap.applied(blend, history.at(blend, tick), tick)
    }
}

/// Where a store gets its entities' paths while it applies a frame.
pub enum Recorder<'a> {
    /// The newest store makes them.
    Newest(&'a mut Paths),
    /// A timeline's store is handed those that the same frame opened there, and lists those that it is done with.
    Delayed { opened: std::slice::Iter<'a, PathKey>, closed: &'a mut Vec<PathKey> },
    /// No entity has one.
    Off,
}

impl Recorder<'_> {
    pub fn open(
        &mut self,
        motion: Option<TimedMotion>,
        values: impl Iterator<Item = Components>,
        tick: u64,
    ) -> Option<PathKey> {
        match self {
            Self::Newest(paths) => Some(paths.open(motion, values, tick)),
            Self::Delayed { opened, .. } => Some(*opened.next().expect("both stores read the same frames")),
            Self::Off => None,
        }
    }

    /// The entity was still there at tick `covered`, and had left by the frame's.
    pub fn close(&mut self, key: PathKey, covered: u64) {
        match self {
            Self::Newest(paths) if paths.opened.is_none() => paths.release(key),
            Self::Newest(paths) => paths.stop(key, covered),
            Self::Delayed { closed, .. } => closed.push(key),
            Self::Off => {}
        }
    }

    pub fn paths(&mut self) -> Option<&mut Paths> {
        if let Self::Newest(paths) = self { Some(paths) } else { None }
    }
}
