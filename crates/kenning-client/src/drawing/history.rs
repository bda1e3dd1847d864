//! The recent past of one position or one smooth field. What it says of a tick follows from the frames alone.

use std::collections::VecDeque;

use kenning_wire::blend::{Blend, Components};
use kenning_wire::motion::TimedMotion;

/// A motion, and the way onto it from where the one before had the entity at tick `since`.
#[derive(Clone, Copy)]
struct Leg {
    since: u64,
    arrival: f64,
    motion: TimedMotion,
    is_teleport: bool,
}

/// A mover's legs, oldest first. It has none if the entity is no mover.
#[derive(Default)]
pub struct MotionHistory {
    legs: VecDeque<Leg>,
    /// The tick of the frame that brought the newest.
    told_at: u64,
}

impl MotionHistory {
    pub fn restart(&mut self, motion: Option<TimedMotion>, tick: u64) {
        self.legs.clear();
        let leg = |motion: TimedMotion| Leg {
            since: motion.start_tick,
            arrival: motion.start_tick as f64,
            motion,
            is_teleport: false,
        };
        self.legs.extend(motion.map(leg));
        self.told_at = tick;
    }

    pub fn is_empty(&self) -> bool {
        self.legs.is_empty()
    }

    /// The last tick for which it was right, if an update covers those after `covered`.
    pub fn right_until(&self, covered: u64) -> u64 {
        covered.max(self.told_at)
    }

    /// Adds the motion that the frame of `tick` brought, and forgets what only ticks before `oldest` need.
    pub fn push(&mut self, motion: TimedMotion, is_teleport: bool, [since, tick]: [u64; 2], oldest: f64) {
        while self.legs.get(1).is_some_and(|next| next.arrival <= oldest) {
            self.legs.pop_front();
        }
        // A motion that began before it was news is joined over the frame's ticks, so as not to jump.
        let joined = if motion.start_tick > since || is_teleport { motion.start_tick } else { tick };
        self.legs.push_back(Leg { since, arrival: joined.max(since) as f64, motion, is_teleport });
        self.told_at = tick;
    }

    /// In steps.
    #[inline]
    pub fn at(&self, tick: f64) -> Components {
        let index = self.legs.iter().rposition(|leg| leg.since as f64 <= tick).unwrap_or(0);
        let point = |leg: &Leg, tick: f64| {
            let [x, y, z] = leg.motion.at(tick);
            [x, y, z, 0.0]
        };
        let (leg, since) = (&self.legs[index], self.legs[index].since as f64);
        if index == 0 || tick >= leg.arrival {
            return point(leg, tick.max(leg.arrival));
        }
        let share = if leg.is_teleport { 0.0 } else { (tick - since) / (leg.arrival - since) };
        Blend::Line.between(point(&self.legs[index - 1], since), point(leg, leg.arrival), share)
    }
}

/// A field's way from one value to another, between two ticks.
#[derive(Clone, Copy)]
struct Swing {
    since: u64,
    arrival: u64,
    from: Components,
    to: Components,
    is_teleport: bool,
}

/// A smooth field's swings, oldest first. It is never empty once it has started.
#[derive(Default)]
pub struct FieldHistory {
    swings: VecDeque<Swing>,
    told_at: u64,
}

impl FieldHistory {
    pub fn restart(&mut self, value: Components, tick: u64) {
        self.swings.clear();
        self.swings.push_back(Swing { since: tick, arrival: tick, from: value, to: value, is_teleport: false });
        self.told_at = tick;
    }

    /// As for a motion. It is this frame's tick if that has already brought the field.
    pub fn right_until(&self, covered: u64) -> u64 {
        covered.max(self.told_at)
    }

    /// Adds a value that the frame of `tick` brought, and that the field has from `arrival` on.
    pub fn push(
        &mut self,
        blend: Blend,
        to: Components,
        is_teleport: bool,
        [since, arrival, tick]: [u64; 3],
        oldest: f64,
    ) {
        let from = self.at(blend, since as f64);
        while self.swings.get(1).is_some_and(|next| next.since as f64 <= oldest) {
            self.swings.pop_front();
        }
        self.swings.push_back(Swing { since, arrival, from, to: blend.aligned(from, to), is_teleport });
        self.told_at = tick;
    }

    #[inline]
    pub fn at(&self, blend: Blend, tick: f64) -> Components {
        let swing = self.swings.iter().rfind(|swing| swing.since as f64 <= tick).unwrap_or(&self.swings[0]);
        let (since, arrival) = (swing.since as f64, swing.arrival as f64);
        if tick >= arrival {
            swing.to
        } else if tick > since && !swing.is_teleport {
            blend.between(swing.from, swing.to, (tick - since) / (arrival - since))
        } else {
            swing.from
        }
    }
}
