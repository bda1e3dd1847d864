import { type ArchetypeInfo, findableByName } from "./catalog.js";
import { malformed, overLimit } from "./errors.js";
import type { Reader } from "./reader.js";

/** How many entities of one archetype stand in one tile. Tiles count from the realm's min. */
export interface Tile {
  readonly x: number;
  readonly y: number;
  /** 0 when the aggregate has two axes. */
  readonly z: number;
  readonly archetype: string;
  readonly count: number;
}

/** Counts of entities by tile, which may reach far beyond the view. */
export interface Aggregate {
  /** 0 if no aggregate has come since the last reset. */
  readonly tileSide: number;
  /** 2 or 3, or 0 if no aggregate has come since the last reset. */
  readonly axes: number;
  /** Whether the last frame brought counts or was a reset. */
  readonly changed: boolean;
  /** Every count that is not 0, in no particular order. */
  tiles(): IterableIterator<Tile>;
  count(archetype: string, x: number, y: number, z?: number): number;
}

const FORGET_ALL = 1;

export class AggregateState implements Aggregate {
  tileSide = 0;
  axes = 0;
  changed = false;
  private readonly rows = new Map<string, Tile>();
  private readonly numbers: Map<string, number>;

  constructor(
    private readonly archetypes: readonly ArchetypeInfo[],
    private readonly limit: number,
  ) {
    this.numbers = new Map(
      findableByName(archetypes).map((info) => [info.name, archetypes.indexOf(info)]),
    );
  }

  tiles(): IterableIterator<Tile> {
    return this.rows.values();
  }

  count(archetype: string, x: number, y: number, z = 0): number {
    return this.rows.get(keyOf(this.numbers.get(archetype), x, y, z))?.count ?? 0;
  }

  reset(): void {
    this.rows.clear();
    this.tileSide = this.axes = 0;
    this.changed = true;
  }

  read(reader: Reader): void {
    if (reader.u8() & FORGET_ALL) this.rows.clear();
    this.changed = true;
    this.tileSide = reader.f64();
    if (this.tileSide <= 0) throw malformed("a tile side is not positive");
    this.axes = reader.axes();
    while (reader.more) {
      const x = reader.var32();
      const y = reader.var32();
      const z = this.axes === 3 ? reader.var32() : 0;
      const number = reader.within(0, this.archetypes.length - 1, "a tile's archetype");
      const archetype = this.archetypes[number].name;
      const count = reader.var32();
      const key = keyOf(number, x, y, z);
      if (count === 0) this.rows.delete(key);
      else this.rows.set(key, { x, y, z, archetype, count });
      if (this.rows.size > this.limit) throw overLimit("tiles", this.limit);
    }
  }
}

/** Uses the archetype's number, because a name can be as long as the server likes. */
function keyOf(archetype: number | undefined, x: number, y: number, z: number): string {
  return [archetype, x, y, z].join();
}
