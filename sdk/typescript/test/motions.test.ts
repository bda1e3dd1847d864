import { expect, test } from "vitest";
import type { Client } from "../src/index.js";
import { seeded } from "./support/random.js";
import { block, frame, zig } from "./support/wire.js";
import { feed, firstFrame, player, welcomed } from "./support/world.js";

const IDS = [0, 1, 2, 3];

function look({ store }: Client) {
  const table = store.table("Player");
  return IDS.map((row) => [
    table.moved(row),
    table.velocity(row),
    table.position(row, store.tick),
    table.drawnPosition(row, store.tick - 0.5).map((metres) => metres.toFixed(9)),
  ]);
}

test("the short forms of a motion, which have a faster decoder, equal the form with a mode", () => {
  const random = seeded(1);
  const [short, long] = [welcomed(), welcomed()];
  const enters = block.enters(IDS.map((id) => player(id, { x: 2000, y: 2000 })));
  for (const client of [short, long]) feed(client, 0, firstFrame(enters));
  // Few values, so that repeats are common, on both sides of each length of a varint.
  const speeds = [0, 0, 0, 63, 64, -64, -65, 8191, 8192, -8192, -8193];
  const speed = () => zig(speeds[random(speeds.length)]);

  for (let count = 0; count < 3000; count++) {
    const motions = Array.from({ length: random(7) }, () => {
      const [id, kind] = [random(IDS.length), random(2)];
      const bytes = [random(2), random(2), ...(kind === 1 ? [...speed(), ...speed()] : [])];
      return { short: [id * 8 + 1 + kind, ...bytes], long: [id * 8 + 3, kind, ...bytes] };
    });
    feed(short, 0, frame(block.updates(motions.map((motion) => motion.short))));
    feed(long, 0, frame(block.updates(motions.map((motion) => motion.long))));
    expect(look(short)).toEqual(look(long));
  }
});
