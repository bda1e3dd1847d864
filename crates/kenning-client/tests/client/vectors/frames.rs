//! A frame's header, and the ids and marks of its update records.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

pub fn frames(s: &mut Script) {
    headers(s);
    ids(s);
    marks(s);
}

fn set_town(id: Bits, town: u8) -> Bytes {
    b![id.then(unchanged()).flag(true), town]
}

fn headers(s: &mut Script) {
    s.play("every flag", enters(house(1, [0, 0], 0)));
    let (mut tick, mut span, mut width, mut epoch) = (101, 1, 7, 1);
    for flags in 0..32u8 {
        let has = |flag: u8| flags & flag != 0;
        if has(1) && !has(16) {
            continue;
        }
        let format = has(8).then(|| (2 + u64::from(flags % 3), 2 + flags % 5));
        (span, width) = format.unwrap_or((span, width));
        let step = has(4).then_some(130);
        (tick, epoch) = (tick + step.unwrap_or(span), epoch + u8::from(has(1)));
        let (records, blocks) = match has(1) {
            true => (b![], Some(b![planet(), enters(house(1, [0, 0], flags))])),
            false => (set_town(id_of(width.into(), 1), flags), has(16).then(|| event(1, b![]))),
        };
        s.message(Frame { flags: flags & 2, epoch: has(1).then_some(epoch), format, step, records, blocks }.body());
        if has(16) && !has(1) {
            s.gives(&[&format!("frame {tick}"), "updated House 1", "event Spark"]);
        }
        let store = format!("store tick={tick} complete={} applied=0 lost=0 repeats=0", u8::from(has(2)));
        s.dump().has(&[&store, &format!("entity 1 House 0 {{0,0}} town={flags}")]);
    }

    s.play("leading records come before the blocks", enters(house(1, [0, 0], 0)));
    let blocks = Some(updates(set_town(id_of(7, 1), 2)));
    s.message(Frame { records: set_town(id_of(7, 1), 1), blocks, ..Frame::default() }.body());
    s.dump().has(&["entity 1 House 0 {0,0} town=2"]);
    s.note("A length may be followed by no blocks.");
    s.message(Frame { records: set_town(id_of(7, 1), 3), blocks: Some(b![]), ..Frame::default() }.body());
    s.gives(&["frame 103", "updated House 1"]);

    s.play("a new link has the first span and id width", b![]);
    s.message(Frame { format: Some((5, 3)), ..Frame::default() }.body()).gives(&["frame 106"]);
    s.step("lost").open().message(resumed(110, [1, 1]).body());
    s.reset(b![planet(), enters(house(1, [0, 0], 0))]).has(&["frame 111 reset"]);
    s.records(set_town(id_of(7, 1), 1)).gives(&["frame 112", "updated House 1"]);
}

fn ids(s: &mut Script) {
    let ids = [0, 1, 126, 127, 300, (1 << 29) - 2, (1 << 29) - 1];
    s.play("ids of each width", enters(b![ids.map(|id| house(id, [0, 0], 0))]));
    let all = "updated House 0 1 126 127 300 536870910 536870911";
    for width in [7, 0, 1, 9, 29] {
        let records = b![ids.map(|id| set_town(id_of(width.into(), id), width))];
        s.message(Frame { format: Some((1, width)), records, ..Frame::default() }.body()).has(&[all]);
    }
    s.note("An id that fits may be escaped, and an Updates block has the link's width.");
    s.frame(updates(b![set_town(escaped_id(29, 1), 40), set_town(id_of(29, 300), 41)]));
    s.gives(&["frame 107", "updated House 1 300"]).dump();
    s.has(&["entity 1 House 0 {0,0} town=40", "entity 300 House 0 {0,0} town=41"]);
}

fn marks(s: &mut Script) {
    let (byte, angle) = (|name, audience| field(name, audience, plain(2)), || tagged(16, b![8]));
    let wide: Vec<_> = (0..64).map(|n| field(&format!("f{n:02}"), if n % 8 < 5 { 128 } else { 0 }, angle())).collect();
    let catalog = b![
        world_section(),
        archetype("Bare", 0, 0, &[byte("a", 1), byte("b", 2), field("c", 129, angle())]),
        archetype("Even", 0, 0, &[field("a", 128, angle()), field("b", 128, angle())]),
        archetype("Lone", 0, 0, &[byte("a", 0), byte("b", 1), field("c", 128, angle())]),
        archetype("Many", 0, 0, &[byte("a", 0), field("b", 128, angle()), byte("c", 0), field("d", 128, angle())]),
        archetype("Wide", 0, 0, &wide),
    ];
    s.case("marks").admit(Welcome { catalog, ..welcome() }).step("catalog");
    s.has(&["archetype Bare 0 0 1 a:1:2 b:2:2 c:1:16(8)", "archetype Even 0 0 1 a:0s:16(8) b:0s:16(8)"]);
    s.reset(b![nowhere(), enters(b![0, 0, [0; 2], 1, 1, [0; 2], 2, 2, [0; 3], 3, 3, [0; 4], 4, 4, [0; 64]])]);
    let half = format!("{{{}}}", std::f64::consts::PI);
    s.note("No marks at all, and padding that is ignored; then smooth fields alone; then one other field.");
    s.records(b![marked(0, "1111111"), marked(1, "01"), 128, marked(2, "0 1"), 5]);
    s.gives(&["frame 102", "updated Bare 0", "updated Even 1", "updated Lone 2"]).dump();
    s.has(&[&format!("entity 1 Even 0 - a={{0}} b={half}"), "entity 2 Lone 0 - a=5 b=0 c={0}"]);
    s.note("The smooth marks come first, and the values in catalog order.");
    s.records(b![marked(3, "01 1 11"), 6, 7, 128, marked(2, "1 0"), 128]).dump();
    s.has(&[&format!("entity 3 Many 0 - a=6 b={{0}} c=7 d={half}"), &format!("entity 2 Lone 0 - a=5 b=0 c={half}")]);
    s.records(b![marked(3, "00 1 00"), marked(3, "10 0"), 128, marked(3, "00 1 01"), 8]).dump();
    s.has(&[&format!("entity 3 Many 0 - a=6 b={half} c=8 d={half}")]);

    let changed = [0, 5, 31, 32, 50, 51, 60, 63];
    let flags = |is_smooth: bool| -> String {
        let fields = (0..64).filter(|n| (n % 8 < 5) == is_smooth);
        fields.map(|n| if changed.contains(&n) { '1' } else { '0' }).collect()
    };
    s.records(b![marked(4, &format!("{} 1 {}", flags(true), flags(false))), [128; 8]]).dump();
    let value = |n| format!(" f{n:02}={}", if changed.contains(&n) { &half } else { "{0}" });
    s.has(&[&format!("entity 4 Wide 0 -{}", (0..64).map(value).collect::<String>())]);
}
