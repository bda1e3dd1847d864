import { expect, test } from "vitest";
import { seeded } from "./support/random.js";
import { block, close, frame } from "./support/wire.js";
import { feed, firstFrame, welcomed } from "./support/world.js";

test("one tile, the list and the texture all match a model", () => {
  const [columns, rows, across, chunks] = [61, 37, 8, 40];
  const random = seeded(1);
  const client = welcomed();
  feed(client, 0, firstFrame(block.fog([], [4, columns, rows])));
  const { fog } = client.store;
  const model = new Array<bigint>(chunks).fill(0n);
  const tiles = Array.from({ length: columns * rows }, (_, i) => [
    i % columns,
    Math.floor(i / columns),
  ]);
  const texels = new Uint8Array(tiles.length + 1).fill(7);

  for (let frames = 1; frames <= 100; frames++) {
    const isAfresh = frames % 70 === 0;
    if (isAfresh) model.fill(0n);
    const index = random(chunks);
    const bytes = Uint8Array.from({ length: 8 }, () => (frames % 5 === 0 ? 0 : random(256)));
    [model[index]] = new BigUint64Array(bytes.buffer);
    feed(
      client,
      0,
      frame(block.fog([[index, model[index]]], isAfresh ? [4, columns, rows] : undefined)),
    );

    const lit = tiles.map(
      ([x, y]) =>
        ((model[(y >> 3) * across + (x >> 3)] >> BigInt(8 * (y % 8) + (x % 8))) & 1n) === 1n,
    );
    expect(tiles.map(([x, y]) => fog.isLit(x, y)).join()).toBe(lit.join());
    expect(fog.fill(texels).join()).toBe([...lit.map((isLit) => (isLit ? 255 : 0)), 7].join());
    expect([...fog.lit()].sort().join()).toBe(
      tiles
        .filter((_, i) => lit[i])
        .sort()
        .join(),
    );
  }
});

test("what is no tile is dark, and a texture takes colours and needs room", () => {
  const client = welcomed();
  feed(client, 0, firstFrame(block.fog([[0, 2n ** 64n - 2n]], [4, 2, 1])));
  const { fog } = client.store;
  const columns = [1, 1.9, 0.9, 2, -1, NaN, 2 ** 32 + 1];
  expect(columns.filter((column) => fog.isLit(column, 0))).toEqual([1, 1.9]);
  expect([fog.isLit(1, 1), fog.isLit(1, -0.5)]).toEqual([false, false]);
  expect([...fog.fill(new Uint32Array(2), 0, 0xc0000000)]).toEqual([0xc0000000, 0]);
  expect(() => fog.fill(new Uint8Array(1))).toThrow("takes 2 entries, and out has 1");
});

test("each store says when its fog changed, and forgets it with the session", () => {
  const seen: unknown[] = [];
  const client = welcomed({
    renderDelay: 2,
    timeline: { onFrame: ({ fog }) => seen.push([fog.changed, fog.isLit(0, 0)]) },
  });
  const { fog } = client.store;
  feed(client, 50, firstFrame());
  feed(client, 100, frame(block.fog([[0, 1n]], [4, 9, 3])));
  expect(fog).toMatchObject({ changed: true, tileSide: 4, size: [9, 3] });
  feed(client, 150, frame());
  expect([fog.changed, client.timeline.fog.tileSide]).toEqual([false, 0]);
  client.pollTimeline(275);
  expect(seen).toEqual([
    [true, false],
    [true, true],
    [false, true],
  ]);
  feed(client, 300, close(1));
  expect(fog).toMatchObject({ tileSide: 0, size: [0, 0] });
  expect(fog.isLit(0, 0)).toBe(false);
});
