// Times frames of 10,000 updates through `Client.receive` and the drawing of them, and watches the heap over a long replay.
import assert from "node:assert/strict";
import { cpus } from "node:os";
import { GCProfiler } from "node:v8";
import { Client, type ClientOptions, type Point, type Table } from "../src/index.js";
import { seeded } from "../test/support/random.js";
import * as wire from "../test/support/wire.js";
import { block, motion, section, STEPS_PER_METRE, tagged, varint } from "../test/support/wire.js";

const ENTITIES = 10_000;
const DISTINCT_FRAMES = 32;
const WARM_UP = 160;
const TIMED = 640;
const REPLAYED = 4000;
const CHURN = 100;
const ID_WIDTH = 18;
const TICK_MS = 50;
const PIECES = 50;
const PASSENGERS = 200;

const catalog = [
  section.world(),
  section.archetype(
    "Mover",
    "moving",
    false,
    [
      ["health", tagged(2)],
      ["heading", tagged(16, 10)],
      ["yaw", tagged(16, 8), wire.SMOOTH],
    ],
    2,
  ),
].flat();

const random = seeded(1);
const movers = Array.from({ length: ENTITIES }, (_, i) => ({
  id: i * 20 + random(20),
  x: 10 + random(4000),
  y: 10 + random(4000),
}));
type Mover = (typeof movers)[number];

const enter = ({ id, x, y }: Mover) => [...varint(id), 0, ...wire.point(x, y), 100, 0, 0, 0];
/** Within half a metre of home, so that the frames can be played round and round. */
const start = ({ x, y }: Mover) => [x, y].map((metres) => metres * STEPS_PER_METRE + random(32));
const segment = (mover: Mover) =>
  motion.segment(
    start(mover),
    [0, 1].map(() => random(4096) - 2048),
  );
/** There and back again in every four frames. */
const nudge = ({ id }: Mover, frame: number) =>
  motion.nudge([id % 2, 1].map((steps) => steps * [1, -1, -1, 1][frame % 4]));

const NO_FIELD = [[0, 0], []] as const;
const twoFields = () =>
  [
    [0, 1, 1, 1],
    [random(256), ...wire.fixed(random(1024), 2)],
  ] as const;
const yaw = () => [[1, 0], [random(256)]] as const;
const record = (
  { id }: Mover,
  moves: wire.Bits,
  [marks, values]: readonly [wire.Bits, wire.Bytes],
) => wire.update(id, moves, marks, values, ID_WIDTH);

type Update = (mover: Mover, frame: number) => number[];
const updates = {
  points: (mover) => record(mover, motion.point(start(mover)), NO_FIELD),
  nudges: (mover, frame) => record(mover, nudge(mover, frame), NO_FIELD),
  segments: (mover) => record(mover, segment(mover), NO_FIELD),
  teleports: (mover) => record(mover, motion.teleport(start(mover)), NO_FIELD),
  fields: (mover) => record(mover, motion.unchanged, twoFields()),
  "segments and fields": (mover) => record(mover, segment(mover), twoFields()),
  poses: (mover, frame) => record(mover, nudge(mover, frame), yaw()),
} satisfies Record<string, Update>;

const point: Point = [0, 0, 0];
const [points, yaws] = [new Float32Array(3 * ENTITIES), new Float32Array(ENTITIES)];
const draws = {
  drawnPosition(table, tick) {
    for (let row = 0; row < table.count; row++) table.drawnPosition(row, tick, point);
  },
  drawnPositions: (table, tick) => void table.drawnPositions(tick, points),
  "drawnColumn, of an angle": (table, tick) => void table.drawnColumn("yaw", tick, yaws),
} satisfies Record<string, (table: Table, tick: number) => void>;

function shuffled(): Mover[] {
  return movers
    .map((mover) => ({ mover, rank: random(2 ** 30) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ mover }) => mover);
}

/** A filled client, and a function that gives it the next frame, takes its Ack and returns the render tick. */
function scene(blocks: (frame: number) => wire.Bytes[], options: ClientOptions = {}) {
  const frames = Array.from({ length: DISTINCT_FRAMES }, (_, frame) =>
    Uint8Array.from(wire.sized(128 + 16 + 8 + 2, 1, ID_WIDTH, 0, ...blocks(frame))),
  );
  const client = new Client({ ...options, onDisconnect: (error) => assert.fail(error) });
  client.linkOpened(0);
  client.receive(Uint8Array.from(wire.welcome(catalog)), 0);
  client.receive(Uint8Array.from(wire.firstFrame(1, block.enters(movers.map(enter)))), 0);
  let count = 0;
  const step = () => {
    const frame = frames[count % DISTINCT_FRAMES];
    const now = TICK_MS * ++count;
    client.receive(frame, now);
    client.takeOutgoing(now);
    client.pollTimeline(now);
    return client.renderTick(now);
  };
  return { client, step };
}

const updateAll =
  (update: Update, order = shuffled) =>
  (frame: number) => [block.updates(order().map((mover) => update(mover, frame)))];

/** A run has a figure only if every frame was applied, and every mover is where it should be. */
function verify({ store }: Client, frames: number, updated: number): void {
  const table = store.table("Mover");
  assert.equal(store.tick, 101 + WARM_UP + frames);
  assert.equal(table.updated.length, updated);
  for (const { id, x, y } of movers) {
    const [atX, atY] = table.position(table.rowOf(id), store.tick);
    assert.ok(atX >= x && atX < x + 0.5 && atY >= y && atY < y + 0.5);
  }
}

/** `run` gives the milliseconds that count. Garbage is all that the runs allocate. */
function measure(run: () => number) {
  for (let i = 0; i < WARM_UP; i++) run();
  const times = new Float64Array(TIMED);
  const profiler = new GCProfiler();
  profiler.start();
  let bytes = -process.memoryUsage().heapUsed;
  for (let i = 0; i < TIMED; i++) times[i] = run();
  bytes += process.memoryUsage().heapUsed;
  for (const { beforeGC, afterGC } of profiler.stop().statistics)
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  times.sort();
  const ms = (share: number) => Number(times[Math.floor(share * TIMED)].toFixed(3));
  return {
    "fastest ms": ms(0),
    "median ms": ms(0.5),
    "p99 ms": ms(0.99),
    "garbage B": Math.round(bytes / TIMED),
  };
}

function timeFrames(update: Update, options?: ClientOptions, order?: () => Mover[]) {
  const { client, step } = scene(updateAll(update, order), options);
  const figures = measure(() => {
    const start = performance.now();
    step();
    return performance.now() - start;
  });
  verify(client, TIMED, ENTITIES);
  return figures;
}

/** Each tick's nudges come in many datagrams, and each of those is answered. */
function timeDatagrams() {
  const each = ENTITIES / PIECES;
  const ticks = Array.from({ length: DISTINCT_FRAMES }, (_, frame) => {
    const records = shuffled().map((mover) => record(mover, nudge(mover, frame), [[0], []]));
    return Array.from({ length: PIECES }, (_, piece) =>
      Uint8Array.from(block.motions(records.slice(piece * each, (piece + 1) * each))),
    );
  });
  const { client } = scene(() => []);
  client.receive(Uint8Array.from(wire.base(101)), 0);
  let count = 0;
  const figures = measure(() => {
    const place = { base: 101, age: count + 1, first: count * PIECES, lag: count + 1 };
    const datagrams = ticks[count % DISTINCT_FRAMES].map((blocks, piece) =>
      Buffer.concat([Buffer.from(wire.datagram({ ...place, piece, idWidth: ID_WIDTH })), blocks]),
    );
    const now = TICK_MS * ++count;
    const start = performance.now();
    for (const datagram of datagrams) {
      client.receiveDatagram(datagram, now);
      client.takeDatagram(now);
    }
    return performance.now() - start;
  });
  verify(client, TIMED, each);
  // Its garbage would count the making of the datagrams.
  return { ...figures, "garbage B": undefined };
}

/** Each draw follows a frame, which has pushed the paths out of the processor's nearest caches. */
function timeDraws(draw: (table: Table, tick: number) => void) {
  const { client, step } = scene(updateAll(updates.poses));
  const figures = measure(() => {
    const tick = step();
    const start = performance.now();
    draw(client.store.table("Mover"), tick);
    return performance.now() - start;
  });
  verify(client, TIMED, ENTITIES);
  return figures;
}

/** Most of the movers ride on the others, whose nudges and turns are all that a frame brings. */
function timeChildren() {
  const roots = movers.filter((_, i) => i % PASSENGERS === 0);
  const { client, step } = scene(updateAll(updates.poses, () => roots));
  const children = movers.flatMap(({ id }, i) => {
    const parent = movers[i - (i % PASSENGERS)].id;
    return parent === id ? [] : [[id, parent, wire.offset(1, 0)] as [number, number, wire.Bytes]];
  });
  client.receive(Uint8Array.from(wire.frame(block.parents(children))), 0);
  const table = client.store.table("Mover");
  const figures = measure(() => {
    const tick = step();
    const start = performance.now();
    table.drawnPositions(tick, points);
    return performance.now() - start;
  });
  assert.equal(table.updated.length, roots.length);
  assert.ok(Math.abs(Math.hypot(points[3] - points[0], points[4] - points[1]) - 1) < 0.001);
  return figures;
}

function memory() {
  assert.ok(gc, "run node with --expose-gc");
  // Array buffers are freed a collection later.
  gc();
  gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return {
    "heap KiB": Math.round(heapUsed / 1024),
    "array buffers KiB": Math.round(arrayBuffers / 1024),
  };
}

function replay() {
  const { client, step } = scene(() => {
    const all = shuffled();
    const churned = all.slice(0, CHURN);
    return [
      block.updates(all.map(updates["segments and fields"])),
      block.leaves(churned.map(({ id }) => id)),
      block.enters(churned.map(enter)),
    ];
  });
  for (let i = 0; i < WARM_UP; i++) step();
  const rows = [{ frames: 0, ...memory() }];
  for (let frames = 1; frames <= REPLAYED; frames++) {
    step();
    if (frames % (REPLAYED / 4) === 0) rows.push({ frames, ...memory() });
  }
  verify(client, REPLAYED, ENTITIES - CHURN);
  return rows;
}

console.log(`Node ${process.version} on ${cpus()[0].model}`);
const each = <T, U>(cases: Record<string, T>, run: (item: T) => U) =>
  Object.fromEntries(Object.entries(cases).map(([name, item]) => [name, run(item)]));
console.table({
  ...each<Update, object>(updates, timeFrames),
  "poses, with a timeline": timeFrames(updates.poses, { timeline: {} }),
  "nudges, in the order of entry": timeFrames(updates.nudges, {}, () => movers),
  "nudges, in datagrams": timeDatagrams(),
});
console.table({ ...each(draws, timeDraws), "drawnPositions, of children": timeChildren() });
console.table(replay());
