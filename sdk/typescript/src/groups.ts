import { type GroupSetInfo, indexByName } from "./catalog.js";
import { checkedInteger } from "./encode-value.js";
import { malformed, overLimit } from "./errors.js";
import type { Reader } from "./reader.js";

/** Something that a frame said about a group. */
export interface GroupChange<SetName extends string = string> {
  readonly set: SetName;
  readonly key: bigint;
  /** A withdrawn group is no longer known to be whole, though its members stay. */
  readonly change: "complete" | "withdrawn" | "released";
}

/** Which groups the client has whole. None is complete while the link is down. */
export interface Groups<SetName extends string = string> {
  isComplete(set: SetName, key: bigint | number): boolean;
  /** The keys of a set's complete groups, in rising order. */
  complete(set: SetName): bigint[];
  /** How many regions in reach the group limit keeps out. */
  leftOut(set: SetName): number;
  /** The last frame's changes, in order, harmless repeats included. */
  readonly changes: readonly GroupChange<SetName>[];
  /** How often in this session a complete group was completed again. */
  readonly repeatedCompletions: number;
}

const CHANGES = ["complete", "withdrawn", "released"] as const;
const LEFT_OUT = 3;

/** A key from the application, checked against the set's signedness. */
export function checkedKey(set: GroupSetInfo, key: bigint | number): bigint {
  return checkedInteger(key, 64, set.signedKeys, `a key of ${set.name}`);
}

export class GroupsState implements Groups {
  changes: GroupChange[] = [];
  repeatedCompletions = 0;
  private completeCount = 0;
  private readonly sets: (GroupSetInfo & { keys: Set<bigint>; leftOut: number })[];

  constructor(
    sets: readonly GroupSetInfo[],
    private readonly limit: number,
  ) {
    this.sets = sets.map((set) => ({ ...set, keys: new Set(), leftOut: 0 }));
  }

  isComplete(name: string, key: bigint | number): boolean {
    const set = this.named(name);
    return set.keys.has(checkedKey(set, key));
  }

  complete(name: string): bigint[] {
    return [...this.named(name).keys].sort((a, b) => (a < b ? -1 : 1));
  }

  leftOut(name: string): number {
    return this.named(name).leftOut;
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
      const key = set.signedKeys ? BigInt.asIntN(64, value) : value;
      const change = CHANGES[code];
      if (change === "complete") this.markComplete(set.keys, key);
      else if (set.keys.delete(key)) this.completeCount--;
      reader.countObject();
      this.changes.push({ set: set.name, key, change });
    }
  }

  private markComplete(keys: Set<bigint>, key: bigint): void {
    if (keys.has(key)) this.repeatedCompletions++;
    else if (++this.completeCount > this.limit) throw overLimit("complete groups", this.limit);
    else keys.add(key);
  }

  private named(name: string) {
    return this.sets[indexByName(this.sets, name, "group set")];
  }
}
