import type { Catalog } from "./catalog.js";
import { malformed } from "./errors.js";
import { isRange } from "./field-type.js";
import type { Reader } from "./reader.js";

/** The space that the session is in. */
export interface Realm {
  readonly id: bigint;
  readonly kind: string | undefined;
  /** The application's own label. */
  readonly tag: bigint;
  readonly axes: 2 | 3;
  readonly min: readonly number[];
  readonly max: readonly number[];
  readonly cell: number;
  /** The width of a position on each axis. */
  readonly bits: number;
  /** The distance between neighbouring positions. */
  readonly quantum: number;
}

/** What the session is being shown. */
export interface View {
  readonly profile: string | undefined;
  /** A number is the code of an observer from a later version. */
  readonly observer: "nothing" | "world" | "sphere" | "clientRegion" | number;
  /** A Sphere's radius, or a ClientRegion's maximum edge. */
  readonly radius: number;
  readonly leaveRadius: number;
  /** 0 is full detail. It rises while the session is over its byte budget. */
  readonly detail: number;
  /** The ticks from one frame to the next, when there is anything to say. */
  readonly cadence: number;
}

/** A realm, with the quanta in a step of each archetype. */
export interface RealmBlock {
  readonly realm: Realm;
  readonly steps: readonly number[];
}

const OBSERVERS = ["nothing", "world", "sphere", "clientRegion"] as const;

export const NO_VIEW: View = {
  profile: undefined,
  observer: "nothing",
  radius: 0,
  leaveRadius: 0,
  detail: 0,
  cadence: 1,
};

export function readRealm(reader: Reader, catalog: Catalog): RealmBlock | undefined {
  const axes = reader.u8();
  if (axes === 0) return undefined;
  if (axes !== 2 && axes !== 3) throw malformed(`a realm of ${axes} axes`);
  const id = reader.var64();
  const kind = reader.optionalEntry(catalog.realmKinds, "realm kind");
  const tag = reader.var64();
  const bits = reader.u8();
  if (bits < 8 || bits > 32) throw malformed(`a realm with positions of ${bits} bits`);
  const min = reader.f64s(axes);
  const max = reader.f64s(axes);
  if (!min.every((bound, axis) => isRange(bound, max[axis])))
    throw malformed("a realm's bounds are empty or infinite");
  const cell = reader.f64();
  if (cell <= 0) throw malformed("a realm's cell side is not positive");
  const steps = catalog.archetypes.map(() => reader.within(1, 2 ** bits - 1, "a step"));
  const quantum = Math.max(...max.map((bound, axis) => bound - min[axis])) / 2 ** bits;
  return { realm: { id, kind, tag, axes, min, max, cell, bits, quantum }, steps };
}

export function readView(reader: Reader, catalog: Catalog): View {
  const view = {
    profile: reader.optionalEntry(catalog.profiles, "profile"),
    observer: observerOf(reader.u8()),
    radius: reader.f64(),
    leaveRadius: reader.f64(),
    detail: reader.u8(),
    cadence: reader.u8(),
  };
  if (view.cadence === 0) throw malformed("a view has a cadence of 0");
  return view;
}

function observerOf(code: number): View["observer"] {
  return OBSERVERS[code] ?? code;
}
