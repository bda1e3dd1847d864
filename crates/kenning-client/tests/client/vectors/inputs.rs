//! Inputs and prediction.

use super::datagrams::at;
use super::script::Script;
use super::sending::command;
use crate::assemble::*;
use crate::replay::spelling::hex;
use crate::world::{self, *};

const WALK: u8 = 2;
const WIDE: u8 = 3;
const YAW: u8 = 4;

fn welcome() -> Welcome {
    let input =
        |name: &str, flags: u8, fields: &[Bytes]| tagged(5, b![sized(name), f64s([120.0]), counted(fields), flags]);
    let inputs = [
        input("Walk", 1, &[field("x", 0, plain(6)), field("y", 0, plain(6))]),
        input("Wide", 3, &[field("data", 0, tagged(22, var(200)))]),
        input("Yaw", 1, &[field("by", 0, tagged(15, b![f64s([0.0, 3.0]), 2]))]),
        input("Zap", 2, &[]),
    ];
    Welcome { catalog: b![catalog(), inputs], ..world::welcome() }
}

/// What opens a block of owner state.
fn applied(input: u64, pace: i8) -> Bytes {
    b![0, var(input), pace as u8]
}

fn owning(serial: u8, input: u64, x: f32) -> Bytes {
    tagged(6, b![applied(input, 0), 1, serial, HERO, 0, 2, f32s([x, 20.0]), 3, 0, 0])
}

fn step(more_inputs: u64, pace: i8) -> Bytes {
    tagged(13, applied(more_inputs, pace))
}

/// On time at tick 101 and 50 ms, with a hero at (10, 20). The render tick is 100.
fn begin<'a>(s: &'a mut Script, name: &str) -> &'a mut Script {
    arrive(s.case(name))
}

fn arrive(s: &mut Script) -> &mut Script {
    s.step("option delay 1").admit(welcome()).time(50).reset(b![planet(), owning(9, 0, 10.0)]).step("take")
}

/// Each input is its head, its applied tick's rise, the ticks that it was drawn behind that, and its values.
fn message(first: u64, due_ms: u16, inputs: &[(u8, u64, f64, Bytes)]) -> Bytes {
    let put = |(head, rise, behind, values): &(u8, u64, f64, Bytes)| {
        b![head, var(*rise), zig((behind * 256.0).round() as i64), values]
    };
    b![8, var(first), u16s([due_ms]), inputs.iter().map(put).collect::<Vec<_>>()]
}

#[track_caller]
fn counts(s: &mut Script, due: u32, applied: u64, pending: usize) -> &mut Script {
    s.step("inputs").gives(&[&format!("inputs due={due} applied={applied} pending={pending}")])
}

fn walk(s: &mut Script, number: u64) -> &mut Script {
    s.step(format!("command {number} Walk 1 0"))
}

pub fn inputs(s: &mut Script) {
    pace(s);
    on_the_stream(s);
    in_datagrams(s);
    malformed(s);
}

fn pace(s: &mut Script) {
    counts(s.play("none is due with no input declared", b![]), 0, 0, 0);
    counts(s.case("nor with no session"), 0, 0, 0).admit(welcome()).step("catalog");
    s.has(&["input Walk {120} x:0:6 y:0:6", "command Zap {120}"]);

    counts(begin(s, "one for each tick"), 1, 0, 0);
    counts(walk(s, 1).time(99), 0, 0, 1);
    counts(s.time(101), 1, 0, 1);
    counts(s.time(151), 2, 0, 1);
    counts(walk(walk(s, 2), 3), 0, 0, 3).step("take");
    s.note("After a pause, the next was due 0.1 s ago.").time(1000).step("clock");
    walk(s, 4).sends(&[message(4, 900, &[(WALK + 1, 101, 101.0 - 119.0, b![1, 0])])]);
    counts(s.time(1001), 2, 0, 4);
    s.note("One that is early is due no more than a tick from now.");
    (5..=10).fold(&mut *s, walk).step("take");
    assert!(s.yielded("sent ").any(|body| body.starts_with(&b![8, 5, u16s([1051])])));

    for (name, pace, dues) in
        [("steered later", 8, [100, 153, 206, 259, 313, 366]), ("steered earlier", -2, [100, 148, 197, 246, 296, 345])]
    {
        walk(begin(s, name), 1).step("take").time(100).frame(step(1, pace));
        for (number, due) in (2..).zip(dues) {
            walk(s.time(due.into()), number).step("take");
            assert!(s.yielded("sent ").any(|body| body.starts_with(&b![8, var(number), u16s([due])])), "{name}: {due}");
        }
    }
    s.note("A pace counts from its own input, so the steering since is not done twice.").frame(step(1, -2));
    walk(s.time(394), 8).step("take");
    walk(s.time(444), 9).step("take");
    assert!(s.yielded("sent ").any(|body| body.starts_with(&b![8, 9, u16s([445])])));

    begin(s, "the time wraps").message(ping(1500)).time(9000).message(ping(1501));
    (2..=8).fold(&mut *s, |s, nth| s.time(nth * 9000).message(ping(1501)));
    walk(s, 1).step("take");
    assert!(s.yielded("sent ").any(|body| body.starts_with(&b![8, 1, u16s([6464])])));

    (1..=60).fold(begin(s, "two seconds and 16 are kept"), walk);
    counts(s, 0, 0, 56).step("take");
    let firsts: Vec<_> = s.yielded("sent ").map(|body| body[1]).collect();
    assert_eq!(firsts, [5, 26, 47]);
}

fn on_the_stream(s: &mut Script) {
    walk(begin(s, "each goes once on the stream"), 1).sends(&[message(1, 50, &[(WALK + 1, 101, 1.0, b![1, 0])])]);
    walk(s.sends(&[]).time(100), 2).frame(b![]).time(150);
    walk(s, 3).step("command 1 Move 5 6").time(200).step("command 4 Walk 1 -1").step("command 5 Yaw {2.1}");
    let sent =
        [(WALK + 1, 101, 0.0, b![1, 0]), (0, 1, 0.0, b![]), (WALK + 1, 0, -1.0, b![1, 255]), (YAW + 1, 0, -1.0, b![2])];
    s.step("take").has(&[&format!("sent {}", hex(message(2, 250, &sent)))]);
    s.note("They have no outcome, and settle no command.").frame(step(2, 0)).gives(&["frame 103"]);
    counts(s, 0, 2, 3).frame(refusal(3, 3, 2)).gives(&["frame 104", "input refused 2"]);
    counts(s.frame(owning(9, 1, 10.0)), 0, 1, 3);
    s.note("A number that was never made settles all.").frame(step(98, 100));
    counts(s, 0, 99, 0).reset(planet());
    counts(walk(s, 6), 0, 99, 1);

    arrive(s.case("they carry the tick that was last drawn").step("option timeline")).time(60).step("clock").time(310);
    s.note("Polling a timeline draws nothing.").step("timeline").step("command 1 Move 0 0");
    walk(s, 1).sends(&[command(1, 101, 100.2, b![0, 0, 0]), message(1, 310, &[(WALK + 1, 101, 0.8, b![1, 0])])]);
    s.note("Unless that was over 0.25 s ago.").time(315).step("command 2 Move 0 0");
    s.sends(&[command(2, 101, 105.3, b![0, 0, 0])]);

    begin(s, "too large").step(format!("command 1 Wide x{}", "61".repeat(112))).gives(&["error"]);
    s.step(format!("command 1 Wide x{}", "61".repeat(111))).gives(&[]);

    walk(begin(s, "a resume forgets them"), 1).step("take").step("lost").time(500);
    counts(walk(s, 2), 0, 0, 2).open().time(510).message(resumed(110, [1, 1]).body()).sends(&[]);
    walk(counts(s, 1, 0, 0), 3).step("take");
    assert!(s.yielded("sent ").map(|body| body[..4].to_vec()).eq([b![8, 3, u16s([510])]]));
    s.note("A new session counts from 1.").message(close(9, 0, "")).admit(welcome());
    walk(counts(s, 1, 0, 0), 1).gives(&[]);
}

fn in_datagrams(s: &mut Script) {
    let (first, again) = ((WALK + 1, 101, 1.0, b![1, 0]), (0, 0, 0.0, b![]));
    walk(begin(s, "each datagram repeats them").message(base(101)), 1);
    s.answers(sized(message(1, 50, std::slice::from_ref(&first)))).sends(&[]);
    walk(s.time(100), 2).answers(sized(message(1, 100, &[first, again])));
    s.note("A Receipt takes those that are still pending along.");
    s.datagram(at(102, 0).only(tagged(15, b![0, applied(1, 0), 2, f32s([11.0, 20.0]), 0])));
    let second = message(2, 100, &[(WALK + 1, 101, 0.0, b![1, 0])]);
    counts(s, 0, 1, 1).answers(b![receipt(101, 0, 102, 0, [1, 0, 0]), sized(&second)]);
    s.note("When the base is withdrawn they go again on the stream.").message(base(0));
    s.sends(&[ack(1, 101), second]).datagram(probe(103)).answers(receipt(101, 0, 103, 0, [1, 0, 0]));

    begin(s, "a datagram has as many as fit").message(base(101)).step("clock");
    (1..=4).for_each(|number| _ = s.step(format!("command {number} Wide x{}", format!("0{number}").repeat(111))));
    let wide = |numbers: [u8; 3]| {
        let input = |n: u8| (WIDE + 1, if n == numbers[0] { 101 } else { 0 }, 1.0, sized([n; 111]));
        format!("sent-datagram {}", hex(sized(message(numbers[0].into(), 100, &numbers.map(input)))))
    };
    s.step("take").gives(&[&wide([1, 2, 3]), &wide([2, 3, 4])]);
}

fn malformed(s: &mut Script) {
    begin(s, "an owner state with no input").frame(tagged(13, b![0])).is_refused("");
    begin(s, "an input past 53 bits").frame(step((1 << 53) - 1, 0)).frame(step(1, 0)).is_refused("over 53 bits");
}

#[track_caller]
fn predicts<'a>(s: &'a mut Script, steps: &[&str], corrections: u64, x: f64, drawn: f64) -> &'a mut Script {
    let last = format!("predicted {corrections} ~{x} ~20 ~0 ~{drawn} ~20 ~0");
    s.step("predict").gives(&[steps, &[&last]].concat())
}

pub fn moving(s: &mut Script) {
    walk(walk(begin(s, "inputs are forgotten, and their numbers go on"), 1), 2).step("predict").step("take");
    s.step("lost").open().message(moved(7, 1).body()).sends(&[]);
    counts(s, 1, 0, 0);
    walk(s, 3).sends(&[message(3, 50, &[(WALK + 1, 0, -6.0, b![1, 0])])]);
    s.note("The new server has applied none. The prediction starts afresh, with no correction.");
    counts(s.reset(b![planet(), owning(9, 0, 11.0)]), 0, 0, 1);
    predicts(s, &["step 3"], 0, 12.0, 11.0);
    counts(s.frame(step(3, 0)), 0, 3, 0);
}

pub fn prediction(s: &mut Script) {
    s.case("nothing is controlled").step("predict").gives(&["predicted 0 -"]).admit(welcome()).reset(planet());
    walk(s, 1).step("predict").gives(&["predicted 0 -"]);
    s.note("Nor has it a position.").frame(tagged(6, b![applied(0, 0), 1, 9, HERO, 0, 0, 3, 0, 0]));
    s.step("predict").gives(&["predicted 0 -"]).frame(owning(9, 0, 10.0));
    predicts(s, &["step 1"], 0, 11.0, 10.0);

    predicts(begin(s, "it runs ahead, and is drawn between steps"), &[], 0, 10.0, 10.0);
    predicts(walk(s, 1), &["step 1"], 0, 11.0, 10.0);
    predicts(s.time(70), &[], 0, 11.0, 10.4);
    predicts(walk(walk(s.time(160), 2), 3), &["step 2", "step 3"], 0, 13.0, 12.2);
    s.note("An owner state that agrees changes nothing.").frame(owning(9, 1, 11.0));
    predicts(s, &["replay 2", "replay 3"], 0, 13.0, 12.2);
    predicts(s.frame(b![]).time(400), &[], 0, 13.0, 13.0);
    s.note("The step is given the value that travels.").step("command 4 Yaw {2.1}");
    predicts(s, &["step 4"], 0, 15.0, 15.0);

    let faded = |ms: f64| (-ms / 100.0).exp();
    predicts(walk(walk(begin(s, "a correction fades"), 1).time(100), 2), &["step 1", "step 2"], 0, 12.0, 11.0);
    predicts(s.time(125).frame(owning(9, 1, 13.0)), &["replay 2"], 1, 14.0, 11.5);
    predicts(walk(s.time(150), 3), &["step 3"], 1, 15.0, 14.0 - 2.0 * faded(25.0));
    s.note("Another adds to what is left.").time(175).frame(owning(9, 2, 13.0));
    predicts(s, &["replay 3"], 2, 14.0, 14.5 - 2.0 * faded(50.0));
    predicts(s.time(3000), &[], 2, 14.0, 14.0);
    s.note("Under a millimetre is faded, and not counted.").frame(owning(9, 3, 14.0 + 1.0 / 1024.0));
    predicts(s, &[], 2, 14.0 + 1.0 / 1024.0, 14.0);
    predicts(s.note("Over 5 m is a teleport.").frame(owning(9, 3, 19.5)), &[], 3, 19.5, 19.5);

    predicts(walk(begin(s, "what starts afresh"), 1), &["step 1"], 0, 11.0, 10.0);
    predicts(s.note("Another entity.").frame(owning(8, 0, 12.0)), &["replay 1"], 0, 13.0, 13.0);
    s.note("A reset into the same realm is a correction.").reset(b![planet(), owning(8, 0, 11.0)]);
    predicts(s, &["replay 1"], 1, 12.0, 13.0);
    s.note("Another realm is not.")
        .reset(b![cave(), tagged(6, b![applied(0, 0), 1, 8, HERO, 0, 2, f32s([9.0, 20.0, 0.0]), 3, 0, 0])]);
    predicts(s, &["replay 1"], 1, 10.0, 10.0).reset(b![planet(), owning(8, 0, 10.0)]).step("predict");
    s.note("Nor is the state after an input that it never stepped through.");
    predicts(walk(walk(s, 2), 3).frame(owning(8, 2, 12.0)), &["step 3"], 1, 13.0, 12.0);
    s.note("Nor another session.").message(close(9, 0, "")).admit(welcome()).reset(b![planet(), owning(8, 0, 14.0)]);
    predicts(walk(s, 1), &["step 1"], 1, 15.0, 14.0);
}
