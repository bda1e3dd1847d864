//! Greetings, catalogs, parts, closing and resuming.

use super::script::{EMPTY, Script};
use super::sending::{command, drawn_at};
use crate::assemble::*;
use crate::replay::spelling::hex;
use crate::world::*;

pub fn greeting(s: &mut Script) {
    s.case("greeting").sends(&[]).step("open").sends(&[hello("", b"", b"", b"", 0)]).sends(&[]);
    s.message(welcome().body()).gives(&["welcome new"]).sends(&[]).dump().gives(&[EMPTY]);
    s.note("A Ping is acknowledged, with 0 before the first frame. It does not move the frames' tick.");
    s.message(ping(103)).gives(&[]).sends(&[ack_with(0, 0, 0, 103, 0)]);
    s.message(reset(0, 9, 5, planet())).gives(&["frame 105 reset"]).sends(&[ack(9, 105)]).sends(&[]);
    s.note("One Ack covers everything before it.");
    s.recv(b![sized(frame(0, 1, b![])), sized(ping(107)), sized(frame(0, 200, b![]))]);
    s.gives(&["frame 106", "frame 306"]).sends(&[ack(9, 306)]);
    s.step("close").gives(&["ended"]).sends(&[b![6]]).dump().gives(&[EMPTY]);

    let (kind, token) = ("é".repeat(32), [0xff; 4096]);
    s.case("the longest kind and token").step(format!("option kind {}", hex(&kind)));
    s.step(format!("option token {}", hex(token))).step("open").sends(&[hello(&kind, &token, b"", b"", 0)]);

    let stream = b![sized(welcome().body()), sized(reset(0, 0, 1, planet()))];
    let (start, rest) = stream.split_at(1);
    let (middle, end) = rest.split_at(rest.len() - 1);
    s.case("messages cut anywhere").open().recv(start.into()).gives(&[]);
    s.recv(middle.into()).gives(&["welcome new"]).recv(end.into()).gives(&["frame 101 reset"]);

    s.case("a padded integer is its value").admit(welcome());
    s.recv(b![0x8c, 0x80, 0, 2, 0xe5, [0x80; 8], 0, 0]).gives(&[]).sends(&[ack_with(0, 0, 0, 101, 0)]);

    s.play("what an ack says", b![]).frame(runner()).time(30).sends(&[ack_with(1, 102, 1, 0, 30)]);
    s.note("It speaks of the last frame or Ping, and never of a Heartbeat.");
    s.frame(b![]).time(100).message(ping(107)).time(110).message(heartbeat(5)).time(2100);
    s.sends(&[ack_with(1, 103, 1, 4, 2000)]).message(ping(50)).sends(&[ack_with(1, 103, 1, 0, 0)]);
    s.note("The flag is for any held entity that has a velocity.");
    s.records(record(1, full(stand(10)), "")).sends(&[ack(1, 104)]);
    s.records(record(1, nudge([0, 1]), "")).sends(&[ack_with(1, 105, 1, 0, 0)]);
    s.frame(enters(b![2, WOLF, run(0, 1, 0)])).frame(leaves([1])).sends(&[ack_with(1, 107, 1, 0, 0)]);
    s.frame(leaves([2])).sends(&[ack(1, 108)]).frame(runner()).reset(planet()).sends(&[ack(2, 110)]);

    s.case("a heartbeat is not acknowledged and moves no tick").admit(welcome()).message(heartbeat(0)).gives(&[]);
    s.message(heartbeat(3)).sends(&[]).message(reset(0, 0, 4, planet())).gives(&["frame 104 reset"]).step("take");
    s.message(heartbeat(1)).message(heartbeat(2)).gives(&[]).sends(&[]);
    s.dump().has(&["store tick=104 complete=0 applied=0 lost=0 repeats=0"]);
    s.message(frame(0, 3, b![])).gives(&["frame 107"]).message(heartbeat((1 << 53) - 108)).gives(&[]);

    s.case("the measure of the link").step("link").gives(&["link -"]).admit(welcome()).message(ping(100));
    s.step("link").gives(&["link -"]).message(measure(100, 805, 31, 51)).step("link").gives(&["link ~80.5 ~3.1 ~0.2"]);
    s.message(hitch(100)).step("link").gives(&["link ~80.5 ~3.1 ~0.2"]);
    s.message(b![2, 100, 3, var(u32::MAX.into()), 0, 255]).step("link").gives(&["link ~429496729.5 ~0 ~1"]);
    s.message(close(9, 0, "")).admit(welcome()).step("link").gives(&["link -"]);

    for version in [1, 3] {
        s.case(&format!("version {version}")).open().message(b![1, version, b"anything"]).gives(&["down version stop"]);
    }
}

pub fn catalogs(s: &mut Script) {
    s.case("decoded").admit(welcome()).step("catalog").gives(&[
        "world 20 10 3 8",
        "archetype Hero 2 1 1 health:0:2 target:0:24 name:1:21(16) gold:2:10(32) mana:2:2 plan:3:2",
        "archetype House 1 0 1 town:0:2",
        "archetype Item 0 1 1 bag:0:11(64)",
        "archetype Wolf 2 0 1",
        "command Move {30} x:0:6 y:0:6",
        "command Say {2.5} text:0:21(64)",
        "event Chat 1 from:0:24 text:0:21(64)",
        "event Spark 0",
        "set bags 1 1 1 2.0",
        "set news 2 0 0",
        "set towns 0 0 0 1.0 0.0",
        "kind cave",
        "kind planet",
        "profile camera",
        "profile player",
    ]);

    let without_catalog = Welcome { catalog: b![], ..welcome() };
    let offer = [hello("", b"", &HASH, b"", 0)];
    s.case("kept for the next session").admit(welcome()).message(close(9, 0, ""));
    s.step("open").sends(&offer).message(without_catalog.body()).gives(&["welcome new"]);
    s.reset(b![planet(), enters(wolf(1, [0, 0]))]).gives(&["frame 101 reset", "entered Wolf 1"]);

    let cached = format!("option cached {} {}", hex(HASH), hex(saved_catalog()));
    s.case("from an earlier run").step(&cached).step("open").sends(&offer);
    s.message(without_catalog.body()).gives(&["welcome new"]).step("catalog").has(&["archetype Wolf 2 0 1"]);

    let mut flipped = saved_catalog();
    // The tick rate, so it still decodes.
    flipped[2] ^= 1;
    for (name, hash, saved) in [
        ("a cache with a flipped bit", HASH, flipped),
        ("a cache that is cut after a section", HASH, world_section()),
        ("a cache with no checksum", HASH, catalog()),
        ("a cache with another hash", *b"catalog2", saved_catalog()),
    ] {
        s.case(name).step(format!("option cached {} {}", hex(hash), hex(saved)));
        s.step("open").sends(&[hello("", b"", b"", b"", 0)]).message(welcome().body()).gives(&["welcome new"]);
    }

    let other = b![tagged(1, b![var(1000), 1, 1, 0]), archetype("Bird", 0, 0, &[])];
    s.case("replaced").step(&cached).admit(Welcome { hash: *b"catalog2", catalog: other, ..welcome() });
    s.step("catalog").gives(&["world 1000 1 1 0", "archetype Bird 0 0 1"]);
    s.reset(b![nowhere(), enters(b![1, 0])]).gives(&["frame 101 reset", "entered Bird 1"]);
    s.message(close(9, 0, "")).step("open").sends(&[hello("", b"", b"catalog2", b"", 0)]);

    s.case("expected").step(format!("option expect {}", hex(HASH))).admit(welcome());
    s.case("unexpected").step(format!("option expect {}", hex(b"catalog2"))).open();
    s.message(welcome().body()).gives(&["down schema stop"]);
}

pub fn growth(s: &mut Script) {
    let more = b![b"more"];
    s.case("unknown messages").open().message(b![99]).message(b![0, more]).gives(&[]);
    s.message(b![Welcome { flags: 0xfc, ..welcome() }.body(), more]).gives(&["welcome new"]);
    s.message(b![127, more]).gives(&[]).sends(&[]).message(b![2, 100, 0xfc, more]);
    s.sends(&[ack_with(0, 0, 0, 100, 0)]).message(b![measure(100, 10, 0, 0), more]).message(b![heartbeat(0), more]);
    s.step("link").gives(&["link ~1 ~0 ~0"]);
    s.message(reset(0x60, 0, 1, planet())).gives(&["frame 101 reset"]);
    s.dump().has(&["store tick=101 complete=0 applied=0 lost=0 repeats=0"]);
    s.message(b![close(7, 1, "bye"), more]).gives(&["ended", "down closed 7 1 stop"]);

    s.play("unknown blocks", b![]);
    let unknown = [0, 15, 64, 255, 256 + 3, u32::MAX.into()].map(|kind| tagged(kind, more.clone()));
    s.frame(b![unknown, enters(wolf(1, [0, 0])), plain(99)]).gives(&["frame 102", "entered Wolf 1"]);
    s.note("So are unknown subjects of refusals, changes of groups, observers and flags.");
    s.frame(b![tagged(9, b![4]), groups([(4, TOWNS, 1), (255, 99, 1), (0, TOWNS, 2)]), view(0, 9, [1.0, 2.0], 255)]);
    s.gives(&["frame 103", "group towns complete 2"]);
    s.frame(b![aggregate(0, 8.0, 2, b![0, 0, WOLF, 1]), aggregate(0xfe, 8.0, 2, b![])]);
    s.dump().has(&["view - 9 {1} {2} 255 1", "tile 0 0 0 Wolf 1"]);

    s.case("longer blocks").admit(welcome());
    s.step("subscribe 1 bags 1").step("subscribe 2 bags 2").step("take");
    let blocks = [
        (1, b![2, 7, 0, 0, 8, f64s([0.0, 0.0, 1.0, 1.0, 1.0]), [1; 4]]),
        (5, b![0, 1, f64s([0.0; 2]), 0, 1]),
        (6, b![0, 1, 9, WOLF, 0, 0]),
        (7, b![1]),
        (8, b![4]),
        (9, b![1, 1, 4]),
        (10, b![2, 0]),
        (13, b![0]),
    ];
    s.reset(b![blocks.map(|(kind, content)| tagged(kind, b![content, more]))]);
    s.gives(&["frame 101 reset", "event Spark", "request 1 rejected 4", "request 2 applied"]);
    s.dump().has(&["store tick=101 complete=1 applied=0 lost=4 repeats=0", "owned 9 Wolf - -"]);
    s.reset(b![tagged(1, b![0, more]), sphere()]).dump().lacks("realm");

    let fields = [
        field("team", 200, plain(2)),
        field("size", 0, tagged(10, b![8, more])),
        field("mood", 0, tagged(128, more.clone())),
        field("wing", 1, tagged(2, more.clone())),
        field("song", 0, tagged(23, b![2, plain(u32::MAX.into()), more])),
        field("yaw", 0, tagged(16, b![8, more])),
    ];
    let later = b![
        tagged(2, more.clone()),
        tagged(3, b![sized("Bird"), 0, 0xfe, counted(&fields), 2, 5, more]),
        plain(0),
        tagged(7, b![sized("Caw"), 0xfe, 0, more]),
        tagged(9, b![sized("flocks"), 1, 0xfc, 0, more]),
        tagged(13, b![sized("watcher"), more]),
        tagged(1, b![20, 10, 3, 8, more]),
        plain(1 << 31),
    ];
    s.case("a later catalog").admit(Welcome { catalog: later, ..welcome() }).step("catalog").gives(&[
        "world 20 10 3 8",
        "archetype Bird 0 0 2 team:3:2 size:0:10(8) mood:0:22(1048576) wing:1:2 song:0:23(2,22(1048576)) yaw:0:16(8)",
        "facing Bird yaw",
        "event Caw 0",
        "set flocks 1 0 0",
        "profile watcher",
    ]);
    s.note("Marks count only the fields of audience 0.");
    s.reset(b![nowhere(), enters(b![1, 0, 5, sized("a"), 6, 0, 0])]).frame(updates(b![
        marked(1, "1 0010"),
        2,
        sized("b")
    ]));
    s.dump().has(&["entity 1 Bird 0 - size=5 mood=x61 wing=6 song=[x62] yaw={0}"]);
}

pub fn parts(s: &mut Script) {
    let body = reset(0, 1, 1, b![planet(), enters(b![wolf(1, [64, 64]), house(2, [128, 0], 1)])]);
    s.case("parts").admit(Welcome { max_frame: body.len() as u64, ..welcome() });
    s.message(b![4, &body[..1]]).message(b![4]).message(b![4, &body[1..30]]).gives(&[]).sends(&[]);
    s.note("Other messages may come between them.");
    s.message(ping(100)).message(b![99]).message(heartbeat(0)).sends(&[ack_with(0, 0, 0, 100, 0)]);
    s.dump().gives(&[EMPTY]);
    s.message(b![5, &body[30..]]).gives(&["frame 101 reset", "entered House 2", "entered Wolf 1"]);
    s.sends(&[ack(1, 101)]).dump().has(&["entity 1 Wolf 0 {1,1}"]);
    s.message(b![5, frame(0, 1, leaves([1]))]).gives(&["frame 102", "left Wolf 1"]);
    s.message(b![4, frame(0, 1, leaves([2]))]).message(b![5]).gives(&["frame 103", "left House 2"]);
    s.message(frame(0, 1, b![])).gives(&["frame 104"]);

    s.play("half a frame goes with its link", b![]).message(b![4, &body[..30]]).recv(b![50, 5, 1]).step("lost");
    s.open().message(resumed(110, [1, 1]).body()).gives(&["welcome resumed"]);
    s.message(body).has(&["frame 111 reset"]);
}

pub fn closing(s: &mut Script) {
    for reason in (0..=12).chain([1000]) {
        let next = if [3, 6, 8, 9, 10].contains(&reason) { "retry" } else { "stop" };
        let down = format!("down closed {reason} 4000000000 {next}");
        s.case(&format!("reason {reason} in place of a welcome")).open();
        s.message(close(reason, 4_000_000_000, "why")).gives(&[&down]);
        s.play(&format!("reason {reason} in a session"), enters(wolf(1, [0, 0])));
        s.message(close(reason, 4_000_000_000, "")).gives(&["ended", &down]).dump().gives(&[EMPTY]);
    }

    s.play("nothing after a close counts", b![]);
    s.recv(b![sized(frame(0, 1, b![])), sized(close(7, 0, "")), sized(frame(0, 1, b![])), 0]);
    s.gives(&["frame 102", "ended", "down closed 7 0 stop"]).sends(&[]);

    s.play("silence", b![]).time(8000).message(ping(260)).time(16_500).gives(&[]).time(17_500).gives(&[]);
    s.time(18_600).gives(&["down lost retry"]);
    s.case("silence in place of a welcome").open().time(9500).gives(&[]).time(10_600).gives(&["down lost retry"]);

    s.play("leaving sends the last commands", b![]).time(10).step("command 1 Move 1 2").step("subscribe 1 bags 1");
    s.step("close").gives(&["ended", "command 1 dropped", "request 1 dropped"]);
    s.sends(&[command(1, 101, drawn_at(10), b![0, 1, 2]), b![6]]);
}

pub fn resume(s: &mut Script) {
    let state = b![enters(wolf(1, [64, 64])), groups([(0, TOWNS, 3), (3, TOWNS, 2)])];
    s.play("resumed", state.clone()).time(10);
    s.step("command 1 Move 1 1").step("command 2 Move 2 2").step("subscribe 1 bags 1").step("subscribe 2 bags 2");
    let second = command(2, 101, drawn_at(10), b![0, 2, 2]);
    s.sends(&[
        command(1, 101, drawn_at(10), b![0, 1, 1]),
        second.clone(),
        request(1, 1, BAGS, 1),
        request(2, 1, BAGS, 2),
    ]);
    s.step("lost").gives(&["down lost retry"]).dump().lacks("complete");
    s.has(&["store tick=101 complete=0 applied=0 lost=0 repeats=0", "entity 1 Wolf 0 {1,1}", "left-out towns 2"]);
    s.note("What is queued meanwhile waits for the Welcome.");
    s.time(2010).step("command 3 Move 3 3").step("unsubscribe 3 bags 1").sends(&[]);
    s.step("open").sends(&[hello("", b"", &HASH, &TOKEN, 101)]);
    s.message(resumed(141, [2, 2]).body()).gives(&["welcome resumed"]);
    s.sends(&[second, command(3, 101, drawn_at(2010), b![0, 3, 3]), request(2, 1, BAGS, 2), request(3, 0, BAGS, 1)]);
    s.dump().has(&["entity 1 Wolf 0 {1,1}"]);
    s.note("The first frame is a reset, of any epoch.");
    s.message(reset(COMPLETE, 77, 1, b![planet(), owner(3, &[]), answer(1, 0), answer(2, 0)])).gives(&[
        "frame 142 reset",
        "command 1 applied",
        "command 2 applied",
        "command 3 applied",
        "request 1 applied",
        "request 2 applied",
    ]);
    s.sends(&[ack(77, 142)]).dump().lacks("entity");
    s.note("Each Welcome brings the next token.");
    s.step("lost").step("open").sends(&[hello("", b"", &HASH, b"resume-token-two", 142)]);

    let again = [hello("", b"", &HASH, &TOKEN, 101)];
    let afresh = [hello("", b"", &HASH, b"", 0)];
    s.play("the token is not accepted", state.clone()).time(10).step("command 1 Move 0 0").step("subscribe 1 bags 1");
    s.step("lost").step("open").sends(&again).message(Welcome { catalog: b![], ..welcome() }.body());
    s.gives(&["ended", "welcome new", "command 1 dropped", "request 1 dropped"]).sends(&[]).dump().gives(&[EMPTY]);
    s.step("subscribe 1 bags 9").sends(&[request(1, 1, BAGS, 9)]);

    s.play("failed attempts leave the token unspent and do not extend the grace", state.clone());
    s.step("subscribe 1 bags 1").time(1000).step("lost").time(20_000);
    s.step("open").sends(&again).message(close(8, 0, "")).gives(&["down closed 8 0 retry"]);
    s.step("open").sends(&again).step("lost").gives(&["down lost retry"]);
    s.time(30_990).gives(&[]).time(31_010).gives(&["ended", "request 1 dropped"]).dump().gives(&[EMPTY]);
    s.step("open").sends(&afresh);

    s.play("a rejection ends the waiting session", state).step("lost").open();
    s.message(close(2, 401, "")).gives(&["ended", "down closed 2 401 stop"]).dump().gives(&[EMPTY]);

    s.case("no token").admit(Welcome { token: b![], grace_ms: 0, ..welcome() }).reset(planet());
    s.step("lost").gives(&["ended", "down lost retry"]).dump().gives(&[EMPTY]).step("open").sends(&afresh);
}
