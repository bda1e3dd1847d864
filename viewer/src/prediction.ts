import type { Connection, Point } from "@kenning/client";

/** Steps come a tick apart and frames are drawn more often, so the drawn position eases after them. */
const EASING_MS = 45;
const MAX_STEPS_A_FRAME = 4;
/** Past this the server is not answering, and walking on would only have to be undone. */
const MAX_UNCONFIRMED = 40;

/**
 * Walks the controlled entity without waiting for the server. Its position is the exact one in the
 * owner state, plus every step after the last command that the server has applied.
 */
export class Prediction {
  /** Where to draw the controlled entity, if there is one. */
  drawn: Point | undefined;
  private steps: { sequence: number; by: number[] }[] = [];
  private nextStepAt = 0;

  constructor(private readonly connection: Connection) {}

  get unconfirmed(): number {
    return this.steps.length;
  }

  /** Starts over, as in a new realm. */
  forget(): void {
    this.drawn = undefined;
    this.steps = [];
  }

  /** Sends the steps that are due, one a tick. */
  walk(direction: Point, now: number): void {
    const { catalog, owned } = this.connection.store;
    const length = Math.hypot(...direction);
    if (!catalog || length === 0) {
      this.nextStepAt = Math.max(this.nextStepAt, now);
      return;
    }
    const period = 1000 / catalog.tickHz;
    const speed = owned.at(0)?.fields.speed;
    const stride = typeof speed === "number" ? speed / catalog.tickHz : 0;
    const by = direction.map((part) => (part / length) * stride);
    this.nextStepAt = Math.max(this.nextStepAt, now - period * (MAX_STEPS_A_FRAME - 1));
    for (
      ;
      this.nextStepAt <= now && this.unconfirmed < MAX_UNCONFIRMED;
      this.nextStepAt += period
    ) {
      const step = { sequence: 0, by };
      this.steps.push(step);
      step.sequence = this.connection.sendCommand("Step", { direction }, ({ status }) => {
        if (status !== "applied") this.steps = this.steps.filter((other) => other !== step);
      });
    }
  }

  /** `shown` is where the timeline draws the entity, if it does. */
  advance(elapsedMs: number, shown?: Point): void {
    const { owned, realm, lastApplied } = this.connection.store;
    const confirmed = owned.at(0)?.position;
    if (!confirmed || !realm) return this.forget();
    this.steps = this.steps.filter(({ sequence }) => sequence > lastApplied);
    // Its parent is drawn in the past, so a prediction would slide against that.
    if (shown && owned[0].parent !== undefined) {
      this.drawn = [...shown];
      return;
    }
    const predicted: Point = [0, 0, 0];
    confirmed.forEach((start, axis) => {
      const walked = this.steps.reduce((sum, { by }) => sum + by[axis], start);
      predicted[axis] = Math.min(Math.max(walked, realm.min[axis]), realm.max[axis]);
    });
    const lag = Math.exp(-elapsedMs / EASING_MS);
    const drawn = this.drawn ?? predicted;
    this.drawn = predicted.map((to, axis) => to + (drawn[axis] - to) * lag) as Point;
  }
}
