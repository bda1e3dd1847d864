import type { Aggregate } from "@kenning/client";

/** An aggregate as it looks from above: each tile's count over all archetypes and heights. */
export class Heat {
  readonly side: number;
  readonly tiles = new Map<string, { x: number; y: number; count: number }>();
  readonly archetypes = new Set<string>();
  readonly most: number = 0;

  constructor(aggregate: Aggregate) {
    this.side = aggregate.tileSide;
    for (const { x, y, archetype, count } of aggregate.tiles()) {
      const tile = this.tiles.get(`${x},${y}`) ?? { x, y, count: 0 };
      tile.count += count;
      this.tiles.set(`${x},${y}`, tile);
      this.archetypes.add(archetype);
      this.most = Math.max(this.most, tile.count);
    }
  }

  /** The key of the tile that is so far from the realm's lowest corner. */
  keyAt(east: number, north: number): string {
    return `${Math.floor(east / this.side)},${Math.floor(north / this.side)}`;
  }
}
