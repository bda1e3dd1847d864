// Times frames of 10,000 updates through `Client.receive`, and watches the heap over a long replay.
import assert from "node:assert/strict";
import { cpus } from "node:os";
import { Client } from "../src/index.js";
import { seeded } from "../test/support/random.js";
import * as wire from "../test/support/wire.js";
import { block, section, tagged, varint, zig } from "../test/support/wire.js";

const ENTITIES = 10_000;
const DISTINCT_FRAMES = 32;
const WARM_UP = 320;
const TIMED = 3200;
const REPLAYED = 32_000;
const CHURN = 100;
const STEPS_PER_METRE = wire.QUANTA_PER_METRE / wire.STEP;

const catalog = [
  section.world(),
  section.archetype("Mover", "moving", false, [
    ["health", tagged(2)],
    ["heading", tagged(16, 10)],
  ]),
].flat();

const random = seeded(1);
const movers = Array.from({ length: ENTITIES }, (_, i) => ({
  id: i * 20 + random(20),
  x: 10 + random(4000),
  y: 10 + random(4000),
}));
type Mover = (typeof movers)[number];

const enter = ({ id, x, y }: Mover) => [...varint(id), 0, 4, ...wire.point(x, y), 100, 0, 0];
/** Within half a metre of home, so that the frames can be played round and round. */
const shortStart = ({ x, y }: Mover) =>
  [x, y].map((metres) => (metres * STEPS_PER_METRE + random(32)) % 256);
const velocity = () => [...zig(random(8192) - 4096), ...zig(random(8192) - 4096)];
const bothFields = () => [3, random(256), ...wire.fixed(random(1024), 2)];

const updates = {
  points: (mover: Mover) => [...varint(mover.id * 8 + 1), ...shortStart(mover)],
  segments: (mover: Mover) => [...varint(mover.id * 8 + 2), ...shortStart(mover), ...velocity()],
  teleports: ({ id, x, y }: Mover) => [...varint(id * 8 + 3), 4 + 8, ...wire.point(x, y)],
  fields: (mover: Mover) => [...varint(mover.id * 8 + 4), ...bothFields()],
  "segments and fields": (mover: Mover) => [
    ...varint(mover.id * 8 + 6),
    ...shortStart(mover),
    ...velocity(),
    ...bothFields(),
  ],
};

function shuffled(): Mover[] {
  return movers
    .map((mover) => ({ mover, rank: random(2 ** 30) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ mover }) => mover);
}

/** A filled client, and a function that gives it the next frame and takes its Ack. */
function scene(blocks: () => wire.Bytes[]): { client: Client; step: () => void } {
  const frames = Array.from({ length: DISTINCT_FRAMES }, () =>
    Uint8Array.from(wire.frame(...blocks())),
  );
  const client = new Client({ onDisconnect: (error) => assert.fail(error) });
  client.linkOpened(0);
  client.receive(Uint8Array.from(wire.welcome(catalog)), 0);
  client.receive(Uint8Array.from(wire.firstFrame(1, block.enters(movers.map(enter)))), 0);
  let count = 0;
  const step = () => {
    const now = 50 * ++count;
    client.receive(frames[count % DISTINCT_FRAMES], now);
    client.takeOutgoing(now);
  };
  for (let i = 0; i < WARM_UP; i++) step();
  return { client, step };
}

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

function time(update: (mover: Mover) => number[]) {
  const { client, step } = scene(() => [block.updates(shuffled().map(update))]);
  const times = Float64Array.from({ length: TIMED }, () => {
    const start = performance.now();
    step();
    return performance.now() - start;
  }).sort();
  verify(client, TIMED, ENTITIES);
  const ms = (share: number) => Number(times[Math.floor(share * TIMED)].toFixed(3));
  return { "fastest ms": ms(0), "median ms": ms(0.5), "p99 ms": ms(0.99) };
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
  const rows = [{ frames: 0, ...memory() }];
  for (let frames = 1; frames <= REPLAYED; frames++) {
    step();
    if (frames % (REPLAYED / 4) === 0) rows.push({ frames, ...memory() });
  }
  verify(client, REPLAYED, ENTITIES - CHURN);
  return rows;
}

console.log(`Node ${process.version} on ${cpus()[0].model}`);
console.table(
  Object.fromEntries(Object.entries(updates).map(([name, update]) => [name, time(update)])),
);
console.table(replay());
