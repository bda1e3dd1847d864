import type { Point } from "@kenning/client";
import type { Viewer } from "../viewer.js";

/** By `code`, which names a key's place and so suits any layout. */
const DIRECTIONS = new Map<string, Point>([
  ["KeyW", [0, 1, 0]],
  ["KeyA", [-1, 0, 0]],
  ["KeyS", [0, -1, 0]],
  ["KeyD", [1, 0, 0]],
  ["ArrowUp", [0, 1, 0]],
  ["ArrowLeft", [-1, 0, 0]],
  ["ArrowDown", [0, -1, 0]],
  ["ArrowRight", [1, 0, 0]],
  ["KeyR", [0, 0, 1]],
  ["KeyF", [0, 0, -1]],
]);

/** Keys work wherever the focus is, except in a field. */
export class Keyboard {
  private readonly held = new Set<string>();

  constructor(
    private readonly viewer: Viewer,
    private readonly map: HTMLElement,
  ) {
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("keyup", ({ code }) => this.held.delete(code));
    // A key that is let go in another window sends nothing here.
    addEventListener("blur", () => this.held.clear());
  }

  /** The way that the held keys point. */
  get direction(): Point {
    const along = (axis: number) =>
      Math.sign([...this.held].reduce((sum, code) => sum + DIRECTIONS.get(code)![axis], 0));
    return [along(0), along(1), along(2)];
  }

  private press(event: KeyboardEvent): void {
    const { code, key, repeat, ctrlKey, metaKey, altKey, shiftKey, target } = event;
    const { viewer } = this;
    if (ctrlKey || metaKey || altKey) return;
    if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
      if (key === "Escape") this.map.focus();
    } else if (DIRECTIONS.has(code)) {
      // An arrow would scroll the panel that has the focus.
      event.preventDefault();
      this.held.add(code);
    } else if (key === "+" || key === "=") viewer.zoomStep(1);
    else if (key === "-") viewer.zoomStep(-1);
    else if (repeat) return;
    else if (code === "KeyE") viewer.enterNearbyDoor();
    else if (code === "KeyC") viewer.send("UseCamera", { on: !viewer.isCameraMode });
    else if (code === "KeyN") viewer.picker.step(shiftKey ? -1 : 1);
    else if (key === "Escape") {
      viewer.inspector.drop();
      viewer.news = undefined;
    }
  }
}
