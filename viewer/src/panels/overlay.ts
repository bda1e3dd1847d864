// What is written over the map: where the session is, what has gone wrong, and what the user can do.
import { formatNumber, nameOf } from "../fields.js";
import type { Viewer } from "../viewer.js";
import { byId, element, patch } from "./dom.js";

const NOTICE_MS = 5000;

export function wireButtons(viewer: Viewer): void {
  byId("player-mode").onclick = () => viewer.send("UseCamera", { on: false });
  byId("camera-mode").onclick = () => viewer.send("UseCamera", { on: true });
  byId("door").onclick = () => viewer.enterNearbyDoor();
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

  const notices = viewer.notices.filter(({ since }) => now - since < NOTICE_MS);
  patch(
    byId("notices"),
    notices.map(({ text }) => element("p", "", text)),
  );
  const door = viewer.nearbyDoor;
  byId("door").hidden = !door;
  if (door)
    patch(byId("door"), [
      element("kbd", "", "E"),
      nameOf(door.table, door.table.rowOf(door.id)) ?? "Enter",
    ]);
  patch(
    byId("keys"),
    keys(viewer).map(([key, action]) => element("span", "", element("kbd", "", key), action)),
  );
}

function trouble({ connection: { state, error } }: Viewer): string | undefined {
  if (state === "open") return undefined;
  if (!error) return "Connecting…";
  return state === "stopped" ? `Stopped: ${error.message}.` : `Reconnecting: ${error.message}.`;
}

function place({ store, camera, prediction, isPanning }: Viewer): string {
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
  const at = (isPanning ? undefined : prediction.drawn?.slice(0, realm.axes)) ?? [
    camera.x,
    camera.y,
  ];
  // Adding 0 turns a rounded -0 into 0.
  const coordinates = at.map(
    (value, axis) => `${"xyz"[axis]} ${formatNumber(Math.round(value) + 0)}`,
  );
  return [realm.kind ?? `realm ${realm.id}`, observer, coordinates.join(", ")].join(" · ");
}

function keys(viewer: Viewer): [string, string][] {
  const keys: [string, string][] = [];
  if (viewer.canWalk) keys.push(["W A S D", "walk"]);
  if (viewer.canWalk && viewer.store.realm?.axes === 3) keys.push(["R F", "rise, sink"]);
  if (!viewer.viewpoint && !viewer.canWalk) keys.push(["drag", "pan"]);
  if (viewer.has("WalkTo") && !viewer.isPanning) keys.push(["double-click", "go there"]);
  keys.push(["scroll", "zoom"]);
  if (viewer.has("UseCamera")) keys.push(["C", viewer.isCameraMode ? "player" : "camera"]);
  return keys;
}
