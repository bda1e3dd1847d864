//! When a client takes a datagram, and what it answers.

use super::datagrams::{at, begin, moves};
use super::script::Script;
use crate::assemble::*;
use crate::world::*;

pub fn receipts(s: &mut Script) {
    bases(s);
    counting(s);
    samples(s);
}

fn bases(s: &mut Script) {
    s.case("one that overtakes the welcome is ignored").open().datagram(probe(101)).datagram(b![]).sends(&[]);
    s.message(welcome().body()).gives(&["welcome new"]).sends(&[]);
    s.datagram(probe(102)).gives(&[]).answers(receipt(0, 0, 102, 0, [0; 3]));

    s.play("probes", b![]).time(10).datagram(b![probe(103), 9, 9]).time(20).datagram(probe(102)).time(35);
    s.note("One Receipt answers both.").answers(receipt(101, 0, 103, 25, [0; 3])).sends(&[]);
    s.note("With no base a frame is still acknowledged on the stream.").frame(b![]).sends(&[ack(1, 102)]);

    s.play("a base", enters(wolf(1, [0, 0])));
    s.note("This overtakes its base.").datagram(at(102, 0).only(moves(1, full(stand(5))))).gives(&[]);
    s.answers(receipt(101, 0, 102, 0, [0; 3])).message(base(101)).gives(&[]).sends(&[]);
    s.datagram(at(103, 1).only(moves(1, full(run(6, 1, 0))))).gives(&["frame 103", "updated Wolf 1"]);
    s.answers(receipt(101, 1, 103, 0, [2, 1, 1]));
    s.note("A frame owes a Receipt, and a Ping an Ack.").frame(b![]).answers(receipt(102, 1, 103, 0, [2, 1, 1]));
    s.message(ping(104)).sends(&[ack_with(1, 102, 1, 2, 0)]);
    s.note("A reset is the next base, and numbers run on.").message(reset(COMPLETE, 2, 3, b![planet(), runner()]));
    s.datagram(Place { frame: 102, ..at(106, 2) }.only(moves(1, full(stand(7))))).gives(&[]);
    let after = |tick, first| Place { base: 105, frame: 105, ..at(tick, first) };
    s.note("An age of 0 says nothing.").datagram(after(105, 2).only(moves(1, full(stand(8))))).gives(&[]);
    s.datagram(after(107, 3).only(moves(1, full(stand(9))))).gives(&["frame 107", "updated Wolf 1"]);
    s.answers(receipt(105, 0, 107, 0, [4, 3, 2]));
    s.note("The base is withdrawn.").message(base(0)).sends(&[ack(2, 105)]);
    s.datagram(after(108, 4).only(moves(1, full(stand(10))))).gives(&[]).answers(receipt(105, 0, 108, 0, [4, 3, 2]));
    s.frame_after(4, moves(1, full(stand(11)))).gives(&["frame 109", "updated Wolf 1"]).sends(&[ack(2, 109)]);
    s.note("A reset then brings none.").message(reset(COMPLETE, 3, 1, planet())).sends(&[ack(3, 110)]);

    begin(s, "a link starts again", runner()).datagram(at(105, 9).only(b![])).step("take").step("lost").open();
    s.has(&[&format!("sent {}", crate::replay::spelling::hex(hello("", b"", &HASH, &TOKEN, 101)))]);
    s.message(resumed(110, [1, 1]).body()).datagram(at(111, 10).only(b![])).gives(&[]);
    s.answers(receipt(101, 1, 111, 0, [0; 3])).reset(planet()).sends(&[ack(2, 111)]);

    begin(s, "a command gives the store's tick", b![]).datagram(at(102, 0).only(b![])).step("take");
    s.step("footprint {0,0} {9,0} {0,9}").step("take");
    assert!(s.yielded("sent ").any(|body| body.starts_with(&[5, 1, 102])));
    s.time(10).step("command 1 Move 1 2").step("take");
    assert!(s.yielded("sent ").any(|body| body.starts_with(&[3, 1, 1, 102])));
}

#[track_caller]
fn counts(s: &mut Script, datagram: Bytes, frames: &[&str], heard: u64, counts: [u64; 3]) {
    s.datagram(datagram).gives(frames).answers(receipt(101, 0, heard, 0, counts));
}

fn counting(s: &mut Script) {
    let piece = |tick, first, piece| at(tick, first).piece(piece, b![]);
    begin(s, "pieces come in any order", b![]);
    counts(s, piece(102, 0, 1), &["frame 102"], 102, [0, 0, 0]);
    counts(s, piece(102, 0, 1), &[], 102, [0, 0, 0]);
    counts(s, piece(102, 0, 0), &["frame 102"], 102, [2, 0, 0]);
    counts(s, piece(102, 0, 2), &["frame 102"], 102, [3, 0, 0]);
    counts(s, at(103, 3).beat(), &[], 103, [3, 0, 0]);
    counts(s, piece(105, 3, 0), &["frame 105"], 105, [4, 0, 0]);

    begin(s, "a later tick settles what has not come", b![]);
    counts(s, piece(102, 0, 1), &["frame 102"], 102, [0, 0, 0]);
    counts(s, piece(102, 0, 3), &["frame 102"], 102, [0, 0, 0]);
    counts(s, piece(104, 7, 0), &["frame 104"], 104, [8, 7, 5]);
    s.note("What comes after that stays lost.");
    counts(s, piece(103, 5, 0), &[], 104, [8, 7, 5]);
    counts(s, piece(105, 8, 0), &["frame 105"], 105, [9, 7, 5]);
    s.note("A beat shows that the last was lost.");
    counts(s, at(107, 10).beat(), &[], 107, [10, 10, 6]);
    counts(s, at(107, 10).beat(), &[], 107, [10, 10, 6]);

    begin(s, "the most pieces", b![]);
    (1..64).rev().for_each(|number| _ = s.datagram(piece(102, 0, number)));
    counts(s, piece(102, 0, 0), &["frame 102"], 102, [64, 0, 0]);
    counts(s, piece(103, 64, 63), &["frame 103"], 103, [64, 0, 0]);
    let far = (1 << 53) - 2;
    counts(s, piece(104, far, 0), &["frame 104"], 104, [far + 1, far, far - 65]);
}

fn samples(s: &mut Script) {
    let reads = |s: &mut Script, server: f64| _ = s.step("clock").gives(&[&format!("clock ~{server} * *")]);
    s.play_on_time("the clock goes by datagrams", &[], b![]).message(base(101));
    reads(s.frame_after(3, b![]), 101.0);
    reads(s.message(ping(106)), 101.0);
    reads(s.datagram(probe(107)), 101.0);
    reads(s.datagram(at(103, 0).beat()), 103.0);
    reads(s.datagram(at(105, 0).only(b![])), 105.0);
    reads(s.message(reset(COMPLETE, 2, 4, planet())), 108.0);

    begin(s, "datagrams keep a link alive", b![]).time(8000).datagram(probe(260)).time(16_500).gives(&[]);
    s.time(18_600).gives(&["down lost retry"]);
}
