// What is written over the map: where the session is, what has gone wrong, and what the user can do.
import { formatNumber, nameOf } from "../fields.js";
import type { Viewer } from "../viewer.js";
import { byId, element, patch } from "./dom.js";

const NOTICE_MS = 5000;
const DOUBLE_CLICK_MS = 400;

export function wireButtons(viewer: Viewer): void {
  byId("player-mode").onclick = () => viewer.send("UseCamera", { on: false });
  byId("camera-mode").onclick = () => viewer.send("UseCamera", { on: true });
  byId("zoom-in").onclick = () => viewer.zoomStep(1);
  byId("zoom-out").onclick = () => viewer.zoomStep(-1);
  byId("dismiss").onclick = () => {
    viewer.news = undefined;
    byId("map").focus();
  };
  // By a second click the button may stand for the way back. Not every browser counts taps in `detail`.
  let clickedAt = -Infinity;
  byId("door").onclick = ({ detail, timeStamp }) => {
    if (detail <= 1 && timeStamp - clickedAt > DOUBLE_CLICK_MS) viewer.enterNearbyDoor();
    clickedAt = timeStamp;
  };
}

export function showTrouble(text: string | undefined): void {
  byId("trouble").hidden = text === undefined;
  patch(byId("trouble"), [text ?? ""]);
}

export function showOverlay(viewer: Viewer, now: number): void {
  byId("modes").hidden = !viewer.has("UseCamera");
  byId("player-mode").ariaPressed = String(!viewer.isCameraMode);
  byId("camera-mode").ariaPressed = String(viewer.isCameraMode);
  patch(byId("place"), [place(viewer)]);
  showTrouble(trouble(viewer));
  byId("news").hidden = viewer.news === undefined;
  patch(byId("news-text"), [viewer.news ?? ""]);

  const notices = viewer.notices.filter(({ since }) => now - since < NOTICE_MS);
  patch(
    byId("notices"),
    notices.map(({ text }) => element("p", "", text)),
  );
  const door = viewer.nearbyDoor;
  byId("door").hidden = !door;
  if (door)
    patch(byId("door"), [
      element("kbd", "", viewer.isTouched ? "door" : "E"),
      nameOf(door.table, door.table.rowOf(door.id)) ?? "Enter",
    ]);
  patch(
    byId("hints"),
    hints(viewer).map(([key, action]) => element("span", "", element("kbd", "", key), action)),
  );
}

function trouble({ connection: { state, error } }: Viewer): string | undefined {
  if (state === "open") return undefined;
  if (!error) return "Connecting…";
  if (error.close?.explanation && state === "stopped")
    return `Stopped: ${error.close.explanation}.`;
  return state === "stopped" ? `Stopped: ${error.message}.` : `Reconnecting: ${error.message}.`;
}

function place({ store, camera, prediction, isPanning, isCameraMode }: Viewer): string {
  const { realm, view } = store;
  if (!realm) return "in no realm";
  const observer =
    view.observer === "sphere"
      ? "Sphere"
      : view.observer === "world"
        ? "World"
        : isPanning
          ? "ClientRegion"
          : "no observer";
  const at = (isCameraMode ? undefined : prediction.drawn?.slice(0, realm.axes)) ?? [
    camera.x,
    camera.y,
  ];
  // Adding 0 turns a rounded -0 into 0.
  const coordinates = at.map(
    (value, axis) => `${"xyz"[axis]} ${formatNumber(Math.round(value) + 0)}`,
  );
  return [realm.kind ?? `realm ${realm.id}`, observer, coordinates.join(", ")].join(" · ");
}

function hints(viewer: Viewer): [string, string][] {
  const { canWalk, canWalkTo, viewpoint, isTouched } = viewer;
  const hints: [boolean, string, string][] = isTouched
    ? [
        [canWalkTo, "tap", "walk"],
        [!viewpoint && !canWalk, "drag", "pan"],
        [true, canWalkTo ? "hold" : "tap", "inspect"],
        [true, "pinch", "zoom"],
      ]
    : [
        [canWalk, "W A S D", "walk"],
        [canWalk && viewer.store.realm?.axes === 3, "R F", "rise, sink"],
        [!viewpoint && !canWalk, "drag", "pan"],
        [canWalkTo, "double-click", "go there"],
        [true, "N", "inspect"],
        [viewer.has("UseCamera"), "C", viewer.isCameraMode ? "player" : "camera"],
      ];
  return hints.filter(([applies]) => applies).map(([, input, action]) => [input, action]);
}

/** Tells the camera how large the map is, and what lies over it. */
export function measureMap({ camera }: Viewer): void {
  const map = byId("map").getBoundingClientRect();
  [camera.width, camera.height] = [Math.max(map.width, 1), Math.max(map.height, 1)];
  camera.clearWidth = Math.max(byId("clear").clientWidth, 1);
  camera.covered = [...document.querySelectorAll(".over")]
    .map((over) => over.getBoundingClientRect())
    .filter(({ width, height }) => width * height > 0)
    .map(({ left, top, width, height }) => [left - map.left, top - map.top, width, height]);
}
