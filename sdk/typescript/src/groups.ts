import type { SetInfo } from "./catalog.js";
import { checkedInteger } from "./encode-value.js";
import { malformed, overLimit } from "./errors.js";
import type { Reader } from "./reader.js";

/** Something that a frame said about a group. */
export interface GroupChange {
  readonly key: bigint;
  /** A withdrawn group is no longer known to be whole, though its members stay. */
  readonly kind: "complete" | "withdrawn" | "released";
}

/** Which groups of one set the client has whole. None is complete while the link is down. */
export interface Groups {
  isComplete(key: bigint | number): boolean;
  /** The keys of the complete groups, in rising order. */
  complete(): bigint[];
  /** The last frame's changes, in order, harmless ones included. */
  readonly changes: readonly GroupChange[];
  /** How many regions in reach the group limit keeps out. */
  readonly leftOut: number;
  /** How often in this session a complete group was completed again, which is harmless. */
  readonly repeatedCompletions: number;
}

const KINDS = ["complete", "withdrawn", "released"] as const;
const LEFT_OUT = 3;
const NO_CHANGES: GroupChange[] = [];

/** A key from the application, checked against the set's signedness. */
export function checkedKey(set: SetInfo, key: bigint | number): bigint {
  return checkedInteger(key, 64, set.signed, `a key of ${set.name}`);
}

class GroupsState implements Groups {
  changes = NO_CHANGES;
  leftOut = 0;
  repeatedCompletions = 0;
  readonly keys = new Set<bigint>();

  constructor(private readonly info: SetInfo) {}

  isComplete(key: bigint | number): boolean {
    return this.keys.has(checkedKey(this.info, key));
  }

  complete(): bigint[] {
    return [...this.keys].sort((a, b) => (a < b ? -1 : 1));
  }

  change(kind: GroupChange["kind"], bits: bigint): void {
    const key = this.info.signed ? BigInt.asIntN(64, bits) : bits;
    if (kind !== "complete") this.keys.delete(key);
    else if (!this.keys.has(key)) this.keys.add(key);
    else this.repeatedCompletions++;
    if (this.changes === NO_CHANGES) this.changes = [];
    this.changes.push({ key, kind });
  }
}

/** Those of a set that the server lacks. */
export const NO_GROUPS: Groups = {
  isComplete: () => false,
  complete: () => [],
  changes: NO_CHANGES,
  leftOut: 0,
  repeatedCompletions: 0,
};

/** The groups of every set, under one limit. */
export class GroupSets {
  readonly sets: readonly GroupsState[];
  private completeCount = 0;

  constructor(
    sets: readonly SetInfo[],
    private readonly limit: number,
  ) {
    this.sets = sets.map((info) => new GroupsState(info));
  }

  clearChanges(): void {
    for (const set of this.sets) set.changes = NO_CHANGES;
  }

  withdrawAll(): void {
    for (const set of this.sets) set.keys.clear();
    this.completeCount = 0;
  }

  reset(): void {
    this.withdrawAll();
    for (const set of this.sets) set.leftOut = 0;
  }

  read(reader: Reader): void {
    while (reader.more) {
      const code = reader.u8();
      const number = reader.var32();
      const value = reader.var64();
      if (code > LEFT_OUT) continue;
      if (number >= this.sets.length) throw malformed(`the catalog has no group set ${number}`);
      const set = this.sets[number];
      if (code === LEFT_OUT) {
        set.leftOut = Number(value);
        continue;
      }
      reader.countObject();
      this.completeCount -= set.keys.size;
      set.change(KINDS[code], value);
      this.completeCount += set.keys.size;
      if (this.completeCount > this.limit) throw overLimit("complete groups", this.limit);
    }
  }
}
