//! Every form of motion, and the lattices that they count in.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

pub fn motion(s: &mut Script) {
    forms(s);
    nudging(s);
    repeats(s);
    three_axes(s);
    lattices(s);
}

/// Entity 1 must be at these steps at the store's tick, with this velocity.
#[track_caller]
fn holds<const N: usize>(s: &mut Script, steps: [f64; N], velocity: [i64; N]) {
    let (min, steps_a_metre) = if N == 2 { ([0.0; 3], 16.0) } else { ([-128.0, -64.0, -32.0], 64.0) };
    let at = |ticks: f64| {
        let axis = |axis: usize| min[axis] + (steps[axis] + velocity[axis] as f64 / 256.0 * ticks) / steps_a_metre;
        format!("{{{}}}", (0..N).map(|index| axis(index).to_string()).collect::<Vec<_>>().join(","))
    };
    s.dump().has(&[&format!("entity 1 Wolf 0 {}", at(0.0))]);
    // The same tick each time, long past, so that nothing is left to fade.
    let ticks = 1.0 - s.store().tick() as f64;
    s.step("draw 1").has(&[&format!("at 1 {} * * *", at(ticks))]);
}

#[track_caller]
fn comes_to<const N: usize>(s: &mut Script, motion: Bits, steps: [f64; N], velocity: [i64; N]) {
    holds(s.records(record(1, motion, "")), steps, velocity);
}

fn entering(motion: Bits) -> Bytes {
    enters(b![1, WOLF, motion])
}

fn forms(s: &mut Script) {
    s.play("points", entering(point(WOLF_BITS, [1000, 1000])));
    s.note("A near point reaches from half its range down, to one less than that up.");
    comes_to(s, hop([1007, 992]), [1007.0, 992.0], [0; 2]);
    comes_to(s, hop([1008, 991]), [1008.0, 991.0], [0; 2]);
    let mut at = [1008, 991];
    for a in 2..=9 {
        at = [at[0] + (1 << (a - 1)) - 1, at[1] - (1 << (a - 1))];
        comes_to(s, near_point(a, at), at.map(|steps| steps as f64), [0; 2]);
    }
    comes_to(s, full(point(WOLF_BITS, [1, 16_384])), [1.0, 16_384.0], [0; 2]);
    comes_to(s, teleport(point(WOLF_BITS, [5, 0])), [5.0, 0.0], [0; 2]);
    comes_to(s, unchanged(), [5.0, 0.0], [0; 2]);

    holds(
        s.play("full segments", entering(segment(WOLF_BITS, [160, 160], 13, [1, -4096], 4))),
        [160.015625, 96.0],
        [1, -4096],
    );
    comes_to(s, unchanged(), [160.01953125, 80.0], [1, -4096]);
    comes_to(s, full(segment(WOLF_BITS, [9, 9], 1, [-1, 0], 0)), [9.0, 9.0], [-1, 0]);
    comes_to(s, teleport(segment(WOLF_BITS, [0, 9], 10, [256, 0], 104)), [104.0, 9.0], [256, 0]);
    let fastest = [i32::MAX.into(), i32::MIN.into()];
    comes_to(s, full(segment(WOLF_BITS, [0, 0], 32, fastest, 0)), [0.0; 2], fastest);
    comes_to(s, full(segment(WOLF_BITS, [7, 7], 3, [0, 0], 2)), [7.0; 2], [0; 2]);

    s.play("near segments", entering(segment(WOLF_BITS, [1000, 1000], 12, [291, -291], 0)));
    s.note("Near is 1001, 999. Each velocity goes as far as its bits reach.");
    comes_to(s, near_segment([2, 9, 0], [Some((1002, 546)), Some((997, -547))], 0), [1002.0, 997.0], [546, -547]);
    s.note("Near is 1004, 995. The low 4 and then 8 bits of each velocity are kept.");
    comes_to(s, near_segment([5, 9, 4], [Some((988, 290)), Some((1010, -307))], 0), [988.0, 1010.0], [290, -307]);
    let axes = [Some((1244, 290 + 127 * 256)), Some((753, -307 - 128 * 256))];
    comes_to(s, near_segment([9, 16, 8], axes, 0), [1244.0, 753.0], [32_802, -33_075]);
    s.note("A point is near where the segment has come to: 1372, 624.");
    comes_to(s, hop([1379, 616]), [1379.0, 616.0], [0; 2]);
    comes_to(s, near_segment([3, 9, 8], [Some((1379, -256)), Some((616, 0))], 0), [1379.0, 616.0], [-256, 0]);

    s.play("near is taken at the new start tick", entering(segment(WOLF_BITS, [0, 0], 16, [25_600, 0], 0)));
    s.note("Ten ticks on it is at step 1000, and six ticks before that at 400.");
    s.frame_after(10, updates(record(1, near_segment([4, 16, 0], [Some((403, 512)), Some((0, 0))], 6), "")));
    holds(s, [415.0, 0.0], [512, 0]);
    s.note("That may be before the held start tick.");
    comes_to(s, near_segment([2, 9, 0], [Some((397, 256)), Some((0, 0))], 10), [407.0, 0.0], [256, 0]);

    s.play("a half rounds up, also below the realm", entering(segment(WOLF_BITS, [1, 100], 10, [-384, 128], 0)));
    s.note("It is at -0.5, 100.5, so near is 0, 101.");
    comes_to(s, hop([7, 108]), [7.0, 108.0], [0; 2]);
    s.records(record(1, full(segment(WOLF_BITS, [0, 100], 10, [-129, 127], 0)), "")).note("Near is -1, 100.");
    comes_to(s, hop([6, 92]), [6.0, 92.0], [0; 2]);

    s.play("a static entity is moved", enters(house(1, [64, 64], 0)));
    s.records(b![record(1, teleport(point(16, [640, 640])), "1"), 6]).dump().has(&["entity 1 House 0 {10,10} town=6"]);
    s.records(record(1, near_point(8, [704, 576]), "0")).step("draw 101.5").gives(&["at 1 {11,9} ~11 ~9 ~0"]);

    let late = (1 << 53) - 3;
    s.case("the last ticks").admit(Welcome { tick: late - u64::from(u32::MAX), ..welcome() });
    s.message(reset(0, 0, u32::MAX.into(), b![planet(), runner()])).records(record(1, nudge([16, 0]), "")).frame(b![]);
    s.gives(&["frame 9007199254740991"]).sends(&[ack_with(0, late + 2, 1, 0, 0)]);
    s.dump().has(&["entity 1 Wolf 0 {14,0}"]);

    s.case("the greatest age").admit(Welcome { tick: 1 << 32, ..welcome() });
    s.reset(b![planet(), entering(segment(WOLF_BITS, [0, 0], 2, [1, 0], (1 << 32) - 2))]).dump();
    s.has(&[&format!("entity 1 Wolf 0 {{{},0}}", 4_294_967_294.0 / 4096.0)]);
}

fn nudging(s: &mut Script) {
    s.play("nudges", entering(point(WOLF_BITS, [1000, 1000])));
    comes_to(s, nudge([1, -2]), [1001.0, 998.0], [256, -512]);
    comes_to(s, nudge([300, 0]), [1302.0, 996.0], [77_056, -512]);
    comes_to(s, nudge([-301, 2]), [1302.0, 996.0], [0; 2]);
    s.records(record(1, full(segment(WOLF_BITS, [100, 100], 9, [200, -100], 0)), ""));
    s.note("A nudge rounds the start, and keeps the fraction of the velocity.");
    comes_to(s, nudge([0, 0]), [101.0, 100.0], [200, -100]);

    s.play("nudges over a span", entering(point(WOLF_BITS, [1000, 1000])));
    s.note("At tick 102 it starts from 1002, 1000, and at tick 104 from 1005, 1003.");
    s.frame_after(4, spanning(4, record(1, nudges(&[Some([2, 0]), None, Some([-1, 3]), None]), "")));
    holds(s, [1006.0, 1006.0], [256, 768]);
    s.note("Those up to the held start tick, which is 104, are passed over.");
    s.frame(spanning(4, record(1, nudges(&[Some([9, 9]), Some([9, 9]), Some([0, -3]), None]), "")));
    holds(s, [1007.0, 1003.0], [256, 0]);
    holds(s.frame(spanning(2, record(1, nudges::<2>(&[None, None]), ""))), [1008.0, 1003.0], [256, 0]);
    s.note("Leading records have the link's span, and a block has its own.");
    let records = record(1, nudges(&[None, Some([1, 0]), None]), "");
    holds(s.message(Frame { format: Some((3, 7)), records, ..Frame::default() }.body()), [1013.0, 1003.0], [512, 0]);
    comes_to(s, nudges(&[None, None, Some([0, 1])]), [1019.0, 1004.0], [512, 256]);
    holds(s.frame(updates(record(1, nudge([-2, -1]), ""))), [1023.0, 1006.0], [0; 2]);

    s.play("a point that comes again has a new start tick", entering(point(WOLF_BITS, [50, 50])));
    s.frame_after(2, updates(record(1, hop([50, 50]), "")));
    s.frame(spanning(3, record(1, nudges(&[Some([5, 5]), Some([5, 5]), Some([1, 0])]), "")));
    holds(s, [51.0, 50.0], [256, 0]);

    s.case("a span that reaches before tick 0").admit(Welcome { tick: 0, ..welcome() });
    s.reset(b![planet(), entering(point(WOLF_BITS, [50, 50]))]);
    s.frame(spanning(4, record(1, nudges(&[Some([5, 5]), Some([5, 5]), Some([5, 5]), Some([0, 1])]), "")));
    holds(s, [50.0, 51.0], [0, 256]);
}

fn repeats(s: &mut Script) {
    let far = || record(1, full(point(WOLF_BITS, [900, 900])), "");
    s.play("only the first change in a frame counts", b![entering(point(WOLF_BITS, [50, 50])), updates(far())]);
    holds(s, [50.0; 2], [0; 2]);
    s.records(b![record(1, nudge([1, 0]), ""), record(1, nudge([1, 0]), ""), far()]);
    holds(s.gives(&["frame 102", "updated Wolf 1"]), [51.0, 50.0], [256, 0]);
    s.note("A motion that is the one held is no change, so the next still counts.");
    s.records(b![record(1, full(segment(WOLF_BITS, [51, 50], 10, [256, 0], 1)), ""), marked(1, ""), far()]);
    holds(s, [900.0; 2], [0; 2]);
    holds(s.records(b![far(), record(1, hop([901, 899]), ""), far()]), [901.0, 899.0], [0; 2]);

    s.play("the values of a discarded motion's record count", enters(hero(1, 500, [0, 0], 0)));
    s.records(b![record(1, hop([4, 0]), "1 10"), 1, record(1, hop([8, 0]), "1 10"), 2]).dump();
    s.has(&["entity 1 Hero 500 {0.0625,0} health=2 target=0 name=x416e61"]);
}

fn three_axes(s: &mut Script) {
    s.case("three axes").admit(welcome()).reset(b![cave(), entering(point(WOLF_BITS, [1024, 2048, 3072]))]);
    s.step("draw 101").gives(&["at 1 {-112,-32,16} ~-112 ~-32 ~16"]);
    comes_to(s, hop([1031, 2040, 3073]), [1031.0, 2040.0, 3073.0], [0; 3]);
    comes_to(s, near_point(7, [1000, 2000, 3100]), [1000.0, 2000.0, 3100.0], [0; 3]);
    comes_to(s, nudge([1, 0, -2]), [1001.0, 2000.0, 3098.0], [256, 0, -512]);
    s.frame_after(2, spanning(2, record(1, nudges(&[Some([0, 1, 0]), Some([0, 0, 1])]), "")));
    holds(s, [1003.0, 2002.0, 3095.0], [256, 256, -256]);
    comes_to(s, teleport(point(WOLF_BITS, [16_384, 0, 7])), [16_384.0, 0.0, 7.0], [0; 3]);
    s.note("Each choice of axes, with each k. An axis with no flag is rounded, and keeps its velocity.");
    for flags in 0..8 {
        let held = [200, -200, 300];
        s.records(record(1, full(segment(WOLF_BITS, [500; 3], 11, held, 0)), ""));
        let (k, near) = (flags % 3 * 4, [501, 499, 501]);
        let sent = [0, 1, 2].map(|axis| (flags >> axis & 1 != 0).then(|| (near[axis] - 3, held[axis] - (3 << k))));
        let motion = [0, 1, 2].map(|axis| sent[axis].unwrap_or((near[axis], held[axis])));
        comes_to(s, near_segment([3, 11, k], sent, 0), motion.map(|axis| axis.0 as f64), motion.map(|axis| axis.1));
    }
}

fn lattices(s: &mut Script) {
    s.case("lattices").admit(welcome());
    // The bits, the step, and then last and its bits.
    let lattices = [
        (16, 3, 21_846, 15),
        (16, 1, 65_535, 16),
        (16, 2, 32_768, 16),
        (8, 255, 2, 2),
        (13, 100, 82, 7),
        (32, 1, (1 << 32) - 1, 32),
        (32, 7, 613_566_757, 30),
        (32, u32::MAX, 2, 2),
    ];
    for (bits, step, last, n) in lattices {
        s.note(&format!("{bits} bits and a step of {step}, at the far corner."));
        let steps = [(); 4].map(|()| var(step.into()));
        let realm = tagged(1, b![2, 7, 0, 0, bits, f64s([-0.1, 0.7, 999.9, 333.3, 10.0]), steps]);
        let corner = &i64::to_le_bytes(last)[..usize::from(bits.div_ceil(8))];
        s.reset(b![realm, sphere(), enters(b![1, WOLF, point(n, [last, last - 1]), 2, HOUSE, corner, corner, 0])]);
        let quantum = (999.9 - -0.1) / 2f64.powi(bits.into());
        let at = |x: i64, y: i64| {
            let [x, y] = [x, y].map(|steps| steps as f64 * f64::from(step) * quantum);
            format!("{{{},{}}}", -0.1 + x, 0.7 + y)
        };
        s.dump().has(&[&format!("entity 1 Wolf 0 {}", at(last, last - 1))]);
        s.has(&[&format!("entity 2 House 0 {} town=0", at(last, last))]);
        s.records(record(1, hop([last - 2, last]), ""))
            .dump()
            .has(&[&format!("entity 1 Wolf 0 {}", at(last - 2, last))]);
    }
}
