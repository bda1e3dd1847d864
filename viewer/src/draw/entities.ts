import type { Point, Table } from "@kenning/client";
import type { Camera } from "../camera.js";
import { boundsOf, heldFields, isExtent, isShape, type Shape } from "../fields.js";
import { isFilling } from "../groups.js";
import { coloursOf, INK, type Look, lookOf } from "../looks.js";
import { FLASH_MS } from "../scene.js";
import type { Viewer } from "../viewer.js";
import { circle, fill, type Pen, stroke } from "./pen.js";

const FADE_IN_MS = 250;
/** Larger things are drawn over smaller ones, and all of them over shapes. */
const LAYERS: Look["glyph"][] = ["dart", "door", "pawn", "ship"];

export function drawEntities(pen: Pen, viewer: Viewer, now: number): void {
  const tables = viewer.timeline.tables.map((table, index) => ({
    table,
    look: lookOf(table, index),
  }));
  const layer = ({ table, look }: (typeof tables)[number]) =>
    heldFields(table).some(isShape) ? -1 : LAYERS.indexOf(look.glyph);
  for (const entry of tables.sort((a, b) => layer(a) - layer(b))) {
    (layer(entry) < 0 ? drawShapes : drawGlyphs)(pen, viewer, entry.table, entry.look, now);
  }
}

function drawShapes(pen: Pen, viewer: Viewer, table: Table, look: Look, now: number): void {
  const colourOf = coloursOf(table, look);
  for (const field of heldFields(table).filter(isShape)) {
    for (const [sprite, row] of viewer.scene.of(table)) {
      const shape = table.columns[field.name][row] as Shape;
      if (isExtent(field)) {
        drawExtent(pen, viewer, sprite.id, shape);
        continue;
      }
      const freshness = Math.max(1 - (now - sprite.enteredAt) / FLASH_MS, 0);
      trace(pen, viewer.camera, shape);
      fill(pen, colourOf(row), "radius" in shape ? 0.85 : 0.34);
      if ("min" in shape && viewer.camera.scale > 1) stroke(pen, colourOf(row), { alpha: 0.75 });
      if (freshness > 0 && !viewer.isCalm) fill(pen, INK.text, Math.min(freshness, 1));
    }
  }
}

/** Outlines a region, in the colour of how much of it the client has. */
function drawExtent(pen: Pen, { camera, groups, store }: Viewer, id: number, shape: Shape): void {
  const group = groups.find(({ region }) => region?.id === id);
  const filling = group && isFilling(group, store);
  const colour = group?.isComplete ? INK.held : filling ? INK.waiting : INK.quiet;
  trace(pen, camera, shape);
  fill(pen, colour, 0.05);
  stroke(pen, colour, { alpha: 0.55, dash: group?.isComplete ? [] : [3, 4] });
}

function trace(pen: Pen, camera: Camera, shape: Shape): void {
  if ("radius" in shape)
    return circle(pen, camera.toScreen(shape.center), shape.radius * camera.scale);
  pen.beginPath();
  pen.rect(...camera.toRectangle(boundsOf(shape)));
}

function drawGlyphs(pen: Pen, viewer: Viewer, table: Table, look: Look, now: number): void {
  const { camera, scene, store, viewpoint } = viewer;
  const colourOf = coloursOf(table, look);
  const size = look.size * glyphScale(camera);
  const velocity: Point = [0, 0, 0];
  for (const [sprite, row] of scene.of(table)) {
    const at = sprite.at && camera.toScreen(sprite.at);
    if (!sprite.at || !at || !camera.shows(at, 4 * size)) continue;
    const age = Math.max(now - sprite.enteredAt, 0);
    // In a volume, what is above looks larger, and what is below smaller and dimmer.
    const height = viewpoint ? Math.tanh((sprite.at[2] - viewpoint[2]) / store.view.radius) : 0;
    const course = look.glyph === "pawn" ? undefined : courseOf(table.velocity(row, velocity));
    traceGlyph(pen, look.glyph, at, size * (1 + 0.8 * height), sprite.facing ?? course);
    fill(pen, colourOf(row), Math.min(age / FADE_IN_MS, 1 + Math.min(height, 0)));
    if (look.glyph !== "dart") stroke(pen, INK.ground, { width: 1.5 });
    if (age < FLASH_MS && !viewer.isPanning && !viewer.isCalm) {
      circle(pen, at, size + 2 + 9 * (1 - age / FLASH_MS));
      stroke(pen, INK.held, { alpha: 0.8 * (1 - age / FLASH_MS) });
    }
  }
}

/** Glyphs grow with the zoom, but more slowly than the map. */
export function glyphScale(camera: Camera): number {
  return Math.min(Math.max(Math.sqrt(camera.scale / 1.8), 0.45), 2.2);
}

function courseOf([east, north]: Point): number | undefined {
  return east === 0 && north === 0 ? undefined : Math.atan2(north, east);
}

export function traceGlyph(
  pen: Pen,
  glyph: Look["glyph"],
  at: readonly number[],
  size: number,
  facing: number | undefined,
): void {
  const [left, top] = at;
  // The screen's y points down.
  const heading = -(facing ?? 0);
  if (glyph === "pawn" && facing === undefined) return circle(pen, at, size);
  if (glyph === "dart" && facing === undefined) return circle(pen, at, size * 0.65);
  const corner = (angle: number, reach: number) =>
    pen.lineTo(
      left + Math.cos(heading + angle) * size * reach,
      top + Math.sin(heading + angle) * size * reach,
    );
  pen.beginPath();
  if (glyph === "door") for (let turn = 0; turn < 4; turn++) corner((turn * Math.PI) / 2, 1.4);
  else if (glyph === "pawn") {
    pen.arc(left, top, size, heading + Math.PI / 3, heading - Math.PI / 3);
    corner(0, 2);
  } else if (glyph === "dart")
    [
      [0, 1.5],
      [2.45, 1.25],
      [Math.PI, 0.4],
      [-2.45, 1.25],
    ].forEach(([angle, reach]) => corner(angle, reach));
  else {
    pen.ellipse(left, top, size, size * 0.42, heading, -2.6, 2.6);
    [
      [2.8, 1.3],
      [-2.8, 1.3],
    ].forEach(([angle, reach]) => corner(angle, reach));
  }
  pen.closePath();
}
