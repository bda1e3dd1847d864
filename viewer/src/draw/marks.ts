// What lies over the entities: the player, leaves, events and the picked entity.
import { INK } from "../looks.js";
import { FLASH_MS } from "../scene.js";
import type { Viewer } from "../viewer.js";
import { glyphScale, traceGlyph } from "./entities.js";
import type { Label } from "./labels.js";
import { NAMING_SCALE } from "./names.js";
import { circle, fill, type Pen, stroke } from "./pen.js";

export function drawMarks(pen: Pen, viewer: Viewer, now: number, labels: Label[]): void {
  drawFlashes(pen, viewer, now, labels);
  drawOwn(pen, viewer);
  drawPicked(pen, viewer, labels);
}

/** The owner state says where it is, whether or not it is held. */
function drawOwn(pen: Pen, { camera, prediction, scene, store }: Viewer): void {
  if (!prediction.drawn) return;
  const [at, size] = [camera.toScreen(prediction.drawn), 5 * glyphScale(camera)];
  circle(pen, at, size * 2);
  fill(pen, "#fff", 0.15);
  traceGlyph(pen, "pawn", at, size, scene.sprites.get(store.owned.at(0)?.id ?? -1)?.facing);
  fill(pen, "#fff");
}

function drawFlashes(
  pen: Pen,
  { scene, camera, isPanning, isCalm }: Viewer,
  now: number,
  labels: Label[],
): void {
  for (const { kind, at, since, text } of scene.flashes) {
    const age = Math.max(now - since, 0) / FLASH_MS;
    const growth = isCalm ? 0.3 : age;
    const [left, top] = camera.toScreen(at);
    if (kind === "leave") {
      circle(pen, [left, top], isPanning ? 1.5 : 3 + 5 * growth);
      stroke(pen, INK.lacking, { alpha: 0.8 * (1 - age) });
    } else if (kind === "goal") {
      circle(pen, [left, top], 16 - 12 * growth);
      stroke(pen, INK.text, { alpha: 1 - age, width: 2 });
    } else if (camera.scale >= NAMING_SCALE) {
      circle(pen, [left, top], 6 + 26 * growth);
      stroke(pen, INK.text, { alpha: 0.5 * (1 - age) });
      labels.push({
        rank: "event",
        text: text ?? "",
        at: [left, top - 12],
        colour: INK.text,
        alpha: 1 - age,
      });
    }
  }
}

function drawPicked(pen: Pen, { inspector, scene, camera }: Viewer, labels: Label[]): void {
  const { entity, report } = inspector;
  const place = entity ? scene.sprites.get(entity.id)?.at : report?.place;
  if (!place || place.length < 2) return;
  const at = camera.toScreen(place);
  circle(pen, at, 12);
  stroke(pen, entity ? INK.text : INK.lacking, { width: 2, dash: entity ? [] : [4, 3] });
  if (!entity)
    labels.push({ rank: "picked", text: "not held", at: [at[0], at[1] - 23], colour: INK.lacking });
}
