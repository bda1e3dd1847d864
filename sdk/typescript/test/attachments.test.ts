// What the golden streams cannot say of attachments: the bulk calls, `Pose`, and the check of a frame's end.
import { expect, test } from "vitest";
import { type ClientOptions, Pose, Prediction } from "../src/index.js";
import { seeded } from "./support/random.js";
import { readCases, Replay } from "./support/replay.js";
import * as wire from "./support/wire.js";
import { block, frame, offset, point, section, tagged } from "./support/wire.js";
import { feed, welcomed } from "./support/world.js";

const QUARTER_TURN = 64;
const catalog = [
  section.world(),
  section.archetype("Body", "moving", false, [["yaw", tagged(16, 8), wire.SMOOTH]], 0),
].flat();

const body = (id: number, position: wire.Bytes, yaw = 0) => [
  ...wire.varint(id),
  0,
  ...position,
  yaw,
];
const rounded = (numbers: ArrayLike<number> | undefined) =>
  numbers && Array.from(numbers, (number) => Math.round(number * 1000) / 1000 + 0);

/** Ship 1 faces north at (100, 200), and 2 stands 10 m towards its bow. */
function aboard(options: ClientOptions = {}) {
  const client = welcomed(options, catalog);
  const enters = block.enters([body(1, point(100, 200), QUARTER_TURN), body(2, offset(10, 0))]);
  feed(client, 50, wire.firstFrame(1, enters, block.parents([[2, 1]])));
  return { client, bodies: client.store.table("Body") };
}

test("the bulk calls draw a child in the realm", () => {
  const { bodies } = aboard();
  const north = [0, 0, 0.707, 0.707];
  expect(rounded(bodies.drawnPositions(101, new Float32Array(6)))).toEqual([
    100, 200, 0, 100, 210, 0,
  ]);
  expect(rounded(bodies.drawnPoses(101, new Float64Array(14)))).toEqual([
    ...[100, 200, 0, ...north],
    ...[100, 210, 0, ...north],
  ]);
  expect(() => bodies.drawnPoses(101, new Float64Array(13))).toThrow("takes 14 entries");
});

test("only a child has a parent and an offset", () => {
  const { bodies } = aboard();
  const of = (row: number) => [
    bodies.parent(row),
    bodies.offset(row, 101),
    bodies.drawnOffset(row, 101),
  ];
  expect(of(0)).toEqual([undefined, undefined, undefined]);
  expect(of(1)).toEqual([1, [10, 0, 0], [10, 0, 0]]);
});

test("a parent knows its children, and a frame says whose parent it changed", () => {
  const { client, bodies } = aboard();
  const family = () => [0, 1].map((row) => [bodies.children(row), bodies.parentChanged(row)]);
  expect(family()).toEqual([
    [[2], false],
    [[], true],
  ]);
  feed(client, 100, frame());
  expect(family()).toEqual([
    [[2], false],
    [[], false],
  ]);
  feed(
    client,
    150,
    frame(
      block.parents([
        [2, undefined, point(1, 1)],
        [1, 2, offset(1, 1)],
      ]),
    ),
  );
  expect(family()).toEqual([
    [[], true],
    [[1], true],
  ]);
});

test("the store lists whose parent a frame changed, and not one that is given the same again", () => {
  const { client, bodies } = aboard();
  const after = (...blocks: wire.Bytes[]) => {
    feed(client, 100, frame(...blocks));
    return [...client.store.reparented];
  };
  expect([...client.store.reparented]).toEqual([2]);
  expect(after(block.parents([[2, 1, offset(5, 0)]]))).toEqual([]);
  expect(bodies.parentChanged(1)).toBe(false);
  const boarding = [10, 9].map((id) => block.enters([body(id, offset(1, 0))]));
  expect(after(...boarding, block.parents([[10, 1]]), block.parents([[9, 1]]))).toEqual([9, 10]);
  expect(after(block.leaves([10]), block.parents([[9, undefined, point(1, 1)]]))).toEqual([9]);
  expect(client.error).toBeUndefined();
});

test("a pose places an offset, and finds one", () => {
  const out = new Pose();
  const pose = aboard().bodies.drawnPose(0, 101, out);
  expect(pose).toBe(out);
  expect(rounded(pose.place([10, 2]))).toEqual([98, 210, 0]);
  expect(rounded(pose.offsetOf([98, 210, 5]))).toEqual([10, 2, 5]);
  expect(rounded(pose.turn([1, 0, 0]))).toEqual([0, 1, 0]);
});

test("a predicted passenger is drawn from where its parent is drawn", async () => {
  const { steps } = readCases().find(({ name }) => name.endsWith(" an-owned-passenger"))!;
  const replay = new Replay((bytes) => [bytes]);
  const third = steps.filter(({ words }) => words[0] === "recv")[2];
  for (const { words } of steps.slice(0, steps.indexOf(third))) await replay.run(words);
  const { store } = replay.client;
  const prediction = new Prediction(replay.client, {
    read: ({ offset }) => offset,
    step: () => undefined,
    position: (offset) => offset,
  });
  expect([prediction.parent, prediction.drawnInRealm(store, 102.5)]).toEqual([
    undefined,
    undefined,
  ]);
  prediction.update(50);
  expect([prediction.parent, prediction.drawnPosition]).toEqual([1, [3, 0, 0]]);
  expect(rounded(prediction.drawnInRealm(store, 102.5))).toEqual([101.5, 53, 0]);
  expect(prediction.drawnInRealm(welcomed().store, 102.5)).toBeUndefined();
});

test("on the way to a new parent, the drawn offset is the drawn position as that parent sees it", () => {
  const { client, bodies } = aboard({ timeline: {} });
  feed(client, 100, frame(block.enters([body(3, point(110, 210))])));
  client.pollTimeline(1000);
  feed(client, 1000, frame(block.parents([[2, 3, offset(-8, 0)]])));
  expect(rounded(bodies.drawnPosition(1, 102.5))).toEqual([101, 210, 0]);
  expect(rounded(bodies.drawnOffset(1, 102.5))).toEqual([-9, 0, 0]);
  expect(rounded(client.timeline.table("Body").drawnOffset(1, 102.5))).toEqual([10, -1, 0]);
});

test("a chain of any length is refused, and is never followed", () => {
  const ids = Array.from({ length: 20_000 }, (_, id) => id);
  const client = welcomed({}, catalog);
  feed(client, 0, wire.firstFrame(1, block.enters(ids.map((id) => body(id, point(1, 1))))));
  const ring = ids.map((id): [number, number, wire.Bytes] => [
    id,
    (id + 1) % ids.length,
    offset(0, 0),
  ]);
  feed(
    client,
    0,
    frame(block.parents([...ring.slice(0, 10_000).reverse(), ...ring.slice(0, 10_000)])),
  );
  expect(client.error?.message).toContain("over 8 ancestors");
});

test("a frame is refused exactly when walking up from every entity finds fault", () => {
  const IDS = 14;
  const outcomes = { sound: 0, deepest: 0, refused: 0 };
  for (let seed = 0; seed < 400; seed++) {
    const random = seeded(seed);
    const parents = new Map(
      Array.from({ length: IDS }, (_, id) => [id, id % 5 === 0 ? undefined : id - 1]),
    );
    const depth = (id: number | undefined, steps = -1): number =>
      id === undefined
        ? steps
        : steps > IDS || !parents.has(id)
          ? Infinity
          : depth(parents.get(id), steps + 1);
    const client = welcomed({}, catalog);
    const enters = block.enters([...parents.keys()].map((id) => body(id, point(1, 1))));
    feed(client, 0, wire.firstFrame(1, enters, block.parents([...parents])));
    for (let frames = 0; frames < 30 && client.state === "open"; frames++) {
      const entered = new Set<number>();
      const blocks = Array.from({ length: 1 + random(4) }, () => {
        const id = random(IDS);
        if (!parents.has(id)) {
          parents.set(id, undefined);
          entered.add(id);
          return block.enters([body(id, point(1, 1))]);
        }
        if (random(16) === 0) {
          parents.delete(id);
          return block.leaves([id]);
        }
        const parent = [undefined, random(IDS), Math.max(id - 1, 0)][Math.min(random(8), 2)];
        parents.set(id, parent);
        return block.parents([[id, parent, entered.has(id) ? undefined : point(1, 1)]]);
      });
      feed(client, 0, frame(...blocks));
      const deepest = Math.max(...[...parents.keys()].map((id) => depth(id)));
      expect(client.error?.kind, `seed ${seed}`).toBe(deepest > 8 ? "malformed" : undefined);
      outcomes[deepest > 8 ? "refused" : deepest === 8 ? "deepest" : "sound"]++;
    }
  }
  expect(Math.min(...Object.values(outcomes))).toBeGreaterThan(50);
});
