//! Where entities were drawn before their parents changed. A trail is in the realm's coordinates, so it needs no parent.

use std::collections::{BTreeMap, BTreeSet};

use kenning_wire::blend::Blend;
use kenning_wire::pose::Pose;

/// Once all trails have this many poses, a new one keeps only its last.
const MOST_POSES: usize = 1 << 20;
/// Past this many the oldest goes, whether or not it is still drawn.
const MOST_TRAILS: usize = 1 << 18;

/// Names an entity alike in the newest store and the timeline's. A static one has no path to go by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrailKey {
    pub id: u32,
    /// Tells it from others that have had the id.
    pub generation: u16,
}

pub struct Trail {
    /// The stores' count of the frame that brought the parent record.
    frame: u64,
    first: u64,
    last: u64,
    arrival: f64,
    is_teleport: bool,
    /// For each tick from the first to the last, and then for the arrival. It is empty if the entity is to jump.
    poses: Vec<Pose>,
}

impl Trail {
    pub fn fill(&mut self, pose_at: impl Fn(f64) -> Option<Pose>) {
        self.poses.reserve_exact((self.last - self.first) as usize + 2);
        self.poses.extend((self.first..=self.last).map_while(|tick| pose_at(tick as f64)));
    }

    /// Whether a store has yet to apply the parent record. The entity's path is then not the one that it knows.
    pub fn is_ahead_of(&self, frame: u64) -> bool {
        self.frame > frame
    }

    /// `None` once the path takes over, for a store that has applied `frame`.
    pub fn at(&self, tick: f64, frame: u64) -> Option<Pose> {
        let (first, last) = (self.first as f64, self.last as f64);
        let (index, share) = match tick {
            _ if tick < last => ((tick - first) as usize, (tick - first).max(0.0).fract()),
            _ if tick < self.arrival && self.is_teleport => ((self.last - self.first) as usize, 0.0),
            _ if tick < self.arrival => ((self.last - self.first) as usize, (tick - last) / (self.arrival - last)),
            _ => return self.poses.last().copied().filter(|_| self.is_ahead_of(frame)),
        };
        let from = self.poses.get(index)?;
        let to = self.poses.get(index + 1).unwrap_or(from);
        Some(Pose {
            position: std::array::from_fn(|axis| {
                from.position[axis] + (to.position[axis] - from.position[axis]) * share
            }),
            rotation: Blend::Rotation.between(from.rotation, to.rotation, share),
        })
    }
}

#[derive(Default)]
pub struct Trails {
    trails: BTreeMap<TrailKey, Trail>,
    by_frame: BTreeSet<(u64, TrailKey)>,
    /// This frame's, which lack the pose at their arrival.
    unfinished: Vec<TrailKey>,
    poses: usize,
}

impl Trails {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.trails.is_empty()
    }

    pub fn get(&self, key: TrailKey) -> Option<&Trail> {
        self.trails.get(&key)
    }

    /// One with no poses yet, that reaches `ticks` back from `last` if there is room.
    pub fn plan(&self, frame: u64, (last, ticks): (u64, u64), arrival: f64, is_teleport: bool) -> Trail {
        let has_room = ticks.min(last) < MOST_POSES.saturating_sub(self.poses) as u64;
        let first = if has_room { last.saturating_sub(ticks) } else { last };
        Trail { frame, first, last, arrival, is_teleport, poses: Vec::new() }
    }

    /// Whether this frame has already made the entity's trail. A second would have the same poses.
    pub fn repeat(&mut self, key: TrailKey, frame: u64, is_teleport: bool) -> bool {
        let made = self.trails.get_mut(&key).filter(|trail| trail.frame == frame);
        made.map(|trail| trail.is_teleport = is_teleport).is_some()
    }

    pub fn insert(&mut self, key: TrailKey, trail: Trail) {
        self.remove(key);
        if let Some(&(_, oldest)) = self.by_frame.first().filter(|_| self.trails.len() == MOST_TRAILS) {
            self.remove(oldest);
        }
        self.poses += trail.poses.len();
        self.by_frame.insert((trail.frame, key));
        self.trails.insert(key, trail);
        self.unfinished.push(key);
    }

    fn remove(&mut self, key: TrailKey) {
        if let Some(trail) = self.trails.remove(&key) {
            self.poses -= trail.poses.len();
            self.by_frame.remove(&(trail.frame, key));
        }
    }

    /// Each with its arrival.
    pub fn next_unfinished(&mut self) -> Option<(TrailKey, f64)> {
        std::iter::from_fn(|| self.unfinished.pop()).find_map(|key| Some((key, self.trails.get(&key)?.arrival)))
    }

    /// There is no `end` for an entity that has left.
    pub fn finish(&mut self, key: TrailKey, end: Option<Pose>) {
        if let Some((trail, end)) = self.trails.get_mut(&key).filter(|trail| !trail.poses.is_empty()).zip(end) {
            trail.poses.push(end);
            self.poses += 1;
        }
    }

    /// Drops those that end by the `oldest` tick that may be drawn, and whose records every store has applied.
    pub fn expire(&mut self, oldest: f64, applied_frame: u64) {
        while let Some(&(frame, key)) = self.by_frame.first()
            && frame <= applied_frame
            && self.trails[&key].arrival <= oldest
        {
            self.remove(key);
        }
    }
}
