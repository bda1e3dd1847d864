//! The small game that most tests play: 20 ticks a second, and 10 requests a second with a depth of 3.

use crate::assemble::*;

pub const HASH: [u8; 8] = *b"catalog1";
pub const TOKEN: [u8; 16] = *b"resume-token-one";

pub const HERO: u8 = 0;
pub const HOUSE: u8 = 1;
pub const ITEM: u8 = 2;
pub const WOLF: u8 = 3;

/// A wolf's last position is 16,384, on the planet and in the cave.
pub const WOLF_BITS: i64 = 15;

pub const BAGS: u8 = 0;
pub const NEWS: u8 = 1;
pub const TOWNS: u8 = 2;

pub fn world_section() -> Bytes {
    tagged(1, b![20, 10, 3, 8])
}

pub fn catalog() -> Bytes {
    let text = |cap| tagged(21, var(cap));
    let hero = [
        field("health", 0, plain(2)),
        field("target", 0, plain(24)),
        field("name", 1, text(16)),
        field("gold", 2, tagged(10, b![32])),
        field("mana", 2, plain(2)),
        field("plan", 3, plain(2)),
    ];
    b![
        world_section(),
        archetype("Hero", 2, 1, &hero),
        archetype("House", 1, 0, &[field("town", 0, plain(2))]),
        archetype("Item", 0, 1, &[field("bag", 0, tagged(11, b![64]))]),
        archetype("Wolf", 2, 0, &[]),
        command_kind("Move", 30.0, &[field("x", 0, plain(6)), field("y", 0, plain(6))]),
        command_kind("Say", 2.5, &[field("text", 0, text(64))]),
        event_kind("Chat", 1, &[field("from", 0, plain(24)), field("text", 0, text(64))]),
        event_kind("Spark", 0, &[]),
        group_set("bags", 1, 3, &[b![ITEM, 0]]),
        group_set("news", 2, 0, &[]),
        group_set("towns", 0, 0, &[b![HOUSE, 0], b![HERO, 0]]),
        ["cave", "planet"].map(|name| tagged(11, sized(name))),
        ["camera", "player"].map(|name| tagged(13, sized(name))),
    ]
}

/// A new session at tick 100.
pub fn welcome() -> Welcome {
    Welcome {
        version: 2,
        capabilities: 0,
        flags: 0,
        tick: 100,
        hash: HASH,
        catalog: catalog(),
        token: TOKEN.into(),
        grace_ms: 30_000,
        max_body: 1024,
        max_frame: 1 << 24,
        next: [1, 1],
    }
}

pub fn resumed(tick: u64, next: [u64; 2]) -> Welcome {
    Welcome { flags: 1, tick, catalog: b![], token: b![b"resume-token-two"], next, ..welcome() }
}

/// From another server, with the same catalog.
pub fn moved(tick: u64, next_command: u64) -> Welcome {
    Welcome { flags: 3, ..resumed(tick, [next_command, 1]) }
}

pub fn sphere() -> Bytes {
    view(2, 2, [192.0, 208.0], 0)
}

/// The blocks that open a reset into realm 7, which has 64 quanta a metre. A wolf's step is 4 quanta, and the others'
/// 1.
pub fn planet() -> Bytes {
    b![tagged(1, b![2, 7, 2, 42, 16, f64s([0.0, 0.0, 1024.0, 512.0, 64.0]), [1, 1, 1, 4]]), sphere()]
}

/// The same for realm 8, which is volumetric, starts below 0 and has 4,096 quanta a metre. A wolf's step is 64.
pub fn cave() -> Bytes {
    let bounds = f64s([-128.0, -64.0, -32.0, 0.0, 192.0, 32.0, 16.0]);
    b![tagged(1, b![3, 8, 1, var(u64::MAX), 20, bounds, [1, 1, 1, 64]]), view(2, 1, [0.0; 2], 0)]
}

pub fn nowhere() -> Bytes {
    b![tagged(1, b![0]), view(0, 0, [0.0; 2], 0)]
}

/// Enter records, for the planet. Positions are in quanta.
pub fn hero(id: u64, serial: u64, at: [u16; 2], target: u64) -> Bytes {
    b![var(id), HERO, var(serial), point(16, at.map(i64::from)), 100, var(target), sized("Ana")]
}

pub fn house(id: u64, at: [u16; 2], town: u8) -> Bytes {
    b![var(id), HOUSE, u16s(at), town]
}

pub fn item(id: u64, serial: u64, bag: i64) -> Bytes {
    b![var(id), ITEM, var(serial), zig(bag)]
}

pub fn wolf(id: u64, at: [u16; 2]) -> Bytes {
    b![var(id), WOLF, point(WOLF_BITS, at.map(|quanta| i64::from(quanta / 4)))]
}

/// A wolf's full motion along y = 0 on the planet, in metres.
pub fn stand(metres: i64) -> Bits {
    point(WOLF_BITS, [16 * metres, 0])
}

pub fn run(metres: i64, per_tick: i64, age: i64) -> Bits {
    segment(WOLF_BITS, [16 * metres, 0], 16, [4096 * per_tick, 0], age)
}

/// Wolf 1 enters at 10 m, and runs a metre a tick.
pub fn runner() -> Bytes {
    enters(b![1, WOLF, run(10, 1, 0)])
}

/// The catalog as a game stores it, with the checksum that `vectors/README.md` gives.
pub fn saved_catalog() -> Bytes {
    let mut sum = 14_695_981_039_346_656_037_u64;
    for byte in HASH.into_iter().chain(catalog()) {
        sum = (sum ^ u64::from(byte)).wrapping_mul(1_099_511_628_211);
    }
    [catalog(), sum.to_le_bytes().to_vec()].concat()
}
