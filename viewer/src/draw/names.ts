// The labels of entities and regions.
import type { Table } from "@kenning/client";
import { boundsOf, formatNumber, heldFields, isExtent, nameOf, type Shape } from "../fields.js";
import { isFilling } from "../groups.js";
import { INK, type Look, lookOf } from "../looks.js";
import type { Viewer } from "../viewer.js";
import { glyphScale } from "./entities.js";
import type { Label } from "./labels.js";

/** Zoomed further out than this, in pixels a metre, only regions and ships are named. */
export const NAMING_SCALE = 1.2;
/** The least width of a region, in pixels, for it to have a name, and to have a note too. */
const REGION_PIXELS = { name: 20, note: 48 };

export function namesOf(viewer: Viewer): Label[] {
  return viewer.timeline.tables.flatMap((table, index) => [
    ...namesIn(viewer, table, lookOf(table, index)),
  ]);
}

function* namesIn(viewer: Viewer, table: Table, look: Look): Generator<Label> {
  const { camera, scene, store, viewpoint } = viewer;
  if (!("name" in table.columns)) return;
  const extent = heldFields(table).find(isExtent);
  const isLandmark = extent !== undefined || look.glyph === "ship";
  const size = look.size * glyphScale(camera);
  for (const [{ id, at }, row] of scene.of(table)) {
    const text = nameOf(table, row);
    if (!at || text === undefined) continue;
    const [left, top] = camera.toScreen(at);
    const distance = viewpoint ? Math.hypot(at[0] - viewpoint[0], at[1] - viewpoint[1]) : 0;
    const isInSight = camera.showsClearly([left, top], extent ? -30 : 20);
    if (isLandmark && distance > store.view.leaveRadius && !isInSight) {
      yield signpost(viewer, text, distance, [left, top]);
    } else if (extent) {
      yield* heading(viewer, id, text, table.columns[extent.name][row] as Shape);
    } else if (id === store.owned.at(0)?.id) {
      yield { rank: "own", text: "You", at: [left, top + 14 + size], colour: INK.text };
    } else if (isLandmark || camera.scale >= NAMING_SCALE) {
      yield { rank: "name", text, at: [left, top - 10 - size], colour: look.colour };
    }
  }
}

function* heading(viewer: Viewer, id: number, text: string, extent: Shape): Generator<Label> {
  const [left, top, width] = viewer.camera.toRectangle(boundsOf(extent));
  if (width < REGION_PIXELS.name) return;
  const note = width < REGION_PIXELS.note ? undefined : progressOf(viewer, id);
  yield {
    rank: "region",
    text,
    at: [left + width / 2, top - (note ? 20 : 10)],
    colour: INK.text,
    note,
  };
}

function progressOf({ groups, store, viewpoint }: Viewer, id: number): Label["note"] {
  const group = groups.find(({ region }) => region?.id === id);
  const count = group?.members.length ?? 0;
  if (group?.isComplete) return { text: `complete · ${count}`, colour: INK.held };
  if (group && isFilling(group, store)) return { text: `filling · ${count}`, colour: INK.waiting };
  return viewpoint && { text: "not sent yet", colour: INK.quiet };
}

/** Points to something that is out of sight, from just outside the leave ring. */
function signpost(
  { camera, store }: Viewer,
  text: string,
  distance: number,
  [left, top]: readonly number[],
): Label {
  const [middleLeft, middleTop] = [camera.width / 2, camera.height / 2];
  const angle = Math.atan2(top - middleTop, left - middleLeft);
  const radius = Math.min(store.view.leaveRadius * camera.scale, middleTop * 0.78);
  const arrow = "→↘↓↙←↖↑↗"[(Math.round(angle / (Math.PI / 4)) + 8) % 8];
  const at = [
    middleLeft + Math.cos(angle) * (radius + 36),
    middleTop + Math.sin(angle) * (radius + 22),
  ];
  const note = {
    text: `${arrow}\ufe0e ${formatNumber(Math.round(distance / 10) * 10)} m`,
    colour: INK.quiet,
  };
  return { rank: "signpost", text, at, colour: INK.quiet, note };
}
