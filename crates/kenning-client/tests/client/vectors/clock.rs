//! The server tick, the render tick and the delay. A tick is 50 ms, so the render time recovers by 1/e in three.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

/// The time, and then the server tick, the render tick and the delay.
#[track_caller]
fn reads(s: &mut Script, expected: &[(u64, f64, f64, f64)]) {
    for &(ms, server, render, delay) in expected {
        s.time(ms).step("clock").gives(&[&format!("clock ~{server} ~{render} ~{delay}")]);
    }
}

fn left_after(ticks: f64) -> f64 {
    (-ticks / 3.0).exp()
}

pub fn clock(s: &mut Script) {
    following(s);
    delays(s);
    waiting(s);
    hitches(s);
}

fn following(s: &mut Script) {
    s.case("it runs on from the welcome").time(5000).admit(welcome());
    reads(s, &[(5000, 100.0, 98.75, 1.25), (5025, 100.5, 99.25, 1.25), (7000, 140.0, 138.75, 1.25)]);

    let second = (1000, 120.0, 118.75, 1.25);
    for (name, sample) in [("ping", ping(122)), ("heartbeat", heartbeat(22))] {
        reads(s.case(&format!("it gains a twentieth on an early {name}")).admit(welcome()), &[second]);
        reads(s.message(sample), &[(1000, 122.0, 118.75, 1.25), (2000, 142.0, 139.75, 1.25)]);
        reads(s, &[(4000, 182.0, 180.75, 1.25)]);
    }

    s.play_on_time("a frame is a sample", &[], b![]).frame_after(3, b![]);
    reads(s, &[(1000, 123.0, 119.75, 1.25)]);

    s.case("the offset follows a reset at once").admit(welcome()).message(reset(0, 0, 4, planet()));
    reads(s, &[(0, 104.0, 98.75, 1.25), (150, 107.0, 105.75 - 4.0 * left_after(3.0), 1.25)]);

    reads(s.case("far behind it catches up").admit(welcome()), &[second]);
    reads(s.message(ping(126)), &[(1000, 126.0, 118.75, 1.25), (1150, 129.0, 127.75 - 6.0 * left_after(3.0), 1.25)]);

    s.case("a late sample counts once the better ones are old").step("option delay 1").admit(welcome());
    reads(s.time(2000).message(ping(138)), &[(3500, 170.0, 169.0, 1.0)]);
    reads(s.message(ping(167)), &[(3550, 170.0, 169.95, 1.0), (4500, 188.0, 188.0, 1.0), (6500, 228.0, 227.0, 1.0)]);

    s.case("only reading it keeps the server tick from falling").step("option delay 1").admit(welcome());
    s.time(4000).message(ping(160)).step("clock").has(&["clock ~160 ~159 ~1"]);

    reads(s.case("far ahead it runs at half speed").admit(welcome()), &[(4000, 180.0, 178.75, 1.25)]);
    reads(s.message(ping(160)), &[(4500, 180.0, 183.75, 1.25), (5500, 190.0, 193.75, 1.25)]);
    reads(s, &[(6500, 210.0, 208.75 + 5.0 * left_after(20.0), 1.25)]);
}

fn delays(s: &mut Script) {
    reads(s.case("the delay grows to cover jitter").admit(welcome()), &[(1000, 120.0, 118.75, 1.25)]);
    reads(s.message(ping(118)), &[(2000, 140.0, 137.75, 2.25), (3500, 170.0, 166.75, 3.25)]);
    s.note("Jitter halves in two seconds, but only at a sample.").message(ping(170));
    let delay = 1.25 + 2.0 * 0.5f64.powf(1.25);
    reads(s, &[(4000, 180.0, 177.25, 2.75), (5500, 210.0, 210.0 - delay, delay)]);

    s.case("jitter counts for a quarter of a second at most").admit(welcome()).time(1000).message(ping(101));
    reads(s, &[(9000, 280.0, 273.75, 6.25)]);

    let every = |ticks: u8| tagged(5, b![0, 1, f64s([0.0; 2]), 0, ticks]);
    s.play_on_time("a reset gives the cadence", &[], every(3)).dump().has(&["view - 1 {0} {0} 0 3"]);
    reads(s, &[(50, 101.0, 99.25, 3.25), (1050, 121.0, 117.75 + 1.5 * left_after(20.0), 3.25)]);
    s.note("A View in another frame does not.").frame_after(20, every(1));
    reads(s, &[(5050, 201.0, 197.75, 3.25)]);

    s.play_on_time("a fixed delay", &["delay 4.5"], every(3)).time(1000).message(ping(117));
    reads(s, &[(1000, 120.0, 115.5, 4.5), (3000, 160.0, 155.5, 4.5)]);

    s.case("the render tick is never below 0").step("option delay 4").admit(Welcome { tick: 1, ..welcome() });
    reads(s, &[(0, 1.0, 0.0, 4.0), (100, 3.0, 0.0, 4.0), (200, 5.0, 1.0, 4.0)]);
}

fn waiting(s: &mut Script) {
    s.play_on_time("it waits for a silent server while anything moves", &[], runner());
    reads(s, &[(100, 102.0, 100.75, 1.25), (500, 110.0, 101.0, 1.25)]);
    s.note("It goes a round trip further.").message(measure(110, 1000, 0, 0));
    reads(s, &[(550, 111.0, 103.0, 1.25)]);
    s.note("Then it catches up, as far as it has heard.").message(heartbeat(10));
    reads(s, &[(600, 112.0, 110.75 - 6.75 * left_after(1.0), 1.25), (1000, 120.0, 113.0, 1.25)]);
    s.note("Once nothing moves, it does not wait.").frame_after(19, leaves([1]));
    reads(s, &[(2000, 140.0, 138.75 - 5.75 * left_after(20.0), 1.25)]);

    s.play_on_time("a round trip counts for a quarter of a second at most", &[], runner());
    reads(s.message(measure(101, 4000, 0, 0)), &[(1000, 120.0, 106.0, 1.25)]);

    s.play_on_time("it looks ahead by what a fixed delay lacks", &["delay 0.5"], runner());
    reads(s, &[(1000, 120.0, 101.75, 0.5)]);

    reads(s.play_on_time("it never turns back to wait", &[], b![]), &[(500, 110.0, 108.75, 1.25)]);
    reads(s.frame(runner()), &[(550, 111.0, 108.75, 1.3)]);
}

fn hitches(s: &mut Script) {
    reads(s.play_on_time("a hitch while something moves", &[], runner()), &[(1050, 121.0, 101.0, 1.25)]);
    reads(s.message(hitch(102)).frame(b![]), &[(1050, 102.0, 101.0, 1.25)]);
    reads(s, &[(1100, 103.0, 101.75 + 0.25 * left_after(1.0), 1.25)]);

    reads(s.play_on_time("a hitch while nothing moves", &[], b![]), &[(1050, 121.0, 119.75, 1.25)]);
    reads(s.message(hitch(102)), &[(1050, 102.0, 102.0, 1.25), (1100, 103.0, 101.75 + 1.25 * left_after(1.0), 1.25)]);

    reads(s.play_on_time("a short hitch holds the server tick", &[], b![]), &[(200, 104.0, 102.75, 1.25)]);
    reads(s.message(hitch(103)), &[(225, 104.0, 102.25 + left_after(0.5), 1.25)]);

    s.play_on_time("a hitch allows for the round trip that it brings", &[], b![]);
    reads(s, &[(325, 106.5, 105.25, 1.25)]);
    reads(s.message(b![2, 103, 3, var(1000), 0, 0]), &[(325, 106.5, 105.0, 1.25)]);

    s.case("jitter outlasts a hitch").admit(welcome()).time(1000).message(ping(118));
    reads(s, &[(3000, 160.0, 156.75, 3.25)]);
    reads(s.message(hitch(160)), &[(4000, 180.0, 176.75, 3.25)]);

    s.case("a resume is a hitch, and a new session starts again").admit(welcome()).time(1000).step("lost");
    reads(s, &[(2000, 140.0, 138.75, 1.25)]);
    reads(s.open().message(resumed(140, [1, 1]).body()), &[(2500, 150.0, 148.75, 1.25)]);
    reads(s.step("lost").open().message(resumed(142, [1, 1]).body()), &[(2500, 142.0, 142.0, 1.25)]);
    s.step("lost").open().message(Welcome { tick: 10, ..welcome() }.body());
    reads(s, &[(2500, 10.0, 8.75, 1.25), (3000, 20.0, 18.75, 1.25)]);
}
