// Random frames against a model made of plain maps and the formulas of docs/reference/protocol.md.
import { expect, test } from "vitest";
import { seeded } from "./support/random.js";
import * as wire from "./support/wire.js";
import { block, motion, STEPS_PER_METRE, update } from "./support/wire.js";
import { feed, firstFrame, player, schema, setHealth, welcomed } from "./support/world.js";

/** One axis is enough to follow: y stays at 20 m. Distances are in steps. */
class Model {
  health = 100;
  start = 2000 * STEPS_PER_METRE;
  velocity = 0;
  startTick = 0;
  /** Where it was a tick before its last change. */
  from = this.start;
  healthAt: number;

  constructor(public changedAt: number) {
    this.healthAt = changedAt;
  }

  exact(tick: number) {
    return this.start + (this.velocity / 256) * (tick - this.startTick);
  }

  /** Half a tick before a frame's. */
  drawnBefore(tick: number) {
    return tick === this.changedAt ? (this.from + this.start) / 2 : this.exact(tick - 0.5);
  }

  move(tick: number, start: number, velocity: number) {
    const isRepeat = start === this.start && velocity === 0 && this.velocity === 0;
    if (isRepeat || tick === this.changedAt) return;
    this.from = this.exact(tick - 1);
    Object.assign(this, { start, velocity, startTick: tick, changedAt: tick });
  }
}

test.each([
  { seed: 1, ids: 8, frames: 600 },
  { seed: 2, ids: 600, frames: 300 },
])("the store matches a model, among $ids ids", ({ seed, ids, frames }) => {
  const random = seeded(seed);
  const client = welcomed({ schema });
  feed(client, 0, firstFrame());
  const table = client.store.table("Player");
  const pool = [2 ** 29 - 1, 0, ...Array.from({ length: ids - 2 }, () => random(2 ** 29))];
  const held = new Map<number, Model>();

  for (let tick = 102; tick < 102 + frames; tick++) {
    const before = new Map(held);
    const touched = new Set<Model>();
    const blocks = Array.from({ length: random(tick % 10 === 0 ? ids : 8) }, () => {
      const id = pool[random(ids)];
      const model = held.get(id);
      if (!model) {
        held.set(id, new Model(tick));
        return block.enters([player(id, { x: 2000, name: `${id}` })]);
      }
      touched.add(model);
      const choice = random(tick % 20 === 0 ? 200 : 6);
      if (choice === 0) {
        held.delete(id);
        return block.leaves([id]);
      }
      if (choice === 1) {
        Object.assign(model, { health: random(256), healthAt: tick });
        return block.updates([setHealth(id, model.health)]);
      }
      const steps = Math.round(model.exact(tick)) + (random(2) ? 0 : random(256) - 128);
      const velocity = random(2) ? 0 : random(2000) - 1000;
      model.move(tick, steps, velocity);
      const start = [steps, 20 * STEPS_PER_METRE];
      const moves = velocity === 0 ? motion.point(start) : motion.segment(start, [velocity, 0]);
      return block.updates([update(id, moves, [0])]);
    });
    feed(client, 0, wire.frame(...blocks));

    const idsWhere = (map: Map<number, Model>, keep: (id: number, model: Model) => boolean) =>
      Uint32Array.from([...map].filter(([id, model]) => keep(id, model)).map(([id]) => id)).sort();
    expect(table.entered.slice().sort()).toEqual(
      idsWhere(held, (id, model) => before.get(id) !== model),
    );
    expect(table.left.slice().sort()).toEqual(
      idsWhere(before, (id, model) => held.get(id) !== model),
    );
    expect(table.updated.slice().sort()).toEqual(
      idsWhere(held, (id, model) => before.get(id) === model && touched.has(model)),
    );
    expect(table.count).toBe(held.size);

    const actual = pool.map((id) => {
      const row = table.rowOf(id);
      if (row < 0) return `${id} ${client.store.resolve(id + 1)?.id}`;
      const { name, health } = table.columns;
      return [
        name[row],
        client.store.resolve(id + 1)?.id,
        health[row],
        table.changed(row, "health"),
        table.changed(row, "name"),
        table.moved(row),
        table.position(row, tick),
        table.drawnPosition(row, tick - 0.5)[0],
        table.velocity(row)[0],
      ].join(" ");
    });
    const expected = pool.map((id) => {
      const model = held.get(id);
      if (!model) return `${id} undefined`;
      return [
        id,
        id,
        model.health,
        model.healthAt === tick,
        before.get(id) !== model,
        model.changedAt === tick,
        [model.exact(tick) / STEPS_PER_METRE, 20, 0],
        model.drawnBefore(tick) / STEPS_PER_METRE,
        ((model.velocity / 256) * 20) / STEPS_PER_METRE,
      ].join(" ");
    });
    expect(actual).toEqual(expected);
  }
});

test("a row that was last touched hundreds of frames ago is not taken for a fresh one", () => {
  const client = welcomed({ schema });
  feed(client, 0, firstFrame(block.enters([player(3)])));
  for (let i = 0; i < 600; i++) {
    feed(client, 0, wire.frame());
    expect(client.store.table("Player").changed(0, "health")).toBe(false);
  }
});

test("`changed` tells all 64 fields apart", () => {
  const names = Array.from({ length: 64 }, (_, i) => `f${i}`);
  const wide = wire.section.archetype(
    "Wide",
    "none",
    false,
    names.map((name) => [name, wire.tagged(2)]),
  );
  const client = welcomed({}, [...wire.section.world(), ...wide]);
  feed(client, 0, wire.firstFrame(1, block.enters([[0, 0, ...names.map(() => 0)]])));
  names.forEach((name, i) => {
    feed(
      client,
      0,
      wire.frame(block.updates([update(0, motion.unchanged, [1, ...wire.u(2 ** i, 64)], [1])])),
    );
    expect(names.filter((field) => client.store.table("Wide").changed(0, field))).toEqual([name]);
  });
});

test("names that objects inherit are ordinary names", () => {
  const fields = ["__proto__", "constructor"].map((name) => [name, wire.tagged(2)] as const);
  const client = welcomed({}, [
    ...wire.section.world(),
    ...wire.section.archetype("__proto__", "none", false, fields),
  ]);
  feed(client, 0, wire.firstFrame(1, block.enters([[0, 0, 7, 8]])));
  const table = client.store.table("__proto__");
  expect(Object.entries(table.columns).map(([name, column]) => [name, column[0]])).toEqual([
    ["__proto__", 7],
    ["constructor", 8],
  ]);
  expect(table.changed(0, "toString")).toBe(false);
});

test("a frame's size counts every message that carried it", () => {
  const sizes: number[] = [];
  const client = welcomed({ onFrame: (_, { bytes }) => sizes.push(bytes) });
  const parts = [
    ...wire.sized(4, 146),
    ...wire.sized(5, 0, wire.tagged(99, new Array<number>(200).fill(0))),
  ];
  feed(client, 0, firstFrame(), parts, parts);
  expect(sizes).toEqual([firstFrame().length, parts.length, parts.length]);
});

test("a small frame cannot make objects without limit", () => {
  const client = welcomed({ limits: { frameObjects: 3 } });
  feed(client, 0, firstFrame(block.event(0, [3, 0, 0, 0])));
  expect(client.error).toMatchObject({
    kind: "limit",
    message: "over the client's limit of 3 objects in a frame",
  });
});
