// A schema against catalogs that differ from it. `tsc` checks the assertions about types.
import { describe, expect, expectTypeOf, test } from "vitest";
import type {
  ClientOptions,
  FieldSpecs,
  ReceivedEvent,
  Schema,
  TypeSpec,
  UnknownName,
  Value,
} from "../src/index.js";
import * as wire from "./support/wire.js";
import { block, f32, f64, fixed, section, tagged, text, type } from "./support/wire.js";
import { feed, welcomed } from "./support/world.js";

const [U8, U16, U32, U64, I8, F32, F64] = [2, 3, 4, 5, 6, 13, 14].map((code) => tagged(code));
const STRING = tagged(21, 8);
const COMMAND_HEADER_BYTES = 7;
const nothing = { archetypes: {}, commands: {}, events: {}, sets: [] } satisfies Schema;

function connected<const S extends Schema>(options: ClientOptions<S>, ...sections: wire.Bytes[]) {
  return welcomed(options, [section.world(), ...sections].flat());
}

const sent = (client: { takeOutgoing(now: number): Uint8Array | undefined }) =>
  wire.bodies(client.takeOutgoing(0))[0].slice(COMMAND_HEADER_BYTES);

describe("a field of another type", () => {
  /** One value comes in a column, a team field, an owner field and an event, in the store and the timeline. */
  function read(ours: TypeSpec, theirs: wire.Bytes, value: wire.Bytes, change = value) {
    const events: ReceivedEvent[] = [];
    const archetype = {
      position: "none",
      fields: { f: ours },
      owner: { o: ours },
      team: { t: ours },
    } as const;
    const schema: Schema = { ...nothing, archetypes: { A: archetype }, events: { E: { f: ours } } };
    const client = connected(
      {
        schema,
        onEvent: (event) => events.push(event),
        timeline: { onEvent: (event) => events.push(event) },
      },
      section.archetype("A", "none", false, [
        ["f", theirs],
        ["o", theirs, wire.OWNER_ONLY],
        ["t", theirs, wire.TEAM_ONLY],
      ]),
      section.event("E", [["f", theirs]]),
    );
    feed(
      client,
      0,
      wire.firstFrame(
        1,
        block.enters([[5, 0, ...value]]),
        block.team([[5, 1, ...change]]),
        block.owner(0, [9, 0, 0, 0, 1, ...change]),
        block.event(0, value),
      ),
    );
    client.pollTimeline(1000);
    expect(client.error).toBeUndefined();
    const stores = [client.store, client.timeline];
    const tables = stores.map((store) => store.table("A"));
    return {
      columns: tables.map(({ columns }) => columns.f),
      fields: [
        ...events.map(({ fields }) => fields.f),
        ...stores.map(({ owned }) => owned[0].fields.o),
      ],
      values: [
        ...tables.flatMap((table) => [table.value(0, "f"), table.teamValue(0, "t")]),
        ...events.map(({ values }) => values.f),
        ...stores.map(({ owned }) => owned[0].values.o),
      ],
    };
  }

  const MOODS = { enum: ["calm", "angry"] };
  const moods = type.enum("angry", "bored", "calm");

  interface Case {
    ours: TypeSpec;
    theirs: wire.Bytes;
    bytes: wire.Bytes;
    change?: wire.Bytes;
    value: Value | undefined;
    /** Where they are not `value`. */
    field?: Value;
    column?: ArrayLike<unknown> & object;
  }

  // prettier-ignore
  test.each(Object.entries<Case>({
    "u64 from u32": { ours: "u64", theirs: U32, bytes: fixed(7, 4), value: 7n, column: BigUint64Array.of(7n) },
    "u32 from u64": { ours: "u32", theirs: U64, bytes: fixed(7, 8), value: 7, column: Uint32Array.of(7) },
    "a number that no column of u8 holds": { ours: "u8", theirs: U16, bytes: fixed(300, 2), value: 300, column: Uint8Array.of(0) },
    "one that no number holds": { ours: "u32", theirs: U64, bytes: fixed(2n ** 53n + 1n, 8), value: undefined, field: 0, column: Uint32Array.of(0) },
    "u64 from below zero": { ours: "u64", theirs: I8, bytes: [255], value: -1n, column: BigUint64Array.of(0n) },
    "f64 from f32": { ours: "f64", theirs: F32, bytes: f32(1.5), value: 1.5, column: Float64Array.of(1.5) },
    "a vector of other components": { ours: "vec2<f32>", theirs: tagged(17, F64), bytes: f64(1, 2), value: [1, 2], column: Float32Array.of(1, 2) },
    "one that overflows": { ours: "vec2<f32>", theirs: tagged(17, F64), bytes: f64(1, 1e300), value: [1, 1e300], column: Float32Array.of(0, 0) },
    "a value from an optional": { ours: "bool", theirs: type.optional(tagged(1)), bytes: [1, 1], value: true, column: Uint8Array.of(1) },
    "a value from none": { ours: "string", theirs: type.optional(STRING), bytes: [0], value: undefined, field: "", column: [""] },
    "an optional from a value": { ours: { optional: "vec2<f32>" }, theirs: tagged(17, F32), bytes: f32(1, 2), value: [1, 2], column: [[1, 2]] },
    "none from none": { ours: { optional: "u64" }, theirs: type.optional(U8), bytes: [0], value: null, column: [null] },
    "an enum in another order": { ours: MOODS, theirs: moods, bytes: [0], value: "angry", field: 1, column: Uint16Array.of(1) },
    "an unknown name": { ours: MOODS, theirs: moods, bytes: [1], value: { unknown: "bored" }, field: 2, column: Uint16Array.of(2) },
    "an array from a list": { ours: { array: "u8", length: 2 }, theirs: type.list(4, U8), bytes: [2, 7, 8], change: [4, 7, 8], value: [7, 8] },
    "an array from too short a list": { ours: { array: "u8", length: 2 }, theirs: type.list(4, U8), bytes: [1, 7], change: [2, 7], value: undefined, field: [0, 0] },
    "a list from an array": { ours: { list: "u64" }, theirs: type.array(2, U8), bytes: [7, 8], change: [4, 7, 8], value: [7n, 8n] },
    "a list with a none in it": { ours: { list: "u8" }, theirs: type.list(4, type.optional(U8)), bytes: [2, 1, 7, 0], change: [4, 1, 7, 0], value: undefined, field: [] },
    "a map's keys and values": { ours: { key: MOODS, map: "u64" }, theirs: type.map(4, moods, U8), bytes: [1, 2, 7], change: [2, 2, 7], value: new Map([["calm", 7n]]), field: new Map([[0, 7n]]) },
    "a struct with other members": { ours: { struct: { b: MOODS, c: "string" } }, theirs: type.struct(["a", U8], ["b", moods]), bytes: [7, 0], change: [3, 7, 0], value: { b: "angry", c: "" }, field: { b: 1, c: "" } },
  }))("%s", (_, { ours, theirs, bytes, change, value, field = value, column = [field] }) => {
    const { columns, fields, values } = read(ours, theirs, bytes, change);
    expect(values).toStrictEqual(new Array(8).fill(value));
    expect(fields).toStrictEqual(new Array(4).fill(field));
    for (const actual of columns) expect(actual.slice(0, column.length)).toStrictEqual(column);
  });
});

test("changes build on what only the server has, and rows move with their converted values", () => {
  const fields = { gear: { struct: { count: "u64" } }, rank: "u64" } as const;
  const client = connected(
    { schema: { ...nothing, archetypes: { A: { position: "none", fields, owner: {} } } } },
    section.archetype("A", "none", false, [
      ["gear", type.struct(["count", U8], ["runes", type.list(4, U8)])],
      ["rank", U8],
    ]),
  );
  const runes = [2, 2 * 2 + 1, 1, 1, 9];
  feed(
    client,
    0,
    wire.firstFrame(
      1,
      block.enters([
        [1, 0, 10, 0, 11],
        [2, 0, 20, 1, 8, 21],
      ]),
    ),
    wire.frame(
      block.updates([wire.update(2, wire.motion.unchanged, [1, 1, 0], runes)]),
      block.leaves([1]),
    ),
  );
  const table = client.store.table("A");
  expect([table.columns.gear, table.columns.rank[0]]).toEqual([[{ count: 20n }], 21n]);
  expect([table.changed(0, "gear"), table.changedItems(0, "gear")]).toEqual([true, []]);
});

test("a smooth field of another width is still drawn between ticks", () => {
  const A = { position: "static", fields: { heat: "f64" }, owner: {} } as const;
  const client = connected(
    { schema: { ...nothing, archetypes: { A } } },
    section.archetype("A", "moving", false, [["heat", F32, wire.SMOOTH]]),
  );
  feed(
    client,
    0,
    wire.firstFrame(1, block.enters([[1, 0, ...wire.point(1, 1), ...f32(10)]])),
    wire.frame(block.updates([wire.update(1, wire.motion.unchanged, [1], f32(20))])),
  );
  const table = client.store.table("A");
  expect([table.drawnNumber(0, "heat", 101.5), table.columns.heat[0]]).toEqual([15, 20]);
  expect(table.columns.heat).toBeInstanceOf(Float64Array);
});

describe("a newer client", () => {
  const schema = {
    archetypes: {
      Hero: {
        position: "none",
        fields: {
          aim: "quat<f32>",
          bag: { list: { struct: { count: "u8", weight: "f32" } } },
          mana: "u16",
          pet: { optional: "string" },
        },
        owner: { gold: "u64" },
        team: { ammo: "u8" },
      },
      Ship: { position: "moving", fields: { sails: "u8" }, owner: {} },
    },
    commands: { Cast: {}, Emote: { loud: "bool", mood: { enum: ["smug", "calm"] } } },
    events: { Hit: { damage: "u8", words: { list: "string" } }, Sunk: {} },
    sets: ["guilds"],
  } as const satisfies Schema;

  function older(events: ReceivedEvent<typeof schema>[] = []) {
    const client = connected(
      { schema, onEvent: (event) => events.push(event) },
      section.archetype("Hero", "none", false, [
        ["bag", type.list(4, type.struct(["count", U8]))],
        ["mana", STRING, 3],
      ]),
      section.command("Emote", [["mood", type.enum("angry", "calm")]]),
      section.event("Hit", [["damage", U8]]),
    );
    const blocks = [
      block.enters([[1, 0, 1, 7]]),
      block.owner(0, [9, 0, 2, 0]),
      block.event(0, [5]),
    ];
    feed(client, 0, wire.firstFrame(1, ...blocks));
    client.takeOutgoing(0);
    return client;
  }

  test("finds the server's missing fields absent, and their columns blank", () => {
    const heroes = older().store.table("Hero");
    const names = ["aim", "mana", "pet", "ammo"] as const;
    expect(names.map((name) => heroes.value(0, name))).toEqual(names.map(() => undefined));
    expect(names.filter((name) => heroes.changed(0, name))).toEqual([]);
    expect(heroes.teamValue(0, "ammo")).toBeUndefined();
    const { bag, mana, pet } = heroes.columns;
    expect([bag[0], mana[0], pet[0]]).toEqual([[{ count: 7, weight: 0 }], 0, null]);
    expect(heroes.drawnVector(0, "aim", 101)).toEqual([0, 0, 0, 1]);
  });

  test("likewise in events and owner state", () => {
    const events: ReceivedEvent<typeof schema>[] = [];
    expect(older(events).store.owned[0]).toMatchObject({ fields: { gold: 0n } });
    expect(older().store.owned[0].values).toEqual({});
    expect(events).toEqual([
      { name: "Hit", fields: { damage: 5, words: [] }, values: { damage: 5 } },
    ]);
  });

  test("has empty tables and groups for what the server lacks", async () => {
    const client = older();
    const ships = client.store.table("Ship");
    expect([ships.count, ships.entered.length, ships.rowOf(1)]).toEqual([0, 0, -1]);
    expect(ships.columns.sails).toBeInstanceOf(Uint8Array);
    expect(client.store.groups("guilds").isComplete(1)).toBe(false);
    await expect(client.subscribe("guilds", 1)).rejects.toThrow('no group set "guilds"');
  });

  test("can ask what the server has", () => {
    const { store } = older();
    const inHero = (...path: string[]) => store.serverHas("archetypes", "Hero", ...path);
    expect([inHero(), inHero("bag"), inHero("bag", "count")]).toEqual([true, true, true]);
    expect([inHero("pet"), inHero("mana"), inHero("bag", "weight")]).toEqual([false, false, false]);
    expect(["Emote", "Cast"].map((name) => store.serverHas("commands", name))).toEqual([
      true,
      false,
    ]);
  });

  test("sends what the server knows, and fails at once by name for the rest", () => {
    const client = older();
    expect(() => client.sendCommand("Cast", {}, 0)).toThrow('the server has no command "Cast"');
    for (const mood of ["smug", 0] as const) {
      expect(() => client.sendCommand("Emote", { loud: true, mood }, 0)).toThrow(
        'the server has no value "smug" for Emote.mood',
      );
    }
    expect(client.sendCommand("Emote", { loud: true, mood: "calm" }, 0)).toBe(1);
    expect(sent(client)).toEqual([1]);
  });

  test("has types that say all this", () => {
    const heroes = older().store.table("Hero");
    expectTypeOf(heroes.columns.pet).toEqualTypeOf<readonly (string | null)[]>();
    expectTypeOf(heroes.value(0, "pet")).toEqualTypeOf<string | null | undefined>();
    expectTypeOf(heroes.value(0, "ammo")).toEqualTypeOf<number | undefined>();
    type Hit = Extract<ReceivedEvent<typeof schema>, { name: "Hit" }>;
    expectTypeOf<Hit["fields"]["damage"]>().toEqualTypeOf<number>();
    expectTypeOf<Hit["values"]["damage"]>().toEqualTypeOf<number | undefined>();
    type Moody = {
      archetypes: never;
      commands: never;
      sets: [];
      events: { E: { mood: { enum: ["a", "b"] } } };
    };
    expectTypeOf<ReceivedEvent<Moody>["values"]["mood"]>().toEqualTypeOf<
      "a" | "b" | UnknownName | undefined
    >();
    // @ts-expect-error: no such field
    expect(() => heroes.value(0, "luck")).toThrow('Hero has no column or team field "luck"');
  });
});

describe("a command", () => {
  const moods = type.enum("angry", "calm");
  const cast = section.command(
    "Cast",
    [
      ["constructor", moods],
      ["power", U8],
      ["target", type.optional(U8)],
      ["with", type.struct(["charm", type.optional(U8)], ["moods", type.map(2, moods, U8)])],
    ],
    [0b0011, 1, 50],
  );
  const WITH = {
    struct: { moods: { key: { enum: ["calm", "angry"] }, map: "u64" }, more: "u8" },
  } as const;
  const given = { moods: new Map([[0, 7n]]), more: 1 };

  test("gets its defaults with no schema", () => {
    const client = connected({}, cast);
    client.sendCommand("Cast", { with: { moods: new Map([["angry", 7]]) } }, 0);
    expect(sent(client)).toEqual([1, 50, 0, 0, 1, 0, 7]);
    expect(() => client.sendCommand("Cast", {}, 0)).toThrow("Cast.with must be an object");
  });

  test("gets them for the fields that its schema lacks, whatever else the object has", () => {
    const client = connected({ schema: { ...nothing, commands: { Cast: { with: WITH } } } }, cast);
    const fields = { with: { ...given, charm: 3 }, power: 1 };
    client.sendCommand("Cast", fields, 0);
    expect(sent(client)).toEqual([1, 50, 0, 0, 1, 1, 7]);
  });

  test("may leave out what its schema says has a default, and names what does not fit", () => {
    const commands = { Cast: { power: { optional: "u16" }, target: "u8", with: WITH } } as const;
    const client = connected(
      { schema: { ...nothing, commands, defaults: { Cast: ["target"] } } },
      cast,
    );
    client.sendCommand("Cast", { with: given }, 0);
    expect(sent(client)).toEqual([1, 50, 0, 0, 1, 1, 7]);
    for (const power of [256, null]) {
      expect(() => client.sendCommand("Cast", { power, with: given }, 0)).toThrow(
        "Cast.power must be an unsigned integer of 8 bits",
      );
    }
    // @ts-expect-error: it has no default
    expect(() => client.sendCommand("Cast", {}, 0)).toThrow("Cast.with must be");
  });

  test("that is an input is pending in the client's types", () => {
    const commands = {
      Move: { jump: "bool", mood: { enum: ["calm", "angry"] }, x: "u64" },
    } as const;
    const input = section.input("Move", [
      ["mood", moods],
      ["x", U8],
    ]);
    const client = connected({ schema: { ...nothing, commands, inputs: ["Move"] } }, input);
    client.sendInput("Move", { jump: true, mood: 0, x: 3n }, 0);
    expect(client.pendingInputs[0].values).toEqual({ jump: false, mood: "calm", x: 3n });
    expectTypeOf(client.pendingInputs[0].values.mood).toEqualTypeOf<"calm" | "angry">();
  });
});

describe("the handshake", () => {
  const conflicts = ({ error }: { error: Error | undefined }) =>
    error?.message.replace(/.*?: /, "").split("; ");

  // prettier-ignore
  test.each<[TypeSpec, wire.Bytes, string]>([
    ["u8", F32, '"u8" here and "f32" there'],
    ["angle", F32, '"angle" here and "f32" there'],
    ["reference", U64, '"reference" here and "u64" there'],
    ["vec2<f32>", tagged(18, F32), '"vec2<f32>" here and "vec3<f32>" there'],
    [{ optional: "bytes" }, STRING, '{"optional":"bytes"} here and "string" there'],
    [{ list: "u8" }, type.map(1, U8, U8), '{"list":"u8"} here and {"key":"u8","map":"u8"} there'],
    [{ list: { list: "u8" } }, type.list(1, U8), '{"list":{"list":"u8"}} here and {"list":"u8"} there'],
    [{ array: "u8", length: 2 }, type.array(3, U8), '{"array":"u8","length":2} here and {"array":"u8","length":3} there'],
    [{ array: "u8", length: 2 }, type.list(1, U8), '{"array":"u8","length":2} here and {"list":"u8"} there, where a list has a cap of 1'],
    [{ key: "string", map: "u8" }, type.map(1, U8, U8), '{"key":"string","map":"u8"} here and {"key":"u8","map":"u8"} there'],
    [{ struct: { a: "u8" } }, type.struct(["a", F32]), '{"struct":{"a":"u8"}} here and {"struct":{"a":"f32"}} there, in member "a"'],
  ])("fails for %j, with both types", (ours, theirs, said) => {
    const events: Record<string, FieldSpecs> = { E: { f: ours } };
    const client = connected({ schema: { ...nothing, events } }, section.event("E", [["f", theirs]]));
    expect(client).toMatchObject({ state: "stopped", error: { kind: "schema" } });
    expect(conflicts(client)).toEqual([`in event "E", field "f" is ${said}`]);
  });

  test("lists every declaration that cannot be bridged", () => {
    const client = connected(
      {
        schema: {
          ...nothing,
          archetypes: { A: { position: "none", fields: { gold: "string" }, owner: {} } },
          commands: { C: { s: { struct: { a: "u8" } } } },
        },
      },
      section.archetype("A", "static", false, [["gold", U8, wire.OWNER_ONLY]]),
      section.command("C", [
        ["n", U8],
        ["s", type.struct(["a", U8], ["b", U8])],
      ]),
    );
    expect(conflicts(client)).toEqual([
      'in archetype "A", the position is "none" here and "static" there',
      'in archetype "A", field "gold" is "string" here and "u8" there',
      'in command "C", field "s" is {"struct":{"a":"u8"}} here and {"struct":{"a":"u8","b":"u8"}} there, where member "b" is no optional',
      'in command "C", field "n" is missing here and "u8" there, with no default',
    ]);
  });

  test("takes no inherited property for a declaration", () => {
    const client = connected(
      { schema: { ...nothing, events: { E: {} } } },
      section.archetype("toString", "static", false, []),
      section.event("E", [["constructor", STRING]]),
    );
    feed(client, 0, wire.firstFrame(1, block.event(0, text("a"))));
    expect(client.state).toBe("open");
  });
});
