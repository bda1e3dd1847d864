//! Motions, against the protocol's formulas in exact integers.

use std::array::from_fn;

use fastrand::Rng;
use kenning_wire::bits::BitReader;
use kenning_wire::codec::Reader;
use kenning_wire::motion::{Difference, Lattice, Motion, MotionUpdate, Nudges, ShortMotion, Spread, TimedMotion};

use crate::packing::{packed, unpacked};
use crate::random::{self, number, seeds};

fn lattice(rng: &mut Rng) -> Lattice {
    let bits = rng.u8(8..=32);
    Lattice::new(rng.u8(2..=3), bits, number(rng, bits).max(1) as u32)
}

fn signed(rng: &mut Rng, bits: u8) -> i64 {
    number(rng, bits) as i64 ^ -i64::from(rng.bool())
}

fn motion(rng: &mut Rng, lattice: Lattice, speed_bits: u8) -> Motion {
    let mut motion = Motion::default();
    let is_segment = rng.u8(..4) != 0;
    for axis in 0..lattice.axes.into() {
        motion.start[axis] = [0, lattice.last, rng.u32(..=lattice.last)][rng.usize(..3)];
        motion.velocity[axis] = if is_segment { signed(rng, speed_bits) as i32 } else { 0 };
    }
    motion
}

/// In 256ths of a step.
fn exact(timed: &TimedMotion, axis: usize, tick: u64) -> i64 {
    let Motion { start, velocity } = timed.motion;
    i64::from(start[axis]) * 256 + i64::from(velocity[axis]) * (tick as i64 - timed.start_tick as i64)
}

#[test]
fn a_full_motion_and_a_point_come_back_the_same() {
    for rng in &mut seeds(3000).collect::<Vec<_>>() {
        let (lattice, age, is_teleport) = (lattice(rng), number(rng, 32).min((1 << 32) - 2), rng.bool());
        let (motion, tick) = (motion(rng, lattice, 31), age + 5);
        let timed = TimedMotion { motion, start_tick: if motion.is_segment() { 5 } else { tick } };
        let bytes = packed(|out| lattice.put_full(&motion, age as u32, out));
        assert_eq!(unpacked(&bytes, |bits| lattice.read_full(bits, tick)), timed);

        let bytes = packed(|out| lattice.put_far(&motion, age as u32, is_teleport, out));
        let update = unpacked(&bytes, |bits| Lattice::read_update(Some((lattice, &Default::default())), tick, 1, bits));
        assert_eq!(update, Some(MotionUpdate { motion: timed, is_teleport }));

        let mut bytes = Vec::new();
        lattice.put_point(&motion.start, &mut bytes);
        assert_eq!(lattice.read_point(&mut Reader::new(&bytes)), Ok(motion.start));
    }
}

#[test]
fn evaluation_at_whole_ticks_is_exact() {
    for rng in &mut seeds(3000).collect::<Vec<_>>() {
        let (lattice, tick) = (lattice(rng), rng.u64(..2000));
        let timed = TimedMotion { motion: motion(rng, lattice, 31), start_tick: 1000 };
        assert_eq!(timed.at(tick as f64), from_fn(|axis| exact(&timed, axis, tick) as f64 / 256.0));
    }
}

#[test]
fn a_hop_is_the_nearby_step_or_is_refused_outside_the_realm() {
    let mut outcomes = [0; 2];
    for rng in &mut seeds(10_000).collect::<Vec<_>>() {
        let (lattice, tick) = (lattice(rng), rng.u64(90..120));
        let held = TimedMotion { motion: motion(rng, lattice, 8), start_tick: 100 };
        let steps: [i32; 3] = from_fn(|axis| if axis < lattice.axes.into() { rng.i32(-9..=8) } else { 0 });
        let start: [i64; 3] = from_fn(|axis| (exact(&held, axis, tick) + 128).div_euclid(256) + i64::from(steps[axis]));
        let to = start.map(|steps| steps as u32);
        let hop = ShortMotion::hop(from_fn(|axis| to[axis].wrapping_sub(steps[axis] as u32)), to, lattice.axes);
        assert_eq!(hop != ShortMotion::NONE, steps.iter().all(|steps| (-8..8).contains(steps)));
        if hop != ShortMotion::NONE {
            let is_inside = start.iter().all(|steps| (0..=lattice.last.into()).contains(steps));
            let sent = Motion { start: to, velocity: [0; 3] };
            let bytes = packed(|out| hop.put(out));
            let read =
                Lattice::read_update(Some((lattice, &held)), tick, 1, &mut BitReader::new(&mut Reader::new(&bytes)));
            assert_eq!(read.ok().flatten().map(|update| update.motion.motion), is_inside.then_some(sent));
            outcomes[usize::from(is_inside)] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
}

/// What follows `held` at `tick`: a nudge, a stop, or a turn that may keep low bits and whole axes.
fn change(rng: &mut Rng, axes: u8, held: &TimedMotion, tick: u64, kind: u8) -> TimedMotion {
    let (reach, kept, mut motion) = (rng.u8(1..=10), 4 * rng.u8(..3), Motion::default());
    for axis in 0..axes.into() {
        let (near, velocity) = ((exact(held, axis, tick) + 128).div_euclid(256), held.motion.velocity[axis]);
        let steps = if rng.u8(..4) == 0 { 0 } else { signed(rng, reach) as i32 };
        motion.start[axis] = (near + i64::from(steps)) as u32;
        motion.velocity[axis] = match kind {
            0 => velocity + 256 * steps,
            1 => 0,
            _ if steps == 0 => velocity,
            _ => velocity + ((signed(rng, reach) as i32) << kept),
        };
    }
    TimedMotion { motion, start_tick: tick }
}

fn difference(old: &TimedMotion, new: &TimedMotion, tick: u64) -> Difference {
    Difference {
        start: from_fn(|axis| (exact(new, axis, tick) - exact(old, axis, tick)) as i32),
        velocity: from_fn(|axis| new.motion.velocity[axis] - old.motion.velocity[axis]),
    }
}

#[test]
fn a_relative_form_gives_the_same_motion_from_every_base_in_its_span() {
    const SINCE: u64 = 100;
    let mut forms = [0; 16];
    for rng in &mut seeds(30_000).collect::<Vec<_>>() {
        let lattice = Lattice::new(rng.u8(2..=3), 32, rng.u32(1..9));
        let (span, only_nudges) = (1 + number(rng, 4) * rng.u64(1..=5), rng.u8(..3) == 0);
        let mut first = motion(rng, lattice, 12);
        first.start[..lattice.axes.into()].fill_with(|| (1 << 27) + rng.u32(..1000));
        let (mut chain, tick) = (vec![TimedMotion { motion: first, start_tick: SINCE - rng.u64(..9) }], SINCE + span);
        for at in SINCE + 1..=tick {
            if rng.u64(..span) < 2 {
                let kind = if only_nudges { 0 } else { rng.u8(..4) };
                chain.push(change(rng, lattice.axes, &chain[chain.len() - 1], at, kind));
            }
        }
        let [.., _, newest] = chain[..] else { continue };

        let start_tick = if newest.motion.is_segment() { newest.start_tick } else { tick };
        let (mut spread, mut nudges, mut later) = (Spread::default(), Nudges::default(), tick + 1);
        let mut short = ShortMotion::NONE;
        for pair in chain.windows(2).rev() {
            let at = pair[1].start_tick;
            spread.add(difference(&pair[0], &newest, start_tick));
            nudges.prepend_quiet(std::mem::replace(&mut later, at) - at - 1);
            short = ShortMotion::nudge(difference(&pair[0], &pair[1], at), lattice.axes);
            nudges.prepend(short);
        }
        nudges.prepend_quiet(later - SINCE - 1);
        let age = (tick - start_tick) as u32;
        let bytes = packed(|out| match span {
            1 if short != ShortMotion::NONE => short.put(out),
            1 => lattice.put_update(&newest.motion, age, Nudges::NONE, || spread, out),
            _ => lattice.put_update(&newest.motion, age, nudges, || spread, out),
        });
        forms[usize::from(if bytes[0] & 1 == 1 { 1 } else { bytes[0] & 15 })] += 1;

        for held in &chain {
            let read = unpacked(&bytes, |bits| Lattice::read_update(Some((lattice, held)), tick, span as u32, bits));
            let MotionUpdate { motion: read, is_teleport } = read.unwrap();
            assert!(read.motion == newest.motion && !is_teleport, "{read:?} from {held:?} in {chain:?}");
            assert_eq!(read.at(tick as f64), newest.at(tick as f64));
        }
    }
    assert!([1, 0b0010, 0b1010, 0b0110, 0b1110].iter().all(|&form| forms[form] > 100), "{forms:?}");
}

#[test]
fn any_bytes_are_refused_or_give_a_motion_inside_the_realm() {
    let mut outcomes = [0; 2];
    for rng in &mut seeds(30_000).collect::<Vec<_>>() {
        let (lattice, bytes, tick) = (lattice(rng), random::bytes(rng, 30), number(rng, 53));
        let held = TimedMotion { motion: motion(rng, lattice, 31), start_tick: tick.saturating_sub(number(rng, 40)) };
        let span = number(rng, 32).max(1) as u32;
        let read =
            Lattice::read_update(Some((lattice, &held)), tick, span, &mut BitReader::new(&mut Reader::new(&bytes)));
        if let Ok(Some(MotionUpdate { motion: timed, .. })) = read {
            assert!(timed.start_tick <= tick && timed.motion.start.iter().all(|&steps| steps <= lattice.last));
        }
        outcomes[usize::from(read.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 3000), "{outcomes:?}");
}
