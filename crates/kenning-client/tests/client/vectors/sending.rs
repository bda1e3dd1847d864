//! Commands, subscription requests and footprints.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

/// A command sent in epoch 1. `rest` is its index and values.
pub fn command(sequence: u64, applied_tick: u64, drawn: f64, rest: Bytes) -> Bytes {
    let fraction = drawn.fract() * 256.0;
    assert!((0.01..0.99).contains(&fraction.fract()), "rounding could tip this fraction either way");
    b![3, var(sequence), 1, var(applied_tick), var(drawn as u64), fraction as u8, rest]
}

/// The render tick when the reset of tick 101 came at time 0. That was a tick early, which the render time makes up.
pub fn drawn_at(ms: u32) -> f64 {
    101.0 - 1.25 + f64::from(ms) / 50.0 - (-f64::from(ms) / 150.0).exp()
}

pub fn commands(s: &mut Script) {
    s.play("commands", b![])
        .note("A command reads the render tick, which is catching up with a frame that came early.");
    s.time(10).step("command 1 Move -1 127").time(110).step("command 2 Say x6869");
    s.sends(&[command(1, 101, drawn_at(10), b![0, 255, 127]), command(2, 101, drawn_at(110), b![1, sized("hi")])])
        .sends(&[]);
    s.frame(owner(1, &[])).gives(&["frame 102", "command 1 applied"]);
    s.step("command 3 Move 0 0").sends(&[ack(1, 102), command(3, 102, drawn_at(110), b![0, 0, 0])]);
    s.step("command 4 Move 0 0").step("command 5 Move 0 0").step("command 6 Move 0 0").step("take");
    s.note("A refusal settles a command for good, even one for rate.");
    s.frame(b![refusal(0, 3, 1), refusal(0, 5, 4_000_000_000), owner(4, &[])]).gives(&[
        "frame 103",
        "command 2 applied",
        "command 3 refused 1",
        "command 4 applied",
        "command 5 refused 4000000000",
    ]);
    s.sends(&[ack(1, 103)]).dump().has(&["store tick=103 complete=1 applied=4 lost=0 repeats=0"]);
    s.frame(b![refusal(0, 3, 2), refusal(0, 99, 2), owner(5, &[])]).gives(&["frame 104"]);
    s.note("A reset settles nothing, and keeps the last applied sequence.");
    s.reset(cave()).gives(&["frame 105 reset"]).dump().has(&["store tick=105 complete=1 applied=5 lost=0 repeats=0"]);
    s.frame(refusal(0, 6, 3)).gives(&["frame 106", "command 6 refused 3"]);
    s.step("command 7 Move 0 0").message(close(7, 0, "")).gives(&[
        "ended",
        "command 7 dropped",
        "down closed 7 0 stop",
    ]);

    s.case("before the first frame").admit(welcome()).time(10).step("command 1 Move 1 2");
    s.sends(&[b![3, 1, 0, 0, 98, 243, 0, 1, 2]]);

    s.case("too large").admit(Welcome { max_body: 20, ..welcome() }).time(10);
    s.step(format!("command 1 Say x{}", "61".repeat(13))).gives(&["error"]);
    s.step(format!("command 1 Say x{}", "61".repeat(12))).gives(&[]);
    s.sends(&[b![3, 1, 0, 0, 98, 243, 1, sized("a".repeat(12))]]);

    s.play("past a cap", b![]).step(format!("command 1 Say x{}", "c3a9".repeat(33))).gives(&["error"]).sends(&[]);

    s.play("a refused frame settles nothing", b![]).time(10).step("command 1 Move 0 0").step("subscribe 1 bags 1");
    s.step("take").frame(b![owner(1, &[]), answer(1, 0), event(1, b![]), leaves([9])]);
    s.gives(&["ended", "command 1 dropped", "request 1 dropped", "down malformed stop"]);
}

fn subscribe(s: &mut Script, sequences: impl Iterator<Item = u64>) -> &mut Script {
    sequences.fold(s, |s, sequence| s.step(format!("subscribe {sequence} bags {sequence}")))
}

fn subscriptions(sequences: impl Iterator<Item = u64>) -> Vec<Bytes> {
    sequences.map(|sequence| request(sequence, 1, BAGS, sequence as i64)).collect()
}

pub fn requests(s: &mut Script) {
    s.play("the four outcomes", b![]).step("subscribe 1 bags -9223372036854775808").step("subscribe 2 bags -1");
    s.step("subscribe 3 towns 18446744073709551615").step("unsubscribe 4 bags -1").step("subscribe 5 bags 5");
    s.sends(&[request(1, 1, BAGS, i64::MIN), request(2, 1, BAGS, -1), request(3, 1, TOWNS, -1)]);
    s.frame(b![refusal(1, 3, 4), answer(2, 150)]).gives(&[
        "frame 102",
        "request 2 refused 150",
        "request 3 rejected 4",
    ]);
    s.frame(b![answer(1, 0), enters(item(1, 9, i64::MIN)), groups([(0, BAGS, i64::MIN)])]);
    s.gives(&["frame 103", "entered Item 1", "group bags complete -9223372036854775808", "request 1 applied"]);
    s.note("Word of one that is settled, or was never made, is ignored.");
    s.frame(b![answer(1, 1), refusal(1, 2, 1), answer(99, 0), refusal(1, 99, 1), answer(0, 0)]).gives(&["frame 104"]);
    s.time(110).sends(&[ack_with(1, 104, 0, 0, 110), request(4, 0, BAGS, -1)]);
    s.message(close(9, 0, "")).gives(&["ended", "request 4 dropped", "request 5 dropped", "down closed 9 0 retry"]);
    s.note("The next session inherits nothing, and has a full bucket.");
    s.admit(welcome()).sends(&[]);
    subscribe(s, 1..=4).sends(&subscriptions(1..=3));

    subscribe(s.play("pacing", b![]), 1..=12).sends(&subscriptions(1..=3));
    s.time(95).sends(&[]).time(105).sends(&subscriptions(4..=4)).time(195).sends(&[]);
    s.time(305).sends(&subscriptions(5..=6));
    s.note("The bucket holds no more than its depth.");
    s.time(5000).sends(&subscriptions(7..=9)).time(5105).sends(&subscriptions(10..=10));

    subscribe(s.play("refused for rate", b![]), 1..=5).sends(&subscriptions(1..=3)).time(90);
    s.frame(b![answer(1, 0), refusal(1, 2, 1), refusal(1, 3, 1)]).gives(&["frame 102", "request 1 applied"]);
    s.sends(&[ack(1, 102)]).time(185).sends(&[]).time(195).sends(&subscriptions(2..=2));
    s.time(395).sends(&subscriptions(3..=4));
    s.frame(b![answer(2, 1), answer(4, 3), refusal(1, 3, 1)]);
    s.gives(&["frame 103", "request 2 refused 1", "request 4 refused 3"]).sends(&[ack(1, 103)]);
    s.note("Only those that are still unsettled go again.");
    s.time(600).sends(&subscriptions([3, 5].into_iter()));
    s.frame(b![answer(3, 0), answer(5, 2)]).gives(&["frame 104", "request 3 applied", "request 5 refused 2"]);

    for (depth, window) in [(10, 64), (40, 80)] {
        let catalog = b![tagged(1, b![20, var(1000), var(depth), 8]), group_set("bags", 1, 3, &[])];
        s.case(&format!("a window of {window}")).admit(Welcome { catalog, ..welcome() });
        subscribe(s, 1..=window + 3);
        for round in 0..window.div_ceil(depth) {
            s.time(100 * round).sends(&subscriptions(round * depth + 1..=window.min((round + 1) * depth)));
        }
        s.time(1000).sends(&[]).reset(b![nowhere(), answer(7, 0), answer(2, 1)]);
        s.sends(&[vec![ack(1, 101)], subscriptions(window + 1..=window + 2)].concat());
    }
}

pub fn footprints(s: &mut Script) {
    let set = |x: f64| format!("footprint {{{x},0}} {{10,0}} {{0,10.5}}");
    let sent = |epoch: u8, tick: u8, x| b![5, epoch, tick, 2, 3, f64s([x, 0.0, 10.0, 0.0, 0.0, 10.5])];
    s.play("pacing", b![]).step(set(1.0)).sends(&[sent(1, 101, 1.0)]);
    s.step(set(2.0)).time(100).step(set(3.0)).time(195).sends(&[]).time(205).sends(&[sent(1, 101, 3.0)]);
    s.time(1000).sends(&[]);
    s.frame(refusal(2, 0, 6)).gives(&["frame 102", "footprint refused 6"]).sends(&[ack(1, 102)]);

    s.play("bounds", b![]).step("footprint {0,0} {1,0}").gives(&["error"]).step(set(f64::NAN)).gives(&["error"]);
    s.step(format!("footprint{}", " {1,2}".repeat(17))).gives(&["error"]).sends(&[]).reset(cave());
    s.step(format!("footprint{}", " {1,2,3}".repeat(16)));
    s.sends(&[ack(2, 102), b![5, 2, 102, 3, 16, f64s([1.0, 2.0, 3.0]).repeat(16)]]);

    s.play("an unsent one belongs to its realm", b![]).step(set(1.0)).reset(planet());
    s.sends(&[ack(2, 102), sent(2, 102, 1.0)])
        .step(set(2.0))
        .reset(cave())
        .time(500)
        .sends(&[ack_with(3, 103, 0, 0, 500)]);

    s.play("the latest goes again if the server may lack it", b![]).step(set(1.0)).sends(&[sent(1, 101, 1.0)]);
    s.frame(refusal(2, 0, 1)).gives(&["frame 102"]).sends(&[ack(1, 102)]).time(205).sends(&[sent(1, 102, 1.0)]);
    s.step("lost").time(1000).open().message(resumed(120, [1, 1]).body()).sends(&[sent(1, 102, 1.0)]);
    s.note("A new session does not inherit it.");
    s.step("lost").time(2000).open().message(welcome().body()).reset(planet()).sends(&[ack(2, 101)]);
}
