import type { Viewer } from "../viewer.js";

/** How far a press may stray, in pixels, and still be a click or a tap. */
const SLOP = { mouse: 4, finger: 10 };
const HOLD_MS = 450;

type Spot = [left: number, top: number];

/** The mouse and fingers, on the map. */
export class Pointers {
  /** Where each that is down was last acted on. */
  private readonly down = new Map<number, Spot>();
  /** When the only one went down, until it drags or another joins it. */
  private stillSince: number | undefined;
  private holdTimer: ReturnType<typeof setTimeout> | undefined;
  private hasHoldPicked = false;
  /** Whether a click began on the map with the mouse. A button that vanishes passes its second click on. */
  private wasMapClicked = false;

  constructor(
    private readonly viewer: Viewer,
    private readonly map: HTMLElement,
  ) {
    map.addEventListener("pointerdown", (event) => this.press(event));
    map.addEventListener("pointermove", (event) => this.move(event));
    map.addEventListener("pointerup", (event) => this.release(event));
    map.addEventListener("lostpointercapture", ({ pointerId }) => {
      this.down.delete(pointerId);
      this.endStillness();
    });
    map.addEventListener("contextmenu", (event) => {
      if (viewer.isTouched) event.preventDefault();
    });
    addEventListener("pointerdown", (event) => (viewer.isTouched = isFinger(event)), true);
    addEventListener("mousedown", ({ detail, target }) => {
      if (detail === 1) this.wasMapClicked = target === map && !viewer.isTouched;
    });
    map.addEventListener("dblclick", (event) => {
      if (!this.wasMapClicked || !viewer.canWalkTo) return;
      // Its clicks have picked something.
      viewer.inspector.drop();
      viewer.walkTo(this.spotOf(event));
    });
    map.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        viewer.zoom(Math.exp(-event.deltaY / 500), this.spotOf(event));
      },
      { passive: false },
    );
  }

  private press(event: PointerEvent): void {
    if (event.button !== 0) return;
    const spot = this.spotOf(event);
    this.map.setPointerCapture(event.pointerId);
    this.down.set(event.pointerId, spot);
    this.endStillness();
    if (this.down.size > 1) return;
    this.stillSince = event.timeStamp;
    this.hasHoldPicked = false;
    if (!isFinger(event)) return;
    this.holdTimer = setTimeout(() => {
      this.hasHoldPicked = true;
      this.viewer.picker.at(spot);
    }, HOLD_MS);
  }

  private move(event: PointerEvent): void {
    const [from, to] = [this.down.get(event.pointerId), this.spotOf(event)];
    const slop = isFinger(event) ? SLOP.finger : SLOP.mouse;
    if (!from || (this.stillSince !== undefined && distance(from, to) < slop)) return;
    this.endStillness();
    const before = spanOf([...this.down.values()]);
    this.down.set(event.pointerId, to);
    const { middle, spread } = spanOf([...this.down.values()]);
    this.viewer.pan(middle[0] - before.middle[0], middle[1] - before.middle[1]);
    if (spread > 0 && before.spread > 0) this.viewer.zoom(spread / before.spread, middle);
  }

  private release(event: PointerEvent): void {
    if (this.stillSince === undefined || !this.down.has(event.pointerId)) return;
    // By the events' own times, since a busy page runs late.
    const isTap = isFinger(event) && event.timeStamp - this.stillSince < HOLD_MS;
    if (isTap && this.viewer.canWalkTo) this.viewer.walkTo(this.spotOf(event));
    else if (!this.hasHoldPicked) this.viewer.picker.at(this.spotOf(event));
  }

  private endStillness(): void {
    clearTimeout(this.holdTimer);
    this.stillSince = undefined;
  }

  private spotOf({ clientX, clientY }: MouseEvent): Spot {
    const { left, top } = this.map.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
}

function isFinger({ pointerType }: PointerEvent): boolean {
  return pointerType === "touch" || pointerType === "pen";
}

function distance(a: Spot, b: Spot): number {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

/** The middle of some pointers, and their mean distance from it. */
function spanOf(spots: Spot[]): { middle: Spot; spread: number } {
  const mean = (of: (spot: Spot) => number) =>
    spots.reduce((sum, spot) => sum + of(spot), 0) / spots.length;
  const middle: Spot = [mean(([left]) => left), mean(([, top]) => top)];
  return { middle, spread: mean((spot) => distance(spot, middle)) };
}
