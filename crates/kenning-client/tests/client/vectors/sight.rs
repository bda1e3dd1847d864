//! Team fields and fog.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

const CRATE: u8 = 0;
const UNIT: u8 = 1;

fn team(records: Bytes) -> Bytes {
    tagged(16, records)
}

fn unit(id: u8) -> Bytes {
    b![id, UNIT, id, 100]
}

/// At tick 101, with units 1 to 3 and crate 4.
fn begin<'a>(s: &'a mut Script, name: &str, blocks: Bytes) -> &'a mut Script {
    let fields = [
        field("health", 0, plain(2)),
        field("gold", 2, plain(2)),
        field("ammo", 4, plain(2)),
        field("leader", 4, plain(24)),
        field("orders", 4, tagged(21, b![8])),
    ];
    let catalog = b![world_section(), archetype("Crate", 0, 0, &[]), archetype("Unit", 0, 1, &fields)];
    s.case(name).step("option timeline").admit(Welcome { catalog, ..welcome() });
    s.reset(b![nowhere(), enters(b![[1, 2, 3].map(unit), 4, CRATE]), blocks])
}

pub fn team_fields(s: &mut Script) {
    let whole = |id: u8, ammo: u8| b![id, 7, ammo, 2, sized("go")];
    begin(s, "they come, change and are cleared", team(whole(1, 0)));
    s.gives(&["frame 101 reset", "entered Crate 4", "entered Unit 1 2 3"]);
    s.step("catalog").has(&["archetype Unit 0 1 1 health:0:2 gold:2:2 ammo:4:2 leader:4:24 orders:4:21(8)"]);
    s.note("Absent is not zero.").dump();
    s.has(&["entity 1 Unit 1 - health=100 ammo=0 leader=2 orders=x676f", "entity 2 Unit 2 - health=100"]);
    s.frame(team(b![whole(3, 30), 1, 5, 9, sized("stay")])).gives(&["frame 102", "updated Unit 3 1"]);
    s.dump().has(&["entity 1 Unit 1 - health=100 ammo=9 leader=2 orders=x73746179"]);
    s.note("An update's marks do not count them.").frame(updates(b![marked(1, "1"), 50]));
    s.dump().has(&["entity 1 Unit 1 - health=50 ammo=9 leader=2 orders=x73746179"]);
    s.note("Clearing those that are absent is harmless.");
    s.frame(team(b![1, 0, 2, 0])).gives(&["frame 104", "updated Unit 1 2"]);
    s.dump().has(&["entity 1 Unit 1 - health=50", "entity 2 Unit 2 - health=100"]);
    s.note("They stay with their entity when another leaves.").frame(leaves([1]));
    s.dump().has(&["entity 2 Unit 2 - health=100", "entity 3 Unit 3 - health=100 ammo=30 leader=2 orders=x676f"]);
    s.note("They do not pass to the next holder of an id, or through a reset.");
    s.frame(b![leaves([3]), enters(unit(3)), team(whole(2, 5))]);
    s.dump().has(&["entity 2 Unit 2 - health=100 ammo=5 leader=2 orders=x676f", "entity 3 Unit 3 - health=100"]);
    s.reset(b![nowhere(), enters(unit(2))]).dump().has(&["entity 2 Unit 2 - health=100"]);
    s.time(1000).step("timeline").has(&["updated Unit 3 1", "updated Unit 1 2"]);

    for (name, records, cause) in [
        ("an id that is not held", whole(9, 0), "not held"),
        ("an archetype with none", b![4, 0], "no team fields"),
        ("a first record that lacks some", b![1, 1, 5], "lacks"),
        ("one that lacks some after a clearing", b![whole(1, 0), 1, 0, 1, 1, 5], "lacks"),
        ("a mark past the last field", b![whole(1, 0), 1, 8], "mask"),
        ("a record that is cut short", b![1, 7, 5], "too soon"),
    ] {
        begin(s, name, b![]).frame(team(records)).is_refused(cause);
    }
}

fn afresh(side: f64, size: [u64; 2], chunks: Bytes) -> Bytes {
    tagged(17, b![1, f64s([side]), size.map(var), chunks])
}

fn chunk(gap: u64, bits: u64) -> Bytes {
    b![var(gap), bits.to_le_bytes()]
}

pub fn fog(s: &mut Script) {
    let change = |chunks| tagged(17, b![0, chunks]);
    s.play("tiles are lit and go dark", b![]).dump().lacks("fog");
    s.note("It is three chunks across.");
    s.frame(afresh(4.0, [20, 10], b![chunk(0, 0x0102), chunk(0, 1 << 63), chunk(1, 1 << 9)])).gives(&["frame 102"]);
    s.dump().has(&["fog {4} 20 10 0,1 1,0 1,9 15,7"]);
    s.note("A chunk replaces the one before. Bits beyond the realm mean nothing.");
    s.frame(change(b![chunk(0, 4), chunk(0, 0), chunk(3, 0x01_0818)]));
    s.dump().has(&["fog {4} 20 10 1,9 2,0 19,8 19,9"]);
    s.frame(change(b![])).dump().has(&["fog {4} 20 10 1,9 2,0 19,8 19,9"]);
    s.frame(afresh(0.5, [4096, 4096], chunk(512 * 512 - 1, 1 << 63))).dump().has(&["fog {0.5} 4096 4096 4095,4095"]);
    s.frame(afresh(8.0, [1, 1], b![])).dump().has(&["fog {8} 1 1"]);
    s.reset(planet()).dump().lacks("fog");

    for (name, block, cause) in [
        ("a chunk with no fog", change(chunk(0, 1)), "beyond"),
        ("a chunk beyond the realm", afresh(4.0, [20, 10], b![chunk(5, 1), chunk(0, 1)]), "beyond"),
        ("a gap that wraps", afresh(4.0, [20, 10], b![chunk(1, 1), chunk(u32::MAX.into(), 1)]), "beyond"),
        ("a chunk that is cut short", afresh(4.0, [20, 10], b![0, 1]), "too soon"),
        ("no side", afresh(0.0, [20, 10], b![]), "side"),
        ("no rows", afresh(4.0, [20, 0], b![]), "tiles a side"),
        ("too many columns", afresh(4.0, [4097, 1], b![]), "tiles a side"),
    ] {
        s.play(name, b![]).frame(block).is_refused(cause);
    }
}
