//! Parents in the store, in datagrams and in owner state.

use super::datagrams::at;
use super::script::Script;
use crate::assemble::*;
use crate::harbour::*;
use crate::world::world_section;

pub const UNTURNED: &str = "~0 ~0 ~0 ~1";
/// A quarter turn about z.
pub const LEFT: &str = "~0 ~0 ~0.7071068 ~0.7071068";

/// Starts a case whose reset, of tick 101, comes on time.
#[track_caller]
pub fn begin<'a>(s: &'a mut Script, name: &str, options: &[&str], blocks: Bytes) -> &'a mut Script {
    options.iter().fold(s.case(name), |s, option| s.step(format!("option {option}")));
    s.admit(welcome()).time(50).reset(blocks).has(&["frame 101 reset"])
}

#[track_caller]
fn at_sea<'a>(s: &'a mut Script, name: &str, blocks: Bytes) -> &'a mut Script {
    begin(s, name, &[], b![sea(), blocks])
}

/// Ship 1 is at (100, 50), faces north and sails east at a metre a tick. Sailor 2 stands 3 m towards its bow.
pub fn crewed() -> Bytes {
    b![ship(1, sails([100, 50], [1, 0]), NORTH), sailor(2, stands(off([3, 0]))), aboard(2, 1)]
}

/// `head` is the id and the parent.
#[track_caller]
fn is_at<'a>(s: &'a mut Script, head: &str, [x, y, z]: [i64; 3]) -> &'a mut Script {
    s.dump().has(&[&format!("pose {head} ~{x} ~{y} ~{z} * * * * * * *")])
}

pub fn attachments(s: &mut Script) {
    at_sea(s, "a passenger", crewed()).gives(&["frame 101 reset", "entered Sailor 2", "entered Ship 1"]);
    s.step("catalog").has(&["facing Crane aim", "facing Drone spin", "facing Ship heading"]).lacks("facing Lamp");
    s.dump().has(&["entity 2 Sailor 0 {3,0}", &format!("pose 2 1 ~100 ~53 ~0 {LEFT} ~20 ~0 ~0")]);
    s.has(&[&format!("pose 1 - ~100 ~50 ~0 {LEFT} ~20 ~0 ~0")]);
    is_at(s.note("It goes with the ship.").frame_after(4, b![]).gives(&["frame 105"]), "2 1", [104, 53, 0]);
    s.note("And turns with it.").records(b![marked(1, "1"), WEST]).gives(&["frame 106", "updated Ship 1"]);
    s.dump().has(&["pose 2 1 ~102 ~50 ~0 ~0 ~0 ~1 ~0 ~20 ~0 ~0"]);
    s.note("An update moves its offset.").records(record(2, full(walks(off([-2, 1]), [0, 1])), "")).dump();
    s.has(&["entity 2 Sailor 0 {-2,1}", "pose 2 1 ~108 ~49 ~0 ~0 ~0 ~1 ~0 ~20 ~-20 ~0"]);
    s.records(record(2, nudge([64, -64]), "")).dump().has(&["entity 2 Sailor 0 {-1,1}"]);

    at_sea(
        s,
        "attaching and detaching",
        b![ship(1, sails([100, 50], [0, 0]), NORTH), sailor(2, walks([90, 50], [1, 0]))],
    );
    s.frame(hands(2, Some(1), 0, stands(off([0, 9])))).gives(&["frame 102", "updated Sailor 2"]);
    is_at(s, "2 1", [91, 50, 0]).note("Nothing moves now.").sends(&[ack(1, 102)]);
    s.note("The same parent again, and flags that are not known.").frame(hands(2, Some(1), 0xfe, stands(off([0, 9]))));
    s.gives(&["frame 103", "updated Sailor 2"]).frame(hands(2, None, 0, walks([91, 50], [0, 2]))).dump();
    s.has(&["entity 2 Sailor 0 {91,50}"]).lacks("pose 2").sends(&[ack_with(1, 104, 1, 0, 0)]);
    s.note("A record replaces an update's motion, and a later update's is discarded.");
    let moves = |x| updates(record(2, full(stands([x, 1])), ""));
    is_at(s.frame(b![moves(1), hands(2, Some(1), 0, stands(off([1, 0]))), moves(2)]), "2 1", [100, 51, 0]);
    s.note("Of two records the last counts.");
    s.frame(b![hands(2, Some(2), 0, stands([0, 0])), hands(2, None, 0, stands([7, 7]))]).dump();
    s.has(&["entity 2 Sailor 0 {7,7}"]).note("One that has just entered may be given no parent.");
    s.frame(b![sailor(3, stands([5, 5])), aboard(3, 1), tagged(18, b![3, 0])])
        .gives(&["frame 107", "entered Sailor 3"]);
    s.dump().has(&["entity 3 Sailor 0 {5,5}"]).lacks("pose 3");

    let quay = b![crane(1, [20, 20], [0.0, 0.0, 3.0, 3.0]), lamp(2, off([-128, 127])), aboard(2, 1), lamp(3, [9, 9])];
    is_at(at_sea(s, "static parents and children", quay), "2 1", [-107, -108, 0]).has(&["entity 2 Lamp 0 {-128,127}"]);
    s.frame(hands(3, Some(1), 0, spot(off([2, 0])))).gives(&["frame 102", "updated Lamp 3"]);
    is_at(s, "3 1", [20, 22, 0]).note("A quaternion that has no length does not turn.");
    for aim in [[0.0; 4], [0.0, 0.0, 1e-170, 0.0], [0.0, 0.0, 1e200, 0.0]] {
        s.records(b![marked(1, "1 01"), f64s(aim)]).dump().has(&[&format!("pose 3 1 ~22 ~20 ~0 {UNTURNED} ~0 ~0 ~0")]);
    }
    s.note("In a flat realm z stays 0.").records(b![marked(1, "1 01"), f64s([0.0, 1.0, 0.0, 2.0])]).dump();
    s.has(&["pose 3 1 ~21.2 ~20 ~0 ~0 ~0.4472136 ~0 ~0.8944272 ~0 ~0 ~0"]);

    // The drone's quaternion takes x to y, y to z and z to x.
    let drone = enters(b![1, DRONE, sails([64, 100, 10], [0, 0, 1]), f64s([1.0 / 3.0; 3])]);
    let load = b![ship(2, sails(off([1, 2, 3]), [1, 0, 0]), NORTH), sailor(3, walks(off([5, 0, 1]), [1, 0, 0]))];
    begin(s, "three axes", &[], b![sky(), drone, load, aboard(3, 2), aboard(2, 1)]).dump().has(&[
        "pose 1 - ~0 ~100 ~10 ~0.5 ~0.5 ~0.5 ~0.5 ~0 ~0 ~20",
        "entity 2 Ship 0 {1,2,3} *",
        "pose 2 1 ~3 ~101 ~12 ~0.7071068 ~0 ~0.7071068 ~0 ~0 ~20 ~20",
        "pose 3 2 ~4 ~101 ~17 ~0.7071068 ~0 ~0.7071068 ~0 ~0 ~20 ~40",
    ]);
    s.step("draw 102.5").has(&["at 3 {6.5,0,1} ~4 ~102.5 ~20"]);

    is_at(at_sea(s, "eight ancestors", chain(0..=8)), "8 7", [18, 10, 0]);
    s.note("The chain is turned round, and passes through cycles on the way.");
    let backwards = (0..8).map(|id| hands(id, Some(id + 1), 0, spot(off([0, 1])))).collect::<Vec<_>>();
    is_at(s.frame(b![backwards, hands(8, None, 0, spot([40, 40]))]), "0 1", [40, 48, 0]);
    s.note("It has room above once its end has left.").frame(b![
        lamp(9, [1, 1]),
        hands(8, Some(9), 0, spot(off([0, 1]))),
        leaves([0])
    ]);
    is_at(s, "1 2", [1, 9, 0]);

    at_sea(s, "blocks in any order", b![lamp(2, off([1, 1])), aboard(2, 300), lamp(300, [5, 5])]);
    is_at(s, "2 300", [6, 6, 0]).note("An id that leaves and enters again is still the parent.");
    is_at(s.frame(b![leaves([300]), lamp(300, [7, 7])]), "2 300", [8, 8, 0]);
    s.note("A child that does so has none.").frame(b![leaves([2]), lamp(2, [3, 3])]).dump().lacks("pose");
    s.frame(hands(2, Some(300), 0, spot(off([1, 1])))).frame(leaves([300, 2])).gives(&["frame 105", "left Lamp 300 2"]);

    at_sea(s, "rows move", b![crewed(), sailor(3, stands([5, 5])), sailor(4, stands(off([1, 0]))), aboard(4, 1)]);
    is_at(s.frame(leaves([2])), "4 1", [101, 51, 0]).lacks("pose 3");
    s.frame(b![sailor(5, stands([6, 6])), leaves([4])]).dump().lacks("pose 5").lacks("pose 3");
    s.frame(leaves([1])).gives(&["frame 104", "left Ship 1"]);

    at_sea(s, "a reset forgets parents", crewed()).reset(b![sea(), lamp(1, [1, 1]), sailor(2, stands([2, 2]))]);
    s.dump().lacks("pose").frame(leaves([1])).gives(&["frame 103", "left Lamp 1"]);
}

/// A motion record of sailor 2, with a horizon of 4, whose parent changed some ticks ago.
fn boarded(to: [i64; 2], changed: i64, teleported: Option<i64>) -> Bytes {
    let motion = teleport(stands(to)).gamma(4 + changed).flag(teleported.is_some());
    motions(1, 4, b![id_of(7, 2).u(2, 1).then(teleported.into_iter().fold(motion, Bits::gamma))])
}

pub fn datagrams(s: &mut Script) {
    let ashore = |s: &mut Script, name: &str, options: &[&str]| {
        begin(s, name, options, b![sea(), ship(1, sails([100, 50], [0, 0]), EAST), sailor(2, stands([98, 50]))]);
        s.message(base(101));
    };
    let (boards, after) =
        (|| hands(2, Some(1), 0, stands(off([-1, 0]))), |tick, first| Place { frame: 102, ..at(tick, first) });
    ashore(s, "a datagram overtakes a parent record", &[]);
    s.datagram(after(103, 0).only(boarded(off([0, 0]), 1, None))).gives(&["frame 103"]);
    s.datagram(after(104, 1).only(boarded(off([1, 0]), 2, None))).dump().has(&["entity 2 Sailor 0 {98,50}"]);
    is_at(s.frame(boards()).gives(&["frame 102", "updated Sailor 2"]), "2 1", [101, 50, 0]);
    for (tick, x) in [(101.5, 98.5), (102.5, 99.5), (103.5, 100.5)] {
        s.step(format!("draw {tick}")).has(&[&format!("at 2 {{1,0}} ~{x} ~50 ~0")]);
    }

    ashore(s, "a datagram follows a parent record", &[]);
    s.frame(boards()).datagram(after(103, 0).only(boarded(off([0, 0]), 1, None)));
    s.gives(&["frame 103", "updated Sailor 2"]).note("Its flag is no teleport.").step("draw 102.5");
    s.has(&["at 2 {0,0} ~99.5 ~50 ~0"]).note("But this is one.").datagram(after(104, 1).only(boarded(
        off([9, 0]),
        2,
        Some(0),
    )));
    s.step("draw 103.5")
        .has(&["at 2 {9,0} ~100 ~50 ~0"])
        .note("Once the frame is acknowledged, motions are relative again.");
    is_at(
        s.datagram(after(105, 2).only(motions(1, 1, b![id_of(7, 2).u(2, 1).then(nudge([0, 64]))]))),
        "2 1",
        [109, 51, 0],
    );

    ashore(s, "a datagram from before a parent record is late", &[]);
    let strays = motions(1, 1, b![id_of(7, 2).u(2, 1).then(full(stands([97, 50])))]);
    is_at(s.frame_after(2, boards()).datagram(at(102, 0).only(strays)).gives(&["frame 102"]), "2 1", [99, 50, 0]);

    ashore(s, "two parent records are overtaken", &[]);
    s.datagram(after(103, 0).only(boarded(off([0, 0]), 1, None)));
    s.datagram(Place { frame: 104, ..at(105, 1) }.only(boarded([20, 20], 1, None)));
    is_at(s.frame(boards()), "2 1", [100, 50, 0]).frame_after(2, hands(2, None, 0, stands([19, 20]))).dump();
    s.has(&["entity 2 Sailor 0 {20,20}"]);

    at_sea(s, "smooth fields do not wait", b![lamp(1, [9, 9]), ship(2, sails([9, 8], [0, 0]), EAST)])
        .message(base(101));
    let turns =
        b![id_of(7, 2).u(2, 2).then(teleport(sails(off([0, 2]), [0, 0]))).gamma(2).flag(false).flag(true), NORTH];
    s.datagram(after(103, 0).only(motions(1, 1, turns))).gives(&["frame 103", "updated Ship 2"]);
    s.dump().has(&[&format!("pose 2 - ~9 ~8 ~0 {LEFT} ~0 ~0 ~0")]);
    is_at(s.frame(hands(2, Some(1), 0, sails(off([0, 1]), [0, 0]))), "2 1", [9, 11, 0]);

    ashore(s, "a timeline keeps them too", &["timeline", "delay 2"]);
    s.time(150).datagram(after(103, 0).only(boarded(off([0, 0]), 1, None))).frame(boards()).time(230).step("timeline");
    s.has(&["frame 103", "frame 102", "updated Sailor 2"])
        .step("draw-timeline 102.5")
        .has(&["at 2 {0,0} ~99.5 ~50 ~0"]);
}

/// An Owner block for sailor 2, whose serial is 9.
fn owning(input: u8, position: Bytes) -> Bytes {
    tagged(6, b![0, input, 0, 1, 9, SAILOR, 3, position, 1, 7])
}

fn on(parent: u8, offset: [f32; 2]) -> Bytes {
    b![6, f32s([100.0, 53.0]), parent, 2, f32s(offset)]
}

pub fn owner_state(s: &mut Script) {
    at_sea(s, "an owned passenger", b![crewed(), owning(0, on(1, [3.0, 0.0]))]).dump();
    s.has(&["owned 9 Sailor 2 {100,53} pay=7", "owned-parent 9 1 {3,0}"]);
    s.note("The offset's step follows the position's.")
        .frame(tagged(13, b![0, 0, 0, [1 << 17, 0, 1 << 22, 0].map(zig)]));
    s.dump().has(&["owned 9 Sailor 2 {101,53} pay=7", "owned-parent 9 1 {4,0}"]);
    s.note("Each has its own form.").frame(owning(0, b![5, f64s([0.1, 0.2]), 1, 2, f32s([1.0, 2.0])])).dump();
    s.has(&["owned 9 Sailor 2 {0.1,0.2} pay=7", "owned-parent 9 1 {1,2}"]);
    s.frame(owning(0, b![6, f32s([1.0, 2.0]), 1, 1, f64s([2.0, -0.3])]));
    s.frame(tagged(13, b![0, 0, 0, [0, 0, 0, 1 << 20, 0, 0].map(zig)])).dump().has(&["owned-parent 9 1 {4,-0.3}"]);
    s.note("A datagram may name a parent that is not held yet.").message(base(105));
    let state = |position: Bytes| tagged(15, b![0, 0, 0, 0, position, 0]);
    let place = |tick, first| Place { base: 105, tick, first, frame: 105 };
    s.datagram(place(106, 0).only(state(on(77, [5.0, 6.0])))).dump().has(&["owned-parent 9 77 {5,6}"]);
    s.datagram(place(107, 1).only(state(b![2, f32s([8.0, 8.0])]))).dump().lacks("owned-parent");

    begin(s, "with three axes", &[], b![sky(), owning(0, b![5, f64s([1.0, 2.0, 3.0]), 0, 1, f64s([4.0, 5.0, 6.0])])]);
    s.dump().has(&["owned 9 Sailor 2 {1,2,3} pay=7", "owned-parent 9 0 {4,5,6}"]);

    at_sea(s, "a passenger predicts its offset", b![crewed(), lamp(3, [9, 9]), owning(0, on(1, [3.0, 0.0]))]);
    s.step("command 1 Walk 1 0").step("predict").gives(&["step 1", "predicted 0 ~4 ~0 ~0 ~3 ~0 ~0"]);
    s.note("The ship's motion is no correction.").frame(owning(0, b![6, f32s([101.0, 53.0]), 1, 2, f32s([3.0, 0.0])]));
    s.step("predict").gives(&["replay 1", "predicted 0 ~4 ~0 ~0 ~3 ~0 ~0"]);
    s.frame(owning(0, on(1, [3.0, 1.0]))).step("predict").gives(&["replay 1", "predicted 1 ~4 ~1 ~0 ~3 ~0 ~0"]);
    s.note("Another parent starts it afresh, however near.").frame(owning(0, on(3, [2.0, 1.0]))).step("predict");
    s.gives(&["replay 1", "predicted 1 ~3 ~1 ~0 ~3 ~1 ~0"])
        .note("So does none.")
        .frame(owning(0, b![2, f32s([1.0, 1.0])]));
    s.step("predict").gives(&["replay 1", "predicted 1 ~2 ~1 ~0 ~2 ~1 ~0"]);
}

pub fn malformed(s: &mut Script) {
    let here = || spot(off([0, 0]));
    let cases = [
        ("an id that is not held", aboard(9, 1), "not held"),
        ("a positionless child", hands(4, Some(1), 0, b![]), "positionless"),
        ("a positionless entity is detached", hands(4, None, 0, b![]), "positionless"),
        ("a positionless parent", hands(3, Some(4), 0, here()), "no position"),
        ("a parent that is not held", hands(3, Some(9), 0, here()), "not held"),
        ("a parent over 29 bits", hands(3, Some(0xffff_fffe), 0, here()), "not held"),
        ("a parent leaves", leaves([1]), "not held"),
        ("a new parent leaves", b![lamp(5, [0, 0]), hands(3, Some(5), 0, here()), leaves([5])], "not held"),
        ("a parent comes back with no position", b![leaves([1]), enters(b![1, NOTE])], "no position"),
        ("its own parent", hands(3, Some(3), 0, here()), "its own"),
        ("a cycle of two", hands(1, Some(2), 0, sails([0, 0], [0, 0])), "its own"),
        ("a cycle that enters", b![chain(10..=12), aboard(10, 12)], "its own"),
        ("nine ancestors", chain(10..=19), "8 ancestors"),
        ("no parent", tagged(18, b![3]), "too soon"),
        ("no flags", aboard(3, 1), "too soon"),
        ("a short position", hands(3, Some(1), 0, b![0, 0, 0]), "too soon"),
        ("an offset past the last", hands(2, Some(1), 0, point(15, [16385, 0])), "outside"),
        ("an owned position of form 4", owning(0, b![4, 1, 2, f32s([0.0; 2])]), "form"),
        ("an owned position of form 7", owning(0, b![7, f32s([0.0; 2]), 1, 2, f32s([0.0; 2])]), "form"),
        ("an owned parent over 29 bits", owning(0, b![6, f32s([0.0; 2]), var(1 << 29), 2, f32s([0.0; 2])]), "29 bits"),
        ("an owned offset of form 0", owning(0, b![6, f32s([0.0; 2]), 1, 0]), "offset"),
        ("an owned offset of form 6", owning(0, b![6, f32s([0.0; 2]), 1, 6, f32s([0.0; 2])]), "form"),
        ("an owned offset that is NaN", owning(0, on(1, [f32::NAN, 0.0])), "NaN"),
        ("a step with no offset", b![owning(0, on(1, [0.0; 2])), tagged(13, b![[0; 5]])], "too soon"),
    ];
    for (name, blocks, cause) in cases {
        at_sea(s, name, b![crewed(), lamp(3, [9, 9]), enters(b![4, NOTE])]).frame(blocks).is_refused(cause);
    }
    for (name, block) in [
        ("a deep chain gets a parent", hands(10, Some(3), 0, here())),
        ("a deep chain gets a child", hands(3, Some(18), 0, here())),
        ("two chains are joined", hands(20, Some(14), 0, here())),
    ] {
        at_sea(s, name, b![lamp(3, [9, 9]), chain(10..=18), chain(20..=24)]).frame(block).is_refused("8 ancestors");
    }
    s.case("an owned child in no realm")
        .admit(welcome())
        .reset(b![crate::world::nowhere(), owning(0, on(1, [0.0; 2]))]);
    s.is_refused("realm");
    at_sea(s, "no teleport after its flag", crewed()).message(base(101));
    let cut = b![id_of(7, 2).u(2, 1).then(teleport(stands([0, 0]))).gamma(1).flag(true)];
    s.datagram(at(102, 0).only(motions(1, 1, cut))).is_refused("too soon");

    let angle = || tagged(16, b![8]);
    let facings = [
        ("a facing past the fields", field("v", 0, angle()), 1),
        ("a facing that is a number", field("v", 0, plain(13)), 0),
        ("a facing that is a list", field("v", 0, tagged(23, b![1, angle()])), 0),
        ("a facing that only enters", field("v", 1, angle()), 0),
        ("a facing for the team", field("v", 4, angle()), 0),
    ];
    for (name, field, facing) in facings {
        let catalog = b![world_section(), faced("A", 2, &[field], facing)];
        s.case(name).open().message(Welcome { catalog, ..welcome() }.body()).is_refused("facing");
    }
}
