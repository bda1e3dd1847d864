// What the golden streams cannot show: this SDK's own calls for drawing, and long runs of them.
import { expect, onTestFinished, test, vi } from "vitest";
import { type ClientOptions, type Schema, schemaOf } from "../src/index.js";
import { seeded } from "./support/random.js";
import * as wire from "./support/wire.js";
import { block, f32, frame, motion, section, SMOOTH, tagged, update } from "./support/wire.js";
import { feed, welcomed } from "./support/world.js";

const TICK_MS = 50;

const schema = {
  archetypes: {
    Ship: {
      position: "moving",
      fields: { fuel: "f32", hull: "u8", pose: "quat<f32>", yaw: "angle" },
      owner: {},
    },
  },
  commands: {},
  events: { Hit: {} },
  sets: [],
} as const satisfies Schema;

const catalog = [
  section.world(),
  section.archetype("Ship", "moving", false, [
    ["fuel", tagged(13)],
    ["hull", tagged(2)],
    ["pose", tagged(27, tagged(13)), SMOOTH],
    ["yaw", tagged(16, 8), SMOOTH],
  ]),
  section.event("Hit", []),
].flat();

/** It stands at y = 1 m, unrotated, with a yaw in 256ths of a turn. */
const ship = (id: number, x: number, yaw = 0) =>
  [wire.varint(id), 0, wire.point(x, 1), f32(7), 100, f32(0, 0, 0), yaw].flat();
const sail = (id: number, x: number, yaw: number) =>
  update(id, motion.point([x * 64, 64]), [0, 1, 0], [yaw]);

function fleet(ships: number[][], options: ClientOptions<typeof schema> = {}) {
  const client = welcomed({ schema, ...options }, catalog);
  feed(client, 0, wire.firstFrame(1, block.enters(ships)));
  return client;
}

const near = (values: number[]) => values.map((value): unknown => expect.closeTo(value, 6));

test("a smooth quaternion passes for a quaternion, and turns at an even pace", () => {
  const client = fleet([ship(1, 10)]);
  expect(schemaOf(client.store.catalog!)).toEqual({ ...schema, inputs: [] });
  const halfTurn = update(1, motion.unchanged, [1, 0, 0], f32(0, 0, 1));
  feed(client, 0, frame(block.updates([halfTurn])));
  const ships = client.store.table("Ship");
  expect(ships.columns.pose.subarray(0, 4)).toEqual(Float32Array.of(0, 0, 1, 0));
  const eighth = Math.PI / 8;
  expect(ships.drawnVector(0, "pose", 101.25)).toEqual(
    near([0, 0, Math.sin(eighth), Math.cos(eighth)]),
  );
});

test("a table is drawn in bulk as its rows are singly", () => {
  const client = fleet([ship(1, 10, 240), ship(2, 20), ship(3, 30)]);
  feed(client, 0, frame(block.updates([sail(1, 11, 48), sail(3, 29, 64)]), block.leaves([2])));
  const ships = client.store.table("Ship");
  expect([...ships.drawnPositions(101.5, new Float32Array(7))]).toEqual([
    10.5, 1, 0, 29.5, 1, 0, 0,
  ]);
  expect([...ships.drawnColumn("yaw", 101.5, new Float64Array(2))]).toEqual(
    near([Math.PI / 8, Math.PI / 4]),
  );
  expect(ships.drawnNumber(0, "yaw", 101.5)).toBeCloseTo(Math.PI / 8);
  expect([...ships.drawnColumn("pose", 101.5, new Float32Array(8))]).toEqual([
    0, 0, 0, 1, 0, 0, 0, 1,
  ]);
  expect(ships.drawnNumber(1, "fuel", 101.5)).toBe(7);
});

test("what cannot be drawn is named", () => {
  const ships = fleet([ship(1, 10)]).store.table("Ship");
  expect(() => ships.drawnNumber(0, "hull", 101)).toThrow(
    'Ship has no float, angle, vector or quaternion "hull"',
  );
  expect(() => ships.drawnNumber(0, "pose", 101)).toThrow("use drawnVector");
  expect(() => ships.drawnNumber(1, "yaw", 101)).toThrow("Ship has no row 1");
  expect(() => ships.drawnPositions(101, new Float32Array(2))).toThrow(
    "takes 3 entries, and out has 2",
  );
});

test.each([undefined, 3, 20, 60])(
  "with a delay of %s, the timeline shows the past as ships come and go",
  (renderDelay) => {
    const random = seeded(1);
    const client = fleet([], { renderDelay, timeline: {} });
    /** For each tick, each ship by id. A ship is its x at each tick. */
    const held: Map<number, number[]>[] = [];
    held[101] = new Map();
    let compared = 0;
    for (let tick = 102; tick < 600; tick++) {
      const ships = (held[tick] = new Map(held[tick - 1]));
      const blocks = Array.from({ length: 40 }, (_, id) => {
        const path = ships.get(id);
        if (!path) {
          ships.set(id, Object.assign([], { [tick]: 1000 + id }));
          return block.enters([ship(id, 1000 + id)]);
        }
        path[tick] = path[tick - 1];
        if (random(30) === 0) {
          ships.delete(id);
          return block.leaves([id]);
        }
        return block.updates([sail(id, (path[tick] += random(3) - 1), 0)]);
      });
      const now = (tick - 101) * TICK_MS;
      feed(client, now, frame(...blocks));

      client.pollTimeline(now + 10);
      const drawn = client.renderTick(now + 10);
      const whole = Math.floor(drawn);
      if (whole < 101) continue;
      const table = client.timeline.table("Ship");
      expect([client.timeline.tick, table.count]).toEqual([whole, held[whole].size]);
      for (const [id, path] of held[whole]) {
        const x = path[whole] + (path[whole + 1] - path[whole]) * (drawn - whole);
        expect(table.drawnPosition(table.rowOf(id), drawn)[0]).toBeCloseTo(x, 9);
        compared++;
      }
    }
    expect(compared).toBeGreaterThan(10_000);
  },
);

test.each([1, 40])("a crowd outlasts resumes that bring back every %i", (every) => {
  const ids = Array.from({ length: 100 }, (_, id) => id);
  const client = fleet(
    ids.map((id) => ship(id, 10)),
    { timeline: {} },
  );
  const back = ids.filter((id) => id % every === 0);
  for (const tick of [101, 102]) {
    client.linkLost(0);
    client.linkOpened(0);
    const enters = block.enters(back.map((id) => ship(id, 10 + (tick - 100) / 8)));
    feed(client, 0, wire.welcome(catalog, { resumed: true, tick }), wire.firstFrame(1, enters));
  }
  // These would take any paths that the timeline has let go of too soon.
  client.pollTimeline(5000);
  feed(client, 5000, frame(block.enters(ids.map((id) => ship(id + 100, 0)))));
  for (const store of [client.store, client.timeline]) {
    const ships = store.table("Ship");
    const drawn = back.map((id) => ships.drawnPosition(ships.rowOf(id), 102.5)[0]);
    expect(drawn).toEqual(back.map(() => 10 + 1.5 / 8));
  }
});

test("without the option, the timeline is the store", () => {
  const client = fleet([]);
  client.pollTimeline(70);
  expect(client.timeline).toBe(client.store);
});

test("a timeline that is never polled stops the client at its limit", () => {
  const client = fleet([], { timeline: {}, limits: { timelineBytes: 2000 } });
  for (let i = 0; i < 10; i++) feed(client, 0, frame());
  expect(client.error?.message).toBe(
    "over the client's limit of 2000 bytes waiting in the timeline",
  );
});

test("a timeline's callback may close the client, but not advance the timeline", () => {
  const later = vi.spyOn(globalThis, "queueMicrotask").mockImplementation(() => undefined);
  onTestFinished(() => later.mockRestore());
  const heard: string[] = [];
  const client = fleet([ship(1, 10)], {
    timeline: {
      onFrame: (timeline, { tick }) => {
        heard.push(`${timeline.count} at ${tick}`);
        client.close();
      },
      onEvent: ({ name }) => heard.push(name),
      onSessionEnd: () => client.pollTimeline(100),
    },
  });
  feed(client, 50, frame(), frame(block.leaves([1]), block.event(0)));
  client.pollTimeline(100);
  expect(heard).toEqual(["1 at 101", "1 at 102", "0 at 103", "Hit"]);
  expect(later.mock.calls[0][0]).toThrow("cannot be called from a callback");
});
