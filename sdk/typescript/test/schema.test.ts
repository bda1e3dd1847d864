// `tsc` checks the assertions about types.
import { expect, expectTypeOf, test } from "vitest";
import {
  Client,
  type Column,
  type PendingInput,
  type Schema,
  schemaOf,
  type ReceivedEvent,
  type Value,
} from "../src/index.js";
import { block, f64, fixed, section, sized, tagged, text } from "./support/wire.js";
import {
  feed,
  firstFrame,
  inputCatalog,
  inputSchema,
  player,
  schema,
  welcomed,
} from "./support/world.js";

const nothing = { archetypes: {}, commands: {}, events: {}, sets: [] } satisfies Schema;

test("a catalog gives the schema that a generator should write", () => {
  expect(schemaOf(welcomed().store.catalog!)).toEqual({ ...schema, inputs: [] });
});

test.each([
  [tagged(1), "bool", Uint8Array],
  [tagged(3), "u16", Uint16Array],
  [tagged(4), "u32", Uint32Array],
  [tagged(6), "i8", Int8Array],
  [tagged(11, 16), "i16", Int16Array],
  [tagged(8), "i32", Int32Array],
  [tagged(10, 64), "u64", BigUint64Array],
  [tagged(9), "i64", BigInt64Array],
  [tagged(12), "f16", Float32Array],
  [tagged(14), "f64", Float64Array],
  [tagged(16, 8), "angle", Float64Array],
  [tagged(18, tagged(15, f64(0, 1), 8)), "vec3<quantized>", Float64Array],
  [tagged(19, tagged(12)), "quat<f16>", Float32Array],
  [tagged(20, 1, text("a")), { enum: ["a"] }, Uint16Array],
  [tagged(24), "reference", Float64Array],
  [tagged(25), "box", Array],
  [tagged(200), "bytes", Array],
  [tagged(23, 4, tagged(26)), { list: "ball" }, Array],
])("type %j is spelled %j", (type, spec, column) => {
  const { store } = welcomed({}, [
    ...section.world(),
    ...section.archetype("A", "none", false, [["f", type]]),
  ]);
  expect(schemaOf(store.catalog!).archetypes.A.fields.f).toEqual(spec);
  expect(store.table("A").columns.f).toBeInstanceOf(column);
});

test("a name that a catalog repeats means the first item, as in the other SDKs", () => {
  const twins: [string, number[]][] = [
    ["f", tagged(2)],
    ["f", tagged(6)],
  ];
  const events: ReceivedEvent[] = [];
  const client = welcomed({ onEvent: (event) => events.push(event) }, [
    ...section.world(),
    ...section.archetype("A", "none", false, twins),
    ...section.archetype("A", "none", false, []),
    ...section.event("E", twins),
  ]);
  feed(
    client,
    0,
    firstFrame(
      block.enters([
        [5, 0, 1, 2],
        [6, 1],
      ]),
      block.event(0, [3, 4]),
    ),
  );
  const table = client.store.table("A");
  expect([table.ids[0], table.columns.f[0], events[0].fields.f]).toEqual([5, 1, 3]);
  expect(schemaOf(client.store.catalog!).archetypes.A.fields).toEqual({ f: "u8" });
});

test("a schema types columns, owner state and events", () => {
  const events: ReceivedEvent<typeof schema>[] = [];
  const client = welcomed({ schema, onEvent: (event) => events.push(event) });
  const owned = [4, 1, 4, 0, 1, ...fixed(2n ** 63n + 1n, 8)];
  feed(
    client,
    0,
    firstFrame(block.enters([player(3)]), block.owner(0, owned), block.event(0, [1], text("hi"))),
  );

  expectTypeOf(client.store.table("Player").columns).toEqualTypeOf<{
    readonly health: Uint8Array;
    readonly name: readonly string[];
    readonly pose: Uint16Array;
  }>();
  expectTypeOf(client.store.table("Listing").columns.price).toEqualTypeOf<BigInt64Array>();
  const [hero] = client.store.owned;
  const gold: bigint | false = hero.archetype === "Player" && hero.fields.gold;
  const words: readonly string[] | false = events[0].name === "Chat" && events[0].fields.words;
  expect([gold, words]).toEqual([2n ** 63n + 1n, ["hi"]]);
});

test("what the compiler refuses is refused at run time too", async () => {
  const client = welcomed({ schema });
  // @ts-expect-error: no such archetype
  expect(() => client.store.table("Plyer")).toThrow(
    'no archetype "Plyer"; it has "Listing", "Player"',
  );
  // @ts-expect-error: no such command
  expect(() => client.sendCommand("Run", { heading: [0, 0] }, 0)).toThrow('no command "Run"');
  // @ts-expect-error: too few numbers
  expect(() => client.sendCommand("Walk", { heading: [0] }, 0)).toThrow(
    "Walk.heading must be an array of 2 numbers",
  );
  // @ts-expect-error: no such set
  await expect(client.subscribe("towns", 1)).rejects.toThrow('no group set "towns"');
});

test("with no schema, any name compiles", () => {
  const { store } = welcomed();
  expectTypeOf(store.table("Player").columns.health).toEqualTypeOf<Column>();
  expectTypeOf<ReceivedEvent["fields"][string]>().toEqualTypeOf<Value>();
  expect(() => new Client().store.table("Player")).toThrow("until the server's Welcome");
});

test("a server may declare more than the schema", () => {
  const archetypes = {
    Player: { position: "moving", fields: { health: "u8" }, owner: {} },
  } as const;
  expect(welcomed({ schema: { ...nothing, archetypes, events: { Hit: {} } } }).state).toBe("open");
});

test("a schema that lists its inputs keeps them apart from commands", () => {
  const listed = { ...inputSchema, inputs: ["Move", "Say"] } as const;
  const client = welcomed({ schema: listed }, inputCatalog);
  expect(schemaOf(client.store.catalog!)).toEqual(listed);
  expectTypeOf<PendingInput<typeof listed>["name"]>().toEqualTypeOf<"Move" | "Say">();
  expectTypeOf<PendingInput<typeof inputSchema>["name"]>().toEqualTypeOf<"Move" | "Say" | "Walk">();
  expect(client.sendInput("Move", { x: 1 }, 0)).toBe(1);
  expect(client.sendCommand("Walk", { heading: [0, 0] }, 0)).toBe(1);
  // @ts-expect-error: it is no input
  expect(() => client.sendInput("Walk", { heading: [0, 0] }, 0)).toThrow("is not an input");
});

test("a server with other inputs is refused", () => {
  const schema = { ...inputSchema, inputs: ["Move", "Walk", "Jump"] };
  expect(welcomed({ schema }, inputCatalog).error?.message.split(/[:;] /).slice(1)).toEqual([
    'in command "Walk", it is an input only here',
    'in command "Say", it is an input only there',
    `the schema's inputs name command "Jump", which it lacks`,
  ]);
});

test("another version or another catalog is explained, with both sides named", () => {
  const client = new Client();
  client.linkOpened(0);
  feed(client, 0, sized(1, 9));
  expect(client.error?.message).toContain("version 9 and this client version 2");
  expect(welcomed({ expectedCatalogHash: "00000000000000ff" }).error?.message).toContain(
    "hash 0102030405060708 and this client was built for 00000000000000ff",
  );
});
