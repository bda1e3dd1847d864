import { resized } from "../column.js";

export const enum Time {
  Since,
  Arrival,
  Size,
}

const enum Link {
  Older,
  Newer,
  IsTeleport,
  Size,
}

const enum List {
  Oldest,
  Newest,
  /** Where the last search ended, so that a long render delay costs no more than a short one. */
  Found,
  Size,
}

export const NONE = -1;

/**
 * A linked list of entries, which are legs or swings, for each path. What one list forgets is used
 * again at once, so steady frames allocate nothing. Links and times lie apart from the values, so
 * that forgetting and searching stay in the processor's cache.
 */
export class History {
  /** Each entry's own numbers. `add` may replace it. */
  values = new Float64Array(0);
  /** The tick that `find` looks for. */
  sought = 0;
  private times = new Float64Array(0);
  private links = new Int32Array(0);
  private lists = new Int32Array(0);
  /** The unused entries, chained by `Newer`. */
  private free = NONE;

  constructor(private readonly valuesEach: number) {}

  resize(paths: number): void {
    const { length } = this.lists;
    this.lists = resized(this.lists, paths * List.Size).fill(NONE, length);
  }

  isEmpty(key: number): boolean {
    return this.newest(key) === NONE;
  }

  newest(key: number): number {
    return this.lists[key * List.Size + List.Newest];
  }

  since(entry: number): number {
    return this.times[entry * Time.Size + Time.Since];
  }

  arrival(entry: number): number {
    return this.times[entry * Time.Size + Time.Arrival];
  }

  older(entry: number): number {
    return this.links[entry * Link.Size + Link.Older];
  }

  isTeleport(entry: number): boolean {
    return this.links[entry * Link.Size + Link.IsTeleport] === 1;
  }

  /** Appends an entry, whose values the caller fills in. */
  add(key: number, since: number, arrival: number, isTeleport: boolean): number {
    if (this.free === NONE) this.grow();
    const { links, lists, times, free: entry } = this;
    const list = key * List.Size;
    const newest = lists[list + List.Newest];
    this.free = links[entry * Link.Size + Link.Newer];
    links[entry * Link.Size + Link.Older] = newest;
    links[entry * Link.Size + Link.Newer] = NONE;
    links[entry * Link.Size + Link.IsTeleport] = isTeleport ? 1 : 0;
    times[entry * Time.Size + Time.Since] = since;
    times[entry * Time.Size + Time.Arrival] = arrival;
    if (newest === NONE) lists[list + List.Oldest] = lists[list + List.Found] = entry;
    else links[newest * Link.Size + Link.Newer] = entry;
    return (lists[list + List.Newest] = entry);
  }

  /** Drops the oldest entry for as long as the next has begun, or arrived, by a tick. */
  forget(key: number, what: Time, tick: number): void {
    const { links, lists, times } = this;
    const list = key * List.Size;
    for (let oldest = lists[list + List.Oldest]; ;) {
      const next = links[oldest * Link.Size + Link.Newer];
      if (next === NONE || times[next * Time.Size + what] > tick) return;
      if (lists[list + List.Found] === oldest) lists[list + List.Found] = lists[list + List.Newest];
      links[oldest * Link.Size + Link.Newer] = this.free;
      this.free = oldest;
      links[next * Link.Size + Link.Older] = NONE;
      oldest = lists[list + List.Oldest] = next;
    }
  }

  clear(key: number): void {
    const list = key * List.Size;
    this.links[this.lists[list + List.Newest] * Link.Size + Link.Newer] = this.free;
    this.free = this.lists[list + List.Oldest];
    this.lists[list + List.Newest] = NONE;
  }

  /** The last entry that has begun by the sought tick, or else the oldest. */
  find(key: number): number {
    const { links, lists, times, sought } = this;
    let entry = lists[key * List.Size + List.Found];
    while (times[entry * Time.Size + Time.Since] > sought) {
      const older = links[entry * Link.Size + Link.Older];
      if (older === NONE) break;
      entry = older;
    }
    for (;;) {
      const next = links[entry * Link.Size + Link.Newer];
      if (next === NONE || !(times[next * Time.Size + Time.Since] <= sought)) break;
      entry = next;
    }
    return (lists[key * List.Size + List.Found] = entry);
  }

  private grow(): void {
    const count = this.times.length / Time.Size;
    const capacity = 16 + count + (count >> 1);
    this.values = resized(this.values, capacity * this.valuesEach);
    this.times = resized(this.times, capacity * Time.Size);
    this.links = resized(this.links, capacity * Link.Size);
    for (let entry = capacity - 1; entry >= count; entry--) {
      this.links[entry * Link.Size + Link.Newer] = this.free;
      this.free = entry | 0;
    }
  }
}
