//! Motions, against the protocol's formulas in exact integers.

use fastrand::Rng;
use kenning_wire::codec::Reader;
use kenning_wire::motion::{Lattice, Motion, TimedMotion, mode};

use crate::random::{number, seeds};

fn lattice(rng: &mut Rng) -> Lattice {
    let bits = rng.u8(8..=32);
    Lattice { axes: rng.u8(2..=3), bits, shift: rng.u8(..bits.min(20)) }
}

fn motion(rng: &mut Rng, lattice: Lattice, speed_bits: u8) -> Motion {
    let mut motion = Motion::default();
    for axis in 0..lattice.axes.into() {
        motion.start[axis] = rng.u32(..) >> (32 - lattice.bits);
        motion.velocity[axis] = number(rng, speed_bits) as i32 ^ -i32::from(rng.bool());
    }
    motion
}

/// In 256ths of a quantum.
fn exact(motion: &Motion, lattice: Lattice, axis: usize, age: i128) -> i128 {
    i128::from(motion.start[axis]) * 256 + (i128::from(motion.velocity[axis]) << lattice.shift) * age
}

#[test]
fn a_full_motion_comes_back_the_same() {
    for rng in &mut seeds(3000).collect::<Vec<_>>() {
        let (lattice, age) = (lattice(rng), number(rng, 32));
        let (motion, mode) = (motion(rng, lattice, 31), mode::FULL | mode::SEGMENT | mode::AGED);
        let mut bytes = Vec::new();
        lattice.put_motion(&motion, mode, age as u32, &mut bytes);
        let mut reader = Reader::new(&bytes);
        assert_eq!(lattice.read_motion(&mut reader, mode, age + 5, None), Ok(TimedMotion { motion, start_tick: 5 }));
        assert!(reader.is_empty());
    }
}

#[test]
fn evaluation_at_whole_ticks_is_exact() {
    for rng in &mut seeds(3000).collect::<Vec<_>>() {
        let (lattice, age) = (lattice(rng), rng.i32(-1000..1000));
        let motion = motion(rng, lattice, 20);
        let expected = [0, 1, 2].map(|axis| exact(&motion, lattice, axis, age.into()) as f64 / 256.0);
        assert_eq!(lattice.evaluate(&motion, age.into()), expected);
    }
}

#[test]
fn a_short_start_is_the_nearby_step_or_is_refused_outside_the_realm() {
    let mut outcomes = [0; 2];
    for rng in &mut seeds(10_000).collect::<Vec<_>>() {
        let (lattice, tick) = (lattice(rng), rng.u64(90..120));
        let held = TimedMotion { motion: motion(rng, lattice, 12), start_tick: 100 };
        let (mut sent, mut is_inside) = (Motion::default(), true);
        for axis in 0..lattice.axes.into() {
            let near = exact(&held.motion, lattice, axis, i128::from(tick) - 100).div_euclid(256 << lattice.shift);
            let start = (near + i128::from(rng.i8(..))) << lattice.shift;
            is_inside &= (0..1 << lattice.bits).contains(&start);
            sent.start[axis] = start as u32;
        }
        let mut bytes = Vec::new();
        lattice.put_motion(&sent, 0, 0, &mut bytes);
        let read = lattice.read_motion(&mut Reader::new(&bytes), 0, tick, Some(&held));
        assert_eq!(read.ok(), is_inside.then_some(TimedMotion { motion: sent, start_tick: tick }));
        outcomes[usize::from(is_inside)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
}
