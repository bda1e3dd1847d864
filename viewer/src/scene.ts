import type { Frame, Point, Store, Table } from "@kenning/client";
import { drawnFacing, facingFieldOf } from "./facing.js";
import { boundsOf, heldFields, isShape, type Shape } from "./fields.js";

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
}

/** The place where an entity left, or an event happened. */
export interface Flash {
  readonly kind: "leave" | "event";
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
        this.sprites.set(id, { id, table, enteredAt: now, at: undefined, facing: undefined });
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
      const facing = facingFieldOf(table);
      for (const [sprite, row] of this.of(table)) {
        if (table.info.position !== "none") sprite.at = table.drawnPosition(row, tick, sprite.at);
        else if (shape) sprite.at = middleOf(table.columns[shape.name][row] as Shape);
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
}

function middleOf(shape: Shape): Point {
  const { min, max } = boundsOf(shape);
  return [(min[0] + max[0]) / 2, (min[1] + max[1]) / 2, 0];
}
