// What lies under the entities: the realm, its cells, the heat map, the fog and the observer.
import type { Realm } from "@kenning/client";
import type { Camera } from "../camera.js";
import { formatNumber } from "../fields.js";
import { HEAT, INK } from "../looks.js";
import type { Viewer } from "../viewer.js";
import { drawFog } from "./fog.js";
import type { Label } from "./labels.js";
import { circle, fill, type Pen, stroke } from "./pen.js";

const LEAST_CELL_PIXELS = 14;
const LEAST_NAMED_RING_PIXELS = 110;

export function drawGround(pen: Pen, viewer: Viewer, realm: Realm, labels: Label[]): void {
  const { camera, timeline } = viewer;
  pen.beginPath();
  pen.rect(...camera.toRectangle(realm));
  fill(pen, INK.ground);
  stroke(pen, INK.border, { width: 2 });
  if (realm.cell * camera.scale >= LEAST_CELL_PIXELS) drawCells(pen, camera, realm);
  drawHeat(pen, viewer, realm);
  if (timeline.realm?.id === realm.id) drawFog(pen, camera, realm, timeline.fog);
  drawObserver(pen, viewer, labels);
}

function drawCells(pen: Pen, camera: Camera, realm: Realm): void {
  const [left, top, width, height] = camera.toRectangle(realm);
  const side = realm.cell * camera.scale;
  const [right, ceiling] = [Math.min(left + width, camera.width), Math.max(top, 0)];
  const [fromLeft, fromBottom] = [
    Math.max(left, left % side),
    Math.min(top + height, camera.height + ((top + height - camera.height) % side)),
  ];
  pen.beginPath();
  for (let x = fromLeft; x < right; x += side) {
    pen.moveTo(x, fromBottom);
    pen.lineTo(x, ceiling);
  }
  for (let y = fromBottom; y > ceiling; y -= side) {
    pen.moveTo(fromLeft, y);
    pen.lineTo(right, y);
  }
  stroke(pen, INK.grid);
}

/** Colours each tile by its count, unless the client holds most of its entities and can draw those. */
function drawHeat(pen: Pen, { heat, scene, camera }: Viewer, realm: Realm): void {
  const { side, tiles, most } = heat;
  const held = new Map<string, number>();
  for (const { table, at } of scene.sprites.values()) {
    if (!at || !heat.archetypes.has(table.name)) continue;
    const key = heat.keyAt(at[0] - realm.min[0], at[1] - realm.min[1]);
    held.set(key, (held.get(key) ?? 0) + 1);
  }
  const pixels = side * camera.scale;
  const size = pixels > 8 ? pixels - 1.5 : pixels;
  pen.globalAlpha = Math.min(Math.max(30 / pixels, 0.35), 1);
  for (const [key, { x, y, count }] of tiles) {
    const corner = camera.toScreen([realm.min[0] + x * side, realm.min[1] + (y + 1) * side]);
    if ((held.get(key) ?? 0) * 2 >= count || !camera.shows(corner, pixels)) continue;
    pen.fillStyle = HEAT[Math.round((count / most) ** 0.8 * (HEAT.length - 1))];
    pen.fillRect(...corner, size, size);
  }
}

function drawObserver(
  pen: Pen,
  { camera, store, viewpoint, isPanning }: Viewer,
  labels: Label[],
): void {
  const label = (text: string, at: number[], colour: string) =>
    labels.push({ rank: "observer", text, at, colour });
  const { radius, leaveRadius } = store.view;
  if (isPanning) {
    const [left, top, width, height] = camera.toRectangle(camera.region(radius));
    pen.beginPath();
    pen.rect(left, top, width, height);
    stroke(pen, INK.held, { alpha: 0.9, width: 1.5, dash: [6, 5] });
    label("the camera's footprint", [left + width / 2, top + height + 12], INK.held);
  }
  if (!viewpoint) return;
  const centre = camera.toScreen(viewpoint);
  const onRim = (metres: number, more: number) => {
    const pixels = metres * camera.scale + more;
    return [centre[0] - pixels * 0.6, centre[1] + pixels * 0.8];
  };
  circle(pen, centre, radius * camera.scale);
  fill(pen, INK.held, 0.055);
  stroke(pen, INK.held, { alpha: 0.75, width: 1.5 });
  const isLarge = radius * camera.scale >= LEAST_NAMED_RING_PIXELS;
  if (isLarge) label(`held within ${formatNumber(radius)} m`, onRim(radius, -42), INK.held);
  if (leaveRadius <= radius) return;
  circle(pen, centre, leaveRadius * camera.scale);
  stroke(pen, INK.lacking, { alpha: 0.55, dash: [4, 6] });
  if (isLarge)
    label(`gone beyond ${formatNumber(leaveRadius)} m`, onRim(leaveRadius, 44), INK.lacking);
}
