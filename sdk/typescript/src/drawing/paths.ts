import { type ArchetypeInfo, type Catalog, isFluid } from "../catalog.js";
import { resized } from "../column.js";
import { FieldPaths } from "./field-paths.js";
import { NONE } from "./history.js";
import { MotionPaths } from "./motion-paths.js";
import { Ticks } from "./ticks.js";
import { type Trail, Trails } from "./trails.js";

/** The recent past of a session's movers and smooth fields. The newest store writes it, and a timeline's reads it too. */
export class Paths {
  readonly ticks: Ticks;
  /** By archetype. One with no position and no smooth field has none. */
  readonly tables: readonly (TablePaths | undefined)[];
  private readonly trails: Trails;

  constructor(catalog: Catalog, fixedDelay: number | undefined, hasTimeline: boolean) {
    this.ticks = new Ticks(catalog.tickHz, fixedDelay);
    this.trails = new Trails(this.ticks);
    this.tables = catalog.archetypes.map((info) =>
      info.position !== "none" || isFluid(info)
        ? new TablePaths(info, this.ticks, this.trails, hasTimeline)
        : undefined,
    );
  }

  beginFrame(tick: number, span: number): void {
    this.hear(tick);
    this.ticks.beginFrame(tick, span);
    this.trails.dropOld();
  }

  /** Starts on a frame, a datagram or a Heartbeat. */
  hear(tick: number): void {
    const { ticks } = this;
    const { heard, limit } = ticks;
    if (ticks.lastDrawn < ticks.drawn) for (const table of this.tables) table?.dropGaps();
    ticks.drawn = ticks.lastDrawn;
    ticks.hear(tick);
    if (ticks.drawn > limit) for (const table of this.tables) table?.motion?.resume(limit, heard);
  }
}

/** What the last change of an entity's parent has left. */
export interface Reparenting {
  /** There is none if the entity jumps. */
  trail: Trail | undefined;
  /** How many of its parent records the timeline has yet to reach. */
  awaited: number;
}

/** The paths of one archetype. A key names an entity's, from its enter until no store holds it. */
export class TablePaths {
  readonly motion: MotionPaths | undefined;
  /** For each smooth field, in catalog order. */
  readonly fields: readonly FieldPaths[];
  /** By key, for those whose parent has changed. It is absent until one has. */
  reparentings: Map<number, Reparenting> | undefined;
  /** Chains the free keys. */
  private next = new Int32Array(0);
  private free = NONE;
  /** How many resets each key has been carried over that the timeline has yet to reach. */
  private carried = new Int32Array(0);
  /** The keys of the enters that the timeline has yet to reach, after `reached` that it has. */
  private readonly awaited: number[] = [];
  private reached = 0;

  constructor(
    { position, fields, writtenEvery }: ArchetypeInfo,
    readonly ticks: Ticks,
    readonly trails: Trails,
    private readonly hasTimeline: boolean,
  ) {
    this.motion = position === "moving" ? new MotionPaths(ticks) : undefined;
    this.fields = fields
      .filter(({ smooth }) => smooth)
      .map(({ type }) => new FieldPaths(ticks, type, writtenEvery));
  }

  /** A key for an entity that enters the newest store, which then opens each of its paths. */
  newKey(): number {
    if (this.free === NONE) this.grow();
    const key = this.free;
    this.free = this.next[key];
    if (this.hasTimeline) this.awaited.push(key);
    return key;
  }

  /** Keeps a key for an entity that enters again in a reset. */
  carry(key: number): void {
    if (!this.hasTimeline) return;
    this.awaited.push(key);
    this.carried[key]++;
  }

  /** The key of an entity that enters the timeline, which reads the same enters in the same order. */
  awaitedKey(): number {
    const { awaited } = this;
    const key = awaited[this.reached++];
    if (2 * this.reached >= awaited.length) {
      awaited.copyWithin(0, this.reached).length -= this.reached;
      this.reached = 0;
    }
    return key;
  }

  /** The entity has a new parent in the newest store, and so a motion in another space. */
  reparent(key: number, motion: Float64Array, trail: Trail | undefined): void {
    this.reparentings ??= new Map();
    const awaited = (this.reparentings.get(key)?.awaited ?? 0) + Number(this.hasTimeline);
    this.reparentings.set(key, { trail, awaited });
    this.motion?.release(key);
    this.motion?.open(key, motion);
  }

  /** The entity has left the newest store. */
  end(key: number): void {
    if (this.hasTimeline) this.motion?.end(key);
    else this.release(key);
  }

  /** The entity has left the last store that held it, unless the key was carried. */
  release(key: number): void {
    if (this.carried[key] > 0) return void this.carried[key]--;
    this.motion?.release(key);
    this.reparentings?.delete(key);
    for (let i = 0; i < this.fields.length; i++) this.fields[i].release(key);
    this.next[key] = this.free;
    this.free = key;
  }

  dropGaps(): void {
    this.motion?.gaps.dropAll();
    for (const field of this.fields) field.gaps.dropAll();
  }

  private grow(): void {
    const { length } = this.next;
    const capacity = Math.max(16, 2 * length);
    this.next = resized(this.next, capacity);
    this.carried = resized(this.carried, capacity);
    this.motion?.resize(capacity);
    for (const field of this.fields) field.resize(capacity);
    for (let key = capacity - 1; key >= length; key--) {
      this.next[key] = this.free;
      this.free = key;
    }
  }
}
