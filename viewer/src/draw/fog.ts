import type { Fog, Realm } from "@kenning/client";
import type { Camera } from "../camera.js";
import { INK } from "../looks.js";
import { fill, type Pen } from "./pen.js";

/** Smaller tiles are sampled, so that the screen bounds the work. */
const LEAST_TILE_PIXELS = 4;

/** Brightens the lit tiles that are on the screen. */
export function drawFog(pen: Pen, camera: Camera, realm: Realm, fog: Fog): void {
  if (fog.tileSide === 0) return;
  const stride = Math.max(Math.ceil(LEAST_TILE_PIXELS / (fog.tileSide * camera.scale)), 1);
  const side = fog.tileSide * stride;
  const corners = [camera.toMap(0, camera.height), camera.toMap(camera.width, 0)];
  const [[firstColumn, firstRow], [lastColumn, lastRow]] = corners.map((corner) =>
    corner.map((at, axis) => {
      const last = (fog.size[axis] - 1) / stride;
      return Math.floor(Math.min(Math.max((at - realm.min[axis]) / side, 0), last));
    }),
  );
  const cornerOf = (...tile: number[]) =>
    tile.map((at, axis) => Math.min(realm.min[axis] + at * side, realm.max[axis]));
  pen.beginPath();
  for (let row = firstRow; row <= lastRow; row++) {
    for (let column = firstColumn; column <= lastColumn; column++) {
      const from = column;
      while (column <= lastColumn && fog.isLit(column * stride, row * stride)) column++;
      if (column === from) continue;
      pen.rect(...camera.toRectangle({ min: cornerOf(from, row), max: cornerOf(column, row + 1) }));
    }
  }
  fill(pen, INK.text, 0.12);
}
