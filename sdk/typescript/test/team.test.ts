// `tsc` checks the assertions about types.
import { expect, expectTypeOf, test } from "vitest";
import { type Schema, schemaOf, type Store, type Table, type Value } from "../src/index.js";
import { seeded } from "./support/random.js";
import * as wire from "./support/wire.js";
import { block, f32, frame, section, tagged, TEAM_ONLY, text, varint } from "./support/wire.js";
import { feed, welcomed } from "./support/world.js";

const schema = {
  archetypes: {
    Crate: { position: "none", fields: {}, owner: {} },
    Unit: {
      position: "none",
      fields: { health: "u8" },
      owner: { gold: "u8" },
      team: { ammo: "u8", ready: "bool", goal: "vec2<f32>", orders: "string", key: "u64" },
    },
  },
  commands: {},
  inputs: [],
  events: {},
  sets: [],
} as const satisfies Schema;

const catalog = [
  section.world(),
  section.archetype("Crate", "none", false, []),
  section.archetype("Unit", "none", false, [
    ["ammo", tagged(2), TEAM_ONLY],
    ["health", tagged(2)],
    ["ready", tagged(1), TEAM_ONLY],
    ["gold", tagged(2), wire.OWNER_ONLY],
    ["goal", tagged(17, tagged(13)), TEAM_ONLY],
    ["orders", tagged(21, 8), TEAM_ONLY],
    ["key", tagged(5), TEAM_ONLY],
  ]),
].flat();

const NAMES = ["ammo", "ready", "goal", "orders", "key"] as const;
const unit = (id: number) => [...varint(id), 1, 100];
const whole = (id: number, n: number) =>
  [varint(id), 31, n, n & 1, f32(n, -1), text(`${n}`), wire.fixed(n, 8)].flat();
const valuesOf = (n: number): Value[] => [n, n % 2 === 1, [n, -1], `${n}`, BigInt(n)];
const firstFrame = (...blocks: wire.Bytes[]) => wire.firstFrame(2, ...blocks);

test("a schema types a team field as one that may be absent, and gives it no column", () => {
  const client = welcomed({ schema }, catalog);
  feed(client, 0, firstFrame(block.enters([unit(1), [2, 0]]), block.team([whole(1, 7)])));
  const units = client.store.table("Unit");
  expect(schemaOf(client.store.catalog!)).toEqual(schema);
  expect(Object.keys(units.columns)).toEqual(["health"]);
  expectTypeOf(units.teamValue(0, "ammo")).toEqualTypeOf<number | undefined>();
  expectTypeOf(units.teamValue(0, "key")).toEqualTypeOf<bigint | undefined>();
  expectTypeOf(client.store.tables[1].teamValue(0, "key")).toEqualTypeOf<Value | undefined>();
  const untyped: Table[] = [units, client.store.table("Crate")];
  expect(untyped).toEqual([...client.store.tables].reverse());

  const out: number[] = [];
  expect(units.teamValue(0, "goal", out)).toBe(out);
  expect(out).toEqual([7, -1]);
  // @ts-expect-error: every holder gets it
  expect(() => units.teamValue(0, "health")).toThrow('Unit has no team field "health"');
  // @ts-expect-error: it has none
  expect(() => client.store.table("Crate").teamValue(0, "ammo")).toThrow("no team field");
  expect(() => units.teamValue(1, "ammo")).toThrow("Unit has no row 1");
});

test("team fields and their changes match a model", () => {
  const random = seeded(1);
  const client = welcomed({ schema }, catalog);
  feed(client, 0, firstFrame());
  const units = client.store.table("Unit");
  const held = new Map<number, Value[] | undefined>();

  for (let frames = 0; frames < 200; frames++) {
    const changed = new Set<string>();
    const blocks = Array.from({ length: random(40) }, () => {
      const [id, n, choice] = [random(80), random(256), random(6)];
      const values = held.get(id);
      const mark = (names: readonly string[]) => names.forEach((name) => changed.add(id + name));
      if (!held.has(id)) {
        held.set(id, undefined);
        mark(["health"]);
        return block.enters([unit(id)]);
      }
      if (choice === 0) {
        held.delete(id);
        for (const name of NAMES) changed.delete(id + name);
        return block.leaves([id]);
      }
      if (choice === 1) {
        mark(["health"]);
        return block.updates([wire.update(id, wire.motion.unchanged, [1], [n])]);
      }
      if (choice === 2) {
        if (values) mark(NAMES);
        held.set(id, undefined);
        return block.team([[id, 0]]);
      }
      if (values && choice === 3) {
        values[3] = `${n}`;
        mark(["orders"]);
        return block.team([[id, 8, ...text(`${n}`)]]);
      }
      held.set(id, valuesOf(n));
      mark(NAMES);
      return block.team([whole(id, n)]);
    });
    feed(client, 0, frame(...blocks));

    const rows = [...held.keys()].map((id) => units.rowOf(id));
    expect(rows.map((row) => NAMES.map((name) => units.teamValue(row, name)))).toEqual(
      [...held.values()].map((values) => values ?? NAMES.map(() => undefined)),
    );
    const all = ["health", ...NAMES] as const;
    expect(rows.map((row) => all.filter((name) => units.changed(row, name)))).toEqual(
      [...held.keys()].map((id) => all.filter((name) => changed.has(id + name))),
    );
  }
});

test("the timeline has them from when it reaches their frame until it reaches their clearing", () => {
  const seen: unknown[] = [];
  const onFrame = (store: Store<typeof schema>) => {
    const units = store.table("Unit");
    seen.push([units.teamValue(0, "ammo"), units.changed(0, "ammo"), [...units.updated]]);
  };
  const client = welcomed({ schema, renderDelay: 2, timeline: { onFrame } }, catalog);
  feed(client, 50, firstFrame(block.enters([unit(1)])));
  feed(client, 100, frame(block.team([whole(1, 0)])));
  feed(client, 150, frame(block.team([[1, 0]])));
  client.pollTimeline(225);
  expect(client.store.table("Unit").teamValue(0, "ammo")).toBeUndefined();
  expect(client.timeline.table("Unit").teamValue(0, "ammo")).toBe(0);
  client.pollTimeline(275);
  expect(seen).toEqual([
    [undefined, false, []],
    [0, true, [1]],
    [undefined, true, [1]],
  ]);
});

test("a session controls up to 64 entities, each with its own state", () => {
  const client = welcomed({ schema }, catalog);
  const serials = Array.from({ length: 64 }, (_, i) => i + 1);
  const golds = () => client.store.owned.map((it) => it.archetype === "Unit" && it.fields.gold);
  feed(client, 0, firstFrame(block.owner(0, ...serials.map((n) => [n, 1, 0, 0, 1, n]))));
  expect(golds()).toEqual(serials);
  feed(client, 0, frame(block.owner(0, [9, 1, 0, 0, 0], [3, 1, 0, 0, 1, 99], [5, 1, 0, 0, 0])));
  expect(golds()).toEqual([9, 99, 5]);
});
