// What one input does to a player. `src/step.rs` does the same sums in the same order.
import { isBlocked } from "./walls.js";

export const SIZE = [48, 28];
export const RADIUS = 0.6;
const TICK_HZ = 30;
const SPEED = 9;
const GRIP = 0.25;

export interface Body {
  at: number[];
  velocity: number[];
  reload: number;
}

interface Controls {
  east: number;
  south: number;
  rifle: boolean;
  rocket: boolean;
}

/** Gives the weapon that it fires. */
export function step(body: Body, controls: Controls): "rifle" | "rocket" | undefined {
  const keys = [Math.sign(controls.east), Math.sign(controls.south)];
  const speed = SPEED / Math.max(Math.sqrt(keys[0] * keys[0] + keys[1] * keys[1]), 1);
  for (const axis of [0, 1]) {
    body.velocity[axis] += (keys[axis] * speed - body.velocity[axis]) * GRIP;
    if (Math.abs(body.velocity[axis]) < 0.01) body.velocity[axis] = 0;
    const to = [...body.at];
    to[axis] += body.velocity[axis] / TICK_HZ;
    to[axis] = Math.min(Math.max(to[axis], RADIUS), SIZE[axis] - RADIUS);
    if (!isBlocked(to, RADIUS)) body.at = to;
  }
  body.reload = Math.max(body.reload - 1, 0);
  if (body.reload > 0 || !(controls.rifle || controls.rocket)) return undefined;
  body.reload = controls.rocket ? 24 : 9;
  return controls.rocket ? "rocket" : "rifle";
}
