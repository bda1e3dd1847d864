import type { Point } from "@kenning/client";
import type { Viewer } from "./viewer.js";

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
const PICK_PIXELS = 14;
const DRAG_PIXELS = 4;
const KEY_ZOOM = 1.3;

/** The keyboard and the pointer. */
export class Controls {
  private readonly held = new Set<string>();
  private drag: { left: number; top: number; hasMoved: boolean } | undefined;

  constructor(
    private readonly viewer: Viewer,
    canvas: HTMLCanvasElement,
  ) {
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("keyup", ({ code }) => this.held.delete(code));
    // A key that is let go in another window sends nothing here.
    addEventListener("blur", () => this.held.clear());
    canvas.addEventListener("pointerdown", ({ pointerId, button, clientX, clientY }) => {
      if (button !== 0) return;
      canvas.setPointerCapture(pointerId);
      this.drag = { left: clientX, top: clientY, hasMoved: false };
    });
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => {
      if (this.drag?.hasMoved === false) this.pick(event);
    });
    canvas.addEventListener("lostpointercapture", () => (this.drag = undefined));
    canvas.addEventListener("dblclick", ({ clientX, clientY }) => {
      const height = viewer.prediction.drawn?.[2] ?? 0;
      viewer.inspector.drop();
      viewer.send("WalkTo", { point: [...viewer.camera.toMap(clientX, clientY), height] });
    });
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        this.zoom(Math.exp(-event.deltaY / 500), event.clientX, event.clientY);
      },
      { passive: false },
    );
  }

  /** The way that the held keys point. */
  get direction(): Point {
    const along = (axis: number) =>
      Math.sign([...this.held].reduce((sum, code) => sum + DIRECTIONS.get(code)![axis], 0));
    return [along(0), along(1), along(2)];
  }

  private press({ code, key, repeat, ctrlKey, metaKey, altKey, target }: KeyboardEvent): void {
    const { viewer } = this;
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    if (ctrlKey || metaKey || altKey || isTyping) return;
    const middle = [viewer.camera.width / 2, viewer.camera.height / 2] as const;
    if (DIRECTIONS.has(code)) this.held.add(code);
    else if (key === "+" || key === "=") this.zoom(KEY_ZOOM, ...middle);
    else if (key === "-") this.zoom(1 / KEY_ZOOM, ...middle);
    else if (repeat) return;
    else if (code === "KeyE") viewer.enterNearbyDoor();
    else if (code === "KeyC") viewer.send("UseCamera", { on: !viewer.isCameraMode });
    else if (code === "Escape") viewer.inspector.drop();
  }

  private move({ clientX, clientY }: PointerEvent): void {
    if (!this.drag) return;
    const [right, down] = [clientX - this.drag.left, clientY - this.drag.top];
    if (!this.drag.hasMoved && Math.hypot(right, down) < DRAG_PIXELS) return;
    this.viewer.camera.pan(right, down);
    this.drag = { left: clientX, top: clientY, hasMoved: true };
  }

  private pick({ clientX, clientY }: PointerEvent): void {
    const { camera, scene, inspector, connection } = this.viewer;
    if (connection.state !== "open") return;
    const point = camera.toMap(clientX, clientY);
    const sprite = scene.nearest(point, PICK_PIXELS / camera.scale);
    if (sprite) inspector.pick(sprite.id);
    else inspector.pickNear(point);
  }

  private zoom(factor: number, left: number, top: number): void {
    const { camera, store } = this.viewer;
    if (store.realm) camera.zoom(factor, left, top, store.realm);
  }
}
