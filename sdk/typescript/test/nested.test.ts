// What the golden streams cannot say of nested values: their shapes and types, and what they cost.
import { expect, expectTypeOf, test } from "vitest";
import { type ClientOptions, type Schema, schemaOf, type UnknownName } from "../src/index.js";
import * as wire from "./support/wire.js";
import { block, section, tagged, text, type, varint } from "./support/wire.js";
import { feed, welcomed } from "./support/world.js";

const U8 = tagged(2);
const KIND = { enum: ["axe", "bow"] } as const;
const schema = {
  archetypes: {
    Hero: {
      position: "none",
      fields: {
        bag: { list: { optional: { struct: { ["__proto__"]: "u8", kind: KIND } } } },
        skills: { key: "string", map: { array: "u8", length: 2 } },
      },
      owner: {},
    },
  },
  commands: {},
  inputs: [],
  events: {},
  sets: [],
} as const satisfies Schema;

const slot = type.struct(["__proto__", U8], ["kind", type.enum("axe", "bow")]);
const catalog = [
  section.world(),
  section.archetype("Hero", "none", false, [
    ["bag", type.list(1 << 20, type.optional(slot))],
    ["skills", type.map(4, tagged(21, 8), type.array(2, U8))],
  ]),
].flat();

function withHero(bag: wire.Bytes, options: ClientOptions<typeof schema> = {}) {
  const client = welcomed({ schema, ...options }, catalog);
  feed(client, 0, wire.firstFrame(1, block.enters([[1, 0, ...bag, 1, ...text("aim"), 3, 4]])));
  return { client, heroes: client.store.table("Hero") };
}

const THREE_SLOTS = [3, 1, 5, 0, 0, 1, 6, 1];
const changeBag = (...change: number[]) => wire.update(1, wire.motion.unchanged, [1, 1, 0], change);

test("containers are arrays, objects, null and Maps, and their types say so", () => {
  const { client, heroes } = withHero(THREE_SLOTS);
  expect(schemaOf(client.store.catalog!)).toEqual(schema);
  expect(JSON.stringify(heroes.columns.bag[0])).toBe(
    '[{"__proto__":5,"kind":0},null,{"__proto__":6,"kind":1}]',
  );
  expect(JSON.stringify(heroes.value(0, "bag"))).toBe(
    '[{"__proto__":5,"kind":"axe"},null,{"__proto__":6,"kind":"bow"}]',
  );
  expect(heroes.columns.skills[0]).toStrictEqual(new Map([["aim", [3, 4]]]));

  expectTypeOf(heroes.columns.skills[0]).toEqualTypeOf<ReadonlyMap<string, readonly number[]>>();
  expectTypeOf(heroes.columns.bag[0][0]?.kind).toEqualTypeOf<number | undefined>();
  expectTypeOf(heroes.value(0, "bag")![0]!.kind).toEqualTypeOf<"axe" | "bow" | UnknownName>();
  expectTypeOf(heroes.changedItems(0, "bag")).toEqualTypeOf<number[]>();
  expectTypeOf(heroes.changedItems(0, "skills")).toEqualTypeOf<string[]>();
});

test("a change makes a new value, which shares the items that stayed", () => {
  const { client, heroes } = withHero(THREE_SLOTS);
  const both = () => [heroes.columns.bag[0], heroes.value(0, "bag")!];
  const before = both();
  feed(client, 0, wire.frame(block.updates([changeBag(2 * 3 + 1, 1, 2, 1, 0b01, 9)])));
  expect(heroes.changedItems(0, "bag")).toEqual([2]);
  both().forEach((after, i) => {
    expect([before[i][2]?.__proto__, after[2]?.__proto__]).toEqual([6, 9]);
    expect(after[0]).toBe(before[i][0]);
  });
  feed(client, 0, wire.frame());
  expect(heroes.changedItems(0, "bag")).toEqual([]);
});

test("small changes cannot have a large list copied without end", () => {
  const length = 1600;
  const { client } = withHero([...varint(length), ...new Array<number>(length).fill(0)], {
    limits: { frameObjects: 2000 },
  });
  const changes = (count: number) =>
    wire.frame(
      block.updates(new Array<number[]>(count).fill(changeBag(...varint(2 * length + 1), 0))),
    );
  feed(client, 0, changes(19));
  expect(client.error).toBeUndefined();
  feed(client, 0, changes(20));
  expect(client.error?.message).toContain("limit of 2000 objects");
});

test.each<[unknown, string]>([
  [{ a: [1, 2] }, "Learn.skills must be a Map"],
  [new Map([[1, [1, 2]]]), "a key of Learn.skills must be a string"],
  [new Map([["aim", [1]]]), "Learn.skills[aim] must be an array of 2 values"],
  [new Map([["aim", [{ kind: "axe" }, []]]]), "Learn.skills[aim][1] must be an object"],
  [
    new Map([["aim", [{ kind: "axe" }, { kind: true }]]]),
    "Learn.skills[aim][1].kind must be an index",
  ],
  [
    new Map([
      ["a", []],
      ["b", []],
    ]),
    "Learn.skills must be a Map of at most 1 entries",
  ],
])("a bad value is named by its path (%#)", (skills, message) => {
  const pair = type.array(2, type.struct(["kind", type.enum("axe")]));
  const learn = section.command("Learn", [["skills", type.map(1, tagged(21, 8), pair)]]);
  const client = welcomed({}, [...section.world(), ...learn]);
  expect(() => client.sendCommand("Learn", { skills: skills as null }, 0)).toThrow(message);
});
