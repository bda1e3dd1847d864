//! Entities, events, owner state and realms.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

const ON_PLANET: [&str; 2] = ["realm 7 planet 42 16 {0,0} {1024,512} {64}", "view player 2 {192} {208} 0 1"];

pub fn entities(s: &mut Script) {
    s.case("enter update leave").admit(welcome());
    let last_id = (1 << 29) - 1;
    let all = b![house(9, [64, 128], 3), hero(1, 500, [640, 320], 0), item(last_id, 501, -2), wolf(0, [0, 32768])];
    s.reset(b![planet(), enters(all)]);
    s.gives(&["frame 101 reset", "entered Hero 1", "entered House 9", "entered Item 536870911", "entered Wolf 0"]);
    s.dump().gives(&[
        "store tick=101 complete=1 applied=0 lost=0 repeats=0",
        ON_PLANET[0],
        ON_PLANET[1],
        "entity 0 Wolf 0 {0,512}",
        "entity 1 Hero 500 {10,5} health=100 target=0 name=x416e61",
        "entity 9 House 0 {1,2} town=3",
        "entity 536870911 Item 501 - bag=-2",
    ]);
    s.frame_after(4, updates(b![marked(1, "1 10"), 77, marked(last_id, "1"), zig(5)]));
    s.gives(&["frame 105", "updated Hero 1", "updated Item 536870911"]);
    s.dump().has(&["entity 1 Hero 500 {10,5} health=77 target=0 name=x416e61", "entity 536870911 Item 501 - bag=5"]);
    s.frame(leaves([last_id, 0])).gives(&["frame 106", "left Item 536870911", "left Wolf 0"]);
    s.dump().lacks("entity 0").lacks("entity 536870911");
    s.note("A frame without the flag withdraws completeness.");
    s.message(frame(0, 1, b![])).gives(&["frame 107"]);
    s.dump().has(&["store tick=107 complete=0 applied=0 lost=0 repeats=0"]);
    s.frame(b![]).dump().has(&["store tick=108 complete=1 applied=0 lost=0 repeats=0"]);

    let houses =
        |ids: std::ops::Range<u16>| enters(ids.flat_map(|id| house(id.into(), [64 * id, 0], id as u8)).collect());
    s.play("lists are the net effect", houses(1..6));
    let set_town = |id, town: u8| b![marked(id, "1"), town];
    s.frame(updates(b![set_town(3, 30), set_town(2, 20), set_town(3, 31)])).gives(&["frame 102", "updated House 3 2"]);
    s.dump().has(&["entity 3 House 0 {3,0} town=31"]);
    s.frame(b![houses(6..8), updates(b![set_town(6, 60), set_town(1, 10)]), leaves([7, 1])]);
    s.gives(&["frame 103", "entered House 6", "left House 1"]);
    s.note("An id is used again within a frame, by its own archetype and by another.");
    s.frame(b![leaves([2, 4]), enters(b![house(2, [0, 0], 99), wolf(4, [64, 64])])]);
    s.gives(&["frame 104", "entered House 2", "left House 2 4", "entered Wolf 4"]);
    s.note("An update may carry nothing, and a block may be empty.");
    s.frame(b![updates(b![marked(5, "0"), marked(3, "0")]), enters(b![]), leaves([]), updates(b![])]);
    s.gives(&["frame 105", "updated House 5 3"]).dump();
    s.has(&["entity 2 House 0 {0,0} town=99", "entity 5 House 0 {5,0} town=5", "entity 6 House 0 {6,0} town=60"]);

    s.play("rows keep their values as others leave", houses(1..41));
    s.frame(leaves([1, 40, 20, 39, 2, 17, 16, 33])).frame(updates(set_town(38, 0))).frame(houses(41..44));
    s.dump().has(&["entity 37 House 0 {37,0} town=37", "entity 38 House 0 {38,0} town=0"]);

    let far = (1 << 53) - 1;
    s.play("references", enters(hero(1, 500, [0, 0], far)));
    let resolve = format!("resolve {far}");
    s.step(&resolve).gives(&["resolved -"]).step("resolve 0").gives(&["resolved -"]);
    s.frame(enters(item(2, far, 0))).step(&resolve).gives(&["resolved 2"]);
    s.note("The id goes to another entity, and the reference does not follow it.");
    s.frame(leaves([2])).frame(enters(item(2, 502, 0))).step(&resolve).gives(&["resolved -"]);
    s.frame(enters(item(3, far, 0))).step(&resolve).gives(&["resolved 3"]);
    s.dump().has(&["entity 1 Hero 500 {0,0} health=100 target=9007199254740991 name=x416e61"]);
    s.note("A serial survives a reset, and an id does not.");
    s.reset(b![nowhere(), enters(item(1, far, 0))]).step(&resolve).gives(&["resolved 1"]);
    s.step("resolve 500").gives(&["resolved -"]);
}

pub fn events(s: &mut Script) {
    let chat = |from, text| event(0, b![var(from), sized(text)]);
    s.play("events", b![]);
    s.frame(b![chat(500, "hi"), event(1, b![]), enters(wolf(1, [0, 0])), chat(0, "")]);
    s.gives(&["frame 102", "entered Wolf 1", "event Chat 500 x6869", "event Spark", "event Chat 0 x"]);
    s.frame(tagged(8, var(300))).gives(&["frame 103"]);
    s.frame(b![tagged(8, var(1)), tagged(8, var(2))]);
    s.dump().has(&["store tick=104 complete=1 applied=0 lost=303 repeats=0"]);
    s.reset(b![cave(), chat(1, "a")]).gives(&["frame 105 reset", "event Chat 1 x61"]);
    s.dump().has(&["store tick=105 complete=1 applied=0 lost=303 repeats=0"]);
    s.note("Two frames in one read each have their own events.");
    s.recv(b![sized(frame(COMPLETE, 1, chat(2, "b"))), sized(frame(COMPLETE, 1, chat(3, "c")))]);
    s.gives(&["frame 106", "event Chat 2 x62", "frame 107", "event Chat 3 x63"]);
}

pub fn owner_state(s: &mut Script) {
    s.play("owner state", enters(hero(1, 500, [640, 320], 0)));
    s.frame(owner(0, &[b![var(500), HERO, 2, 1, f64s([10.001, 5.002]), 0b11, var(70_000), 9]])).gives(&["frame 102"]);
    s.dump().has(&["owned 500 Hero 1 {10.001,5.002} gold=70000 mana=9"]);
    s.note("Only what changed comes again.");
    s.frame(owner(0, &[b![var(500), HERO, 2, 2, f32s([10.5, -0.25]), 0b10, 8]]));
    s.dump().has(&["owned 500 Hero 1 {10.5,-0.25} gold=70000 mana=8"]);
    s.note("It stays owned when it is not held. An archetype with no owner fields has no mask.");
    s.frame(b![leaves([1]), owner(0, &[b![var(600), ITEM, 1, 0], b![var(500), HERO, 0, 0, 0]])]);
    s.dump().gives(&[
        "store tick=104 complete=1 applied=0 lost=0 repeats=0",
        ON_PLANET[0],
        ON_PLANET[1],
        "owned 600 Item 0 -",
        "owned 500 Hero - - gold=70000 mana=8",
    ]);
    s.frame(owner(0, &[b![var(500), HERO, var(1 << 29), 0, 0b01, 1]]));
    s.dump().has(&["owned 500 Hero 536870911 - gold=1 mana=8"]).lacks("owned 600");
    s.frame(b![]).dump().has(&["owned 500 Hero 536870911 - gold=1 mana=8"]);
    s.reset(cave()).dump().lacks("owned");
    s.frame(owner(0, &[b![var(500), HERO, 4, 1, f64s([-1.0, 2.0, -3.0]), 0b11, 1, 2]]));
    s.dump().has(&["owned 500 Hero 3 {-1,2,-3} gold=1 mana=2"]);
    s.frame(owner(0, &[])).dump().lacks("owned");

    let [near, far] = [1.0, 1.0 + 2f64.powi(-20) + 2f64.powi(-52)];
    let double = b![var(500), HERO, 0, 1, f64s([near, far]), 0b11, 1, 2];
    s.play("steps", owner(0, &[b![7, WOLF, 0, 2, f32s([1.0, 2.0])], b![8, ITEM, 0, 0], double]));
    s.note("Two words for the first, none for the second, and four for the third, with no carry between them.");
    s.frame(owner_step(0, &[1 << 22, -(1 << 23), 1, 1, -2, 0])).gives(&["frame 102"]).dump();
    let borrowed = 1.0 + 2f64.powi(-19) - 2f64.powi(-52);
    let hero = format!("owned 500 Hero - {{{far},{borrowed}}} gold=1 mana=2");
    s.has(&["owned 7 Wolf - {1.5,1}", "owned 8 Item - -", &hero]);
    s.note("A step may be the count alone, which settles commands.");
    s.time(10).step("command 1 Move 0 0").step("command 2 Move 0 0").step("command 3 Move 0 0").step("take");
    s.frame(owner_step(1, &[])).gives(&["frame 103", "command 1 applied"]);
    s.frame(owner_step(2, &[])).gives(&["frame 104", "command 2 applied", "command 3 applied"]);
    s.dump().has(&["store tick=104 complete=1 applied=3 lost=0 repeats=0", "owned 7 Wolf - {1.5,1}", &hero]);
    s.note("It goes by the form and the order last listed, and wraps. What follows the last word is ignored.");
    s.frame(owner(3, &[b![var(500), HERO, 0, 2, f32s([-4.0, 4.0]), 0], b![7, WOLF, 0, 0]]));
    s.frame(owner_step(0, &[i32::MIN, i32::MIN, 9])).dump();
    s.has(&["owned 500 Hero - {4,-4} gold=1 mana=2", "owned 7 Wolf - -"]);
    s.reset(b![cave(), owner_step(1, &[])]).dump().has(&["store tick=107 complete=1 applied=4 lost=0 repeats=0"]);
    s.frame(b![owner(4, &[b![7, WOLF, 0, 1, f64s([1.0; 3])]]), owner_step(0, &[0, 1 << 20, 0, 0, 0, -(1 << 20)])]);
    s.dump().has(&["owned 7 Wolf - {2,1,0.5}"]);

    let most: Vec<_> = (1..=64).map(|serial| b![var(serial), WOLF, 0, 0]).collect();
    s.play("the most that may be owned", owner(0, &most)).dump().has(&["owned 64 Wolf - -"]);
}

pub fn realms(s: &mut Script) {
    let state = b![groups([(0, TOWNS, 3), (3, TOWNS, 2)]), aggregate(0, 256.0, 2, b![0, 0, WOLF, 5])];
    s.play("switches", b![enters(b![wolf(1, [64, 64]), item(2, 501, 0)]), state]);
    s.note("A reset empties everything and lists no leaves. Positions here have 20 bits, in 3 bytes.");
    s.reset(b![cave(), enters(b![1, HOUSE, [0, 0x10, 0], [0, 0, 8], [0, 0, 0], 5])]);
    s.gives(&["frame 102 reset", "entered House 1"]).sends(&[ack(2, 102)]);
    s.dump().gives(&[
        "store tick=102 complete=1 applied=0 lost=0 repeats=0",
        "realm 8 cave 18446744073709551615 20 {-128,-64,-32} {0,192,32} {16}",
        "view player 1 {0} {0} 0 1",
        "entity 1 House 0 {-127,64,-32} town=5",
    ]);
    s.note("Outside any realm there are only positionless entities.");
    s.reset(b![nowhere(), enters(item(1, 501, 4))]).dump().gives(&[
        "store tick=103 complete=1 applied=0 lost=0 repeats=0",
        "view - 0 {0} {0} 0 1",
        "entity 1 Item 501 - bag=4",
    ]);
    s.reset(planet()).reset(planet()).gives(&["frame 105 reset"]).dump().has(&ON_PLANET).lacks("entity");
    s.frame(view(1, 3, [300.5, 0.0], 2)).dump().has(&["view camera 3 {300.5} {0} 2 1"]);

    s.case("widths").admit(welcome());
    let realm = |bits: u8, bounds| b![tagged(1, b![2, var(u64::MAX), 0, 0, bits, f64s(bounds), [1; 4]]), sphere()];
    s.reset(b![realm(8, [0.0, 0.0, 64.0, 128.0, 0.5]), enters(b![1, HOUSE, 3, 255, 0])]).dump();
    s.has(&["realm 18446744073709551615 - 0 8 {0,0} {64,128} {0.5}", "entity 1 House 0 {1.5,127.5} town=0"]);
    s.reset(b![realm(32, [0.0, 0.0, 4294967296.0, 1.0, 1e6]), enters(b![1, HOUSE, [255; 4], [1, 0, 0, 0], 0])]);
    s.dump().has(&["entity 1 House 0 {4294967295,1} town=0"]);
    s.note("A quantum that is no power of two, so the order of the arithmetic shows.");
    s.reset(b![realm(13, [-0.1, 0.7, 999.9, 333.3, 10.0]), enters(house(1, [8191, 1237], 0))]).dump();
    let quantum = (999.9 - -0.1) / 8192.0;
    s.has(&[&format!("entity 1 House 0 {{{},{}}} town=0", -0.1 + 8191.0 * quantum, 0.7 + 1237.0 * quantum)]);

    s.case("the epoch wraps").admit(welcome());
    s.message(reset(0, 255, 1, planet())).sends(&[ack(255, 101)]);
    s.message(reset(0, 0, 1, planet())).message(frame(0, 1, b![])).sends(&[ack(0, 103)]);
}
