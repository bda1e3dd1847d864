import { Lane } from "../pose.js";
import { LEAST_ARC } from "./blend.js";
import type { Ticks } from "./ticks.js";

/** The poses in all of a session's trails, which take 56 MiB. Past this a change of parent is drawn as a jump. */
const MAX_POSES = 1 << 20;
/** How long the way to a new parent takes, in seconds, if the frame's tick has already been drawn. */
const CATCHING_UP = 0.1;

/** Where an entity was drawn in the realm, up to a change of its parent. */
export class Trail {
  /** One for each tick from `first` to `last`, and then the one at `arrival`. A dropped trail has none. */
  poses: Float64Array | undefined;

  constructor(
    readonly first: number,
    readonly last: number,
    readonly arrival: number,
    private readonly isTeleport: boolean,
  ) {
    this.poses = new Float64Array(this.count * Lane.Size);
  }

  get count(): number {
    return this.last - this.first + 2;
  }

  /** For a trail that has its poses. Outside it, this gives the nearer end. */
  draw(tick: number, out: Float64Array): void {
    const { first, last, arrival } = this;
    const poses = this.poses!;
    let place = 0;
    let share = 0;
    if (tick >= arrival) place = this.count - 1;
    else if (tick >= last) {
      place = last - first;
      share = this.isTeleport ? 0 : (tick - last) / (arrival - last);
    } else if (tick > first) {
      place = Math.floor(tick) - first;
      share = tick - Math.floor(tick);
    }
    const from = place * Lane.Size;
    for (let lane = 0; lane < (Lane.Size as number); lane++) out[lane] = poses[from + lane];
    if (share === 0) return;

    const to = from + Lane.Size;
    for (let axis = 0; axis < 3; axis++) out[axis] += (poses[to + axis] - out[axis]) * share;
    let dot = 0;
    for (let i = 0; i < 4; i++) dot += out[Lane.Rotation + i] * poses[to + Lane.Rotation + i];
    const arc = Math.acos(Math.min(Math.abs(dot), 1));
    const ofFrom = arc < LEAST_ARC ? 1 - share : Math.sin((1 - share) * arc) / Math.sin(arc);
    const ofTo = arc < LEAST_ARC ? share : Math.sin(share * arc) / Math.sin(arc);
    for (let lane = Lane.Rotation as number; lane < (Lane.Size as number); lane++)
      out[lane] = ofFrom * out[lane] + (dot < 0 ? -ofTo : ofTo) * poses[to + lane];
  }
}

/** Makes a session's trails, within a limit, and drops each when it can no longer be drawn. */
export class Trails {
  /** Oldest first. One that has been replaced still counts, which bounds the work of making them. */
  private readonly live = new Set<Trail>();
  private poses = 0;

  constructor(private readonly ticks: Ticks) {}

  /** For a parent record in the frame being applied. The caller fills in the poses. */
  add(isTeleport: boolean): Trail | undefined {
    const { frame, span, drawn, limit, kept, perSecond } = this.ticks;
    const last = Math.max(frame - span, Math.ceil(Math.min(drawn, limit)), 0);
    const first = Math.max(last - Math.ceil(kept), 0);
    if (this.poses + last - first + 2 > MAX_POSES) return undefined;
    const arrival = last < frame ? frame : last + CATCHING_UP * perSecond;
    const trail = new Trail(first, last, arrival, isTeleport);
    this.live.add(trail);
    this.poses += trail.count;
    return trail;
  }

  dropOld(): void {
    if (this.poses === 0) return;
    for (const trail of this.live) {
      if (trail.arrival > this.ticks.oldest) return;
      this.live.delete(trail);
      this.poses -= trail.count;
      trail.poses = undefined;
    }
  }
}
