import type { Frame, Point, Store, Table } from "@kenning/client";
import { drawnFacing, facingFieldOf } from "./facing.js";
import { boundsOf, heldFields, isExtent, isShape, type Shape } from "./fields.js";

export const FLASH_MS = 900;
/** A hidden tab draws nothing, so nothing else would bound them. */
const MAX_FLASHES = 600;

/** An entity of the timeline, as it was last drawn. */
export interface Sprite {
  readonly id: number;
  readonly table: Table;
  readonly enteredAt: number;
  /** For a positionless entity, the middle of its first shape. With neither it is not on the map. */
  at: Point | undefined;
  /** In radians, counter-clockwise from +x, if its archetype has a field for that. */
  facing: number | undefined;
  /** Its shapes, apart from a region's outline. */
  solids: Shape[];
}

/** The place where an entity left, an event happened, or the player was sent. */
export interface Flash {
  readonly kind: "leave" | "event" | "goal";
  readonly at: readonly number[];
  readonly since: number;
  readonly text?: string;
}

/** What the map needs and the timeline does not keep: when entities came, and where they left. */
export class Scene {
  readonly sprites = new Map<number, Sprite>();
  flashes: Flash[] = [];
  private firstTick = 0;

  /** Shows nothing until the timeline has reached a reset, since what it has is of the realm before. */
  awaitReset(tick: number): void {
    this.clear();
    this.firstTick = tick;
  }

  apply(store: Store, frame: Frame, now: number): void {
    if (frame.tick < this.firstTick) return;
    if (frame.reset) this.clear();
    for (const id of store.tables.flatMap((table) => [...table.left])) {
      const at = this.sprites.get(id)?.at;
      if (at) this.flash({ kind: "leave", at, since: now });
      this.sprites.delete(id);
    }
    for (const table of store.tables) {
      for (const id of table.entered)
        this.sprites.set(id, {
          id,
          table,
          enteredAt: now,
          at: undefined,
          facing: undefined,
          solids: [],
        });
    }
  }

  flash(flash: Flash): void {
    if (this.flashes.length < MAX_FLASHES) this.flashes.push(flash);
  }

  clear(): void {
    this.sprites.clear();
    this.flashes = [];
  }

  /** Moves every sprite to where it is drawn at a tick. */
  advance(store: Store, tick: number, now: number): void {
    this.flashes = this.flashes.filter(({ since }) => now - since < FLASH_MS);
    for (const table of store.tables) {
      const shape = heldFields(table).find(isShape);
      const solids = heldFields(table).filter((field) => isShape(field) && !isExtent(field));
      const facing = facingFieldOf(table);
      for (const [sprite, row] of this.of(table)) {
        if (table.info.position !== "none") sprite.at = table.drawnPosition(row, tick, sprite.at);
        else if (shape) sprite.at = middleOf(table.columns[shape.name][row] as Shape);
        if (solids.length > 0)
          sprite.solids = solids.map(({ name }) => table.columns[name][row] as Shape);
        if (facing) sprite.facing = drawnFacing(table, row, facing, tick);
      }
    }
  }

  /** A table's sprites, each with its row. */
  *of(table: Table): Generator<[Sprite, number]> {
    for (let row = 0; row < table.count; row++) {
      const sprite = this.sprites.get(table.ids[row]);
      if (sprite?.table === table) yield [sprite, row];
    }
  }

  /** The nearest of some sprites to a point of the map, if any is within reach. */
  nearest(
    [x, y]: readonly number[],
    reach: number,
    accepts: (sprite: Sprite) => boolean = () => true,
  ): Sprite | undefined {
    let nearest: Sprite | undefined;
    for (const sprite of this.sprites.values()) {
      const distance = sprite.at ? Math.hypot(sprite.at[0] - x, sprite.at[1] - y) : Infinity;
      if (distance < reach && accepts(sprite)) [nearest, reach] = [sprite, distance];
    }
    return nearest;
  }

  /** The smallest sprite that has a point of the map inside it. */
  covering(point: readonly number[]): Sprite | undefined {
    let [smallest, least]: [Sprite | undefined, number] = [undefined, Infinity];
    for (const sprite of this.sprites.values()) {
      for (const shape of sprite.solids.filter((shape) => contains(shape, point))) {
        const { min, max } = boundsOf(shape);
        const area = (max[0] - min[0]) * (max[1] - min[1]);
        if (area < least) [smallest, least] = [sprite, area];
      }
    }
    return smallest;
  }
}

function contains(shape: Shape, point: readonly number[]): boolean {
  if ("radius" in shape)
    return Math.hypot(point[0] - shape.center[0], point[1] - shape.center[1]) <= shape.radius;
  return [0, 1].every((axis) => shape.min[axis] <= point[axis] && point[axis] <= shape.max[axis]);
}

function middleOf(shape: Shape): Point {
  const { min, max } = boundsOf(shape);
  return [(min[0] + max[0]) / 2, (min[1] + max[1]) / 2, 0];
}
