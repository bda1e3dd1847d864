// What lies over the entities: the player, names, leaves, events and the picked entity.
import type { Table } from "@kenning/client";
import { boundsOf, formatNumber, heldFields, isExtent, nameOf, type Shape } from "../fields.js";
import { isFilling } from "../groups.js";
import { INK, type Look, lookOf } from "../looks.js";
import { FLASH_MS } from "../scene.js";
import type { Viewer } from "../viewer.js";
import { glyphScale, traceGlyph } from "./entities.js";
import { circle, fill, label, type Pen, stroke } from "./pen.js";

/** Zoomed further out than this, in pixels a metre, only regions and ships are named. */
const NAMING_SCALE = 1.2;
const MAX_NAMES = 80;

interface Name {
  text: string;
  at: readonly number[];
  colour: string;
  /** A second line. */
  note?: string;
  isHeading?: boolean;
}

export function drawMarks(pen: Pen, viewer: Viewer, now: number): void {
  drawFlashes(pen, viewer, now);
  drawOwn(pen, viewer);
  drawNames(pen, viewer);
  drawPicked(pen, viewer);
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

function drawFlashes(pen: Pen, { scene, camera, isPanning }: Viewer, now: number): void {
  for (const { kind, at, since, text } of scene.flashes) {
    const age = Math.max(now - since, 0) / FLASH_MS;
    const [left, top] = camera.toScreen(at);
    if (kind === "leave") {
      circle(pen, [left, top], isPanning ? 1.5 : 3 + 5 * age);
      stroke(pen, INK.lacking, { alpha: 0.8 * (1 - age) });
    } else if (camera.scale >= NAMING_SCALE) {
      circle(pen, [left, top], 6 + 26 * age);
      stroke(pen, INK.text, { alpha: 0.5 * (1 - age) });
      label(pen, text ?? "", [left, top - 12], INK.text, { alpha: 1 - age });
    }
  }
}

/** Writes headings first, and leaves out a name that would cover another. */
function drawNames(pen: Pen, viewer: Viewer): void {
  const names = viewer.timeline.tables.flatMap((table, index) => [
    ...namesIn(viewer, table, lookOf(table, index)),
  ]);
  const rank = ({ isHeading, colour }: Name) => (colour === INK.text ? 0 : isHeading ? 1 : 2);
  const written: Name[] = [];
  for (const name of names.sort((a, b) => rank(a) - rank(b))) {
    const { text, at, colour, note, isHeading } = name;
    const covers = (other: Name) =>
      Math.abs(other.at[0] - at[0]) < (other.text.length + text.length) * 3.4 &&
      Math.abs(other.at[1] - at[1]) < (other.note || note ? 28 : 14);
    const isClear = viewer.camera.showsClearly(at, -text.length * 2);
    if (written.length >= MAX_NAMES || !isClear || written.some(covers)) continue;
    written.push(name);
    const firstLine = note ? [at[0], at[1] - 7] : at;
    if (isHeading) label(pen, text, firstLine, INK.text, { size: 13, weight: 600 });
    else label(pen, text, firstLine, colour);
    if (note) label(pen, note, [at[0], at[1] + 8], colour);
  }
}

function* namesIn(viewer: Viewer, table: Table, look: Look): Generator<Name> {
  const { camera, scene, store, groups, viewpoint } = viewer;
  if (!("name" in table.columns)) return;
  const extent = heldFields(table).find(isExtent);
  for (const [{ id, at }, row] of scene.of(table)) {
    const text = nameOf(table, row);
    if (!at || text === undefined) continue;
    const [left, top] = camera.toScreen(at);
    const isLandmark = extent !== undefined || look.glyph === "ship";
    const group = groups.find(({ region }) => region?.id === id);
    const distance = viewpoint ? Math.hypot(at[0] - viewpoint[0], at[1] - viewpoint[1]) : 0;
    if (
      isLandmark &&
      distance > store.view.leaveRadius &&
      !camera.showsClearly([left, top], extent ? -30 : 20)
    ) {
      yield signpost(viewer, text, distance, [left, top]);
    } else if (extent) {
      const { max } = boundsOf(table.columns[extent.name][row] as Shape);
      const above = [left, camera.toScreen(max)[1] - (viewpoint ? 20 : 10)];
      const heading = { text, at: above, isHeading: true };
      const count = group?.members.length ?? 0;
      if (group?.isComplete) yield { ...heading, colour: INK.held, note: `complete · ${count}` };
      else if (group && isFilling(group, store))
        yield { ...heading, colour: INK.waiting, note: `filling · ${count}` };
      else yield { ...heading, colour: INK.quiet, note: viewpoint && "not sent yet" };
    } else if (id === store.owned.at(0)?.id) {
      yield {
        text: "You",
        at: [left, top + 14 + look.size * glyphScale(camera)],
        colour: INK.text,
      };
    } else if (isLandmark || camera.scale >= NAMING_SCALE) {
      yield { text, at: [left, top - 10 - look.size * glyphScale(camera)], colour: look.colour };
    }
  }
}

/** Points to something that is out of sight, from just outside the leave ring. */
function signpost(
  { camera, store }: Viewer,
  text: string,
  distance: number,
  [left, top]: readonly number[],
): Name {
  const [middleLeft, middleTop] = [camera.width / 2, camera.height / 2];
  const angle = Math.atan2(top - middleTop, left - middleLeft);
  const radius = Math.min(store.view.leaveRadius * camera.scale, middleTop * 0.78);
  const arrow = "→↘↓↙←↖↑↗"[(Math.round(angle / (Math.PI / 4)) + 8) % 8];
  const room = Math.max(camera.clearHalfWidth - text.length * 3, 0);
  const across = Math.min(Math.max(Math.cos(angle) * (radius + 36), -room), room);
  const at = [middleLeft + across, middleTop + Math.sin(angle) * (radius + 22)];
  const note = `${arrow}\ufe0e ${formatNumber(Math.round(distance / 10) * 10)} m`;
  return { text, at, colour: INK.quiet, note };
}

function drawPicked(pen: Pen, { inspector, scene, camera }: Viewer): void {
  const { entity, report } = inspector;
  const place = entity ? scene.sprites.get(entity.id)?.at : report?.place;
  if (!place || place.length < 2) return;
  const at = camera.toScreen(place);
  circle(pen, at, 12);
  stroke(pen, entity ? INK.text : INK.lacking, { width: 2, dash: entity ? [] : [4, 3] });
  if (!entity) label(pen, "not held", [at[0], at[1] - 23], INK.lacking);
}
