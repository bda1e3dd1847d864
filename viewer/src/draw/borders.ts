// The areas of a mesh's workers.
import { clamp } from "../camera.js";
import { INK } from "../looks.js";
import type { Viewer } from "../viewer.js";
import type { Label } from "./labels.js";
import { type Pen, stroke } from "./pen.js";

/** In pixels, how far a name keeps from its area's edges. */
const INSET = [44, 16];

export function drawBorders(pen: Pen, { borders, camera }: Viewer, labels: Label[]): void {
  for (const [index, area] of borders?.areas.entries() ?? []) {
    const [left, top, width, height] = camera.toRectangle(area);
    pen.beginPath();
    pen.rect(left, top, width, height);
    stroke(pen, INK.shard, { alpha: 0.6, width: 2 });
    // The name goes where its area is nearest to the upper middle of the screen.
    const inside = (wanted: number, start: number, length: number, inset: number) =>
      clamp(wanted, start + inset, start + length - inset);
    const at = [
      inside(camera.width / 2, left, width, INSET[0]),
      inside(camera.height / 4, top, height, INSET[1]),
    ];
    if (camera.showsClearly(at))
      labels.push({ rank: "border", text: borders?.workers[index] ?? "", at, colour: INK.shard });
  }
}
