// What the map is given to draw, from a client that is fed by hand.
import { expect, test } from "vitest";
import * as wire from "../../sdk/typescript/test/support/wire.js";
import { feed, welcomed } from "../../sdk/typescript/test/support/world.js";
import { Scene } from "../src/scene.js";

const { block, f32, motion, section, SMOOTH, tagged, update } = wire;
const ANGLE = tagged(16, 8);
const ROTATION = tagged(27, tagged(13));

/** A scene in which one mover enters at tick 101. The render tick is 99 then, and rises by one in 50 ms. */
function watch(fields: wire.Field[], values: number[]) {
  const scene = new Scene();
  const client = welcomed(
    { renderDelay: 2, timeline: { onFrame: (timeline, frame) => scene.apply(timeline, frame, 0) } },
    [...section.world(), ...section.archetype("Wolf", "moving", false, fields)],
  );
  feed(client, 50, wire.firstFrame(1, block.enters([[1, 0, ...wire.point(10, 1), ...values]])));
  const drawnAt = (now: number) => {
    client.pollTimeline(now);
    scene.advance(client.timeline, client.renderTick(now), now);
    return scene.sprites.get(1);
  };
  return { client, scene, drawnAt };
}

test("what has left is drawn until the render time reaches its leave", () => {
  const { client, scene, drawnAt } = watch([], []);
  feed(client, 100, wire.frame(block.updates([update(1, motion.point([11 * 64, 64]), [])])));
  feed(client, 150, wire.frame(block.leaves([1])));
  expect(client.store.count).toBe(0);
  expect(drawnAt(175)?.at?.[0]).toBeCloseTo(10.5);
  expect(drawnAt(240)?.at?.[0]).toBe(11);
  expect(drawnAt(260)).toBeUndefined();
  expect(scene.flashes).toMatchObject([{ kind: "leave", at: [11, 1, 0] }]);
});

test("nothing of the last realm is drawn in the next", () => {
  const { scene, drawnAt } = watch([], []);
  scene.awaitReset(102);
  expect(drawnAt(175)).toBeUndefined();
});

test.each<[string, wire.Field[], number[], number | undefined]>([
  ["no field that is not smooth", [["yaw", ANGLE]], [64], undefined],
  [
    "the first angle",
    [
      ["a", ROTATION, SMOOTH],
      ["b", ANGLE, SMOOTH],
      ["c", ANGLE, SMOOTH],
    ],
    [...f32(0, 0, 0), 64, 32],
    Math.PI / 2,
  ],
  [
    "an angle that is named for it",
    [
      ["pitch", ANGLE, SMOOTH],
      ["yaw", ANGLE, SMOOTH],
    ],
    [64, 32],
    Math.PI / 4,
  ],
  ["a quaternion", [["pose", ROTATION, SMOOTH]], f32(0, 0, Math.tan(1 / 4)), 1],
])("facing comes from %s", (_, fields, values, facing) => {
  const sprite = watch(fields, values).drawnAt(175)!;
  expect(sprite.facing?.toFixed(5)).toBe(facing?.toFixed(5));
});

test("a child is drawn in the realm, and turns with its parent", () => {
  const scene = new Scene();
  const client = welcomed({ onFrame: (store, frame) => scene.apply(store, frame, 0) }, [
    ...section.world(),
    ...section.archetype("Ship", "moving", false, [["bearing", ANGLE]], 0),
    ...section.archetype("Wolf", "moving", false, [["yaw", ANGLE, SMOOTH]]),
  ]);
  const enters = block.enters([
    [1, 0, ...wire.point(100, 200), 64],
    [2, 1, ...wire.offset(10, 0), 32],
  ]);
  feed(client, 50, wire.firstFrame(2, enters, block.parents([[2, 1]])));
  scene.advance(client.store, 101, 50);
  expect([...scene.sprites.values()]).toMatchObject([
    { at: [100, 200, 0], facing: expect.closeTo(Math.PI / 2) as number },
    { at: [expect.closeTo(100), 210, 0], facing: expect.closeTo((3 * Math.PI) / 4) as number },
  ]);
});
