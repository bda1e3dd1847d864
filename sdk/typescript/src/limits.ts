import { misuse } from "./errors.js";

/** How much a server may make the client hold. Going over one stops the client with an error. */
export interface Limits {
  /** Bytes in one frame. Default 64 MiB. */
  readonly frameBytes: number;
  /**
   * Objects made for one frame: events, answers, group changes, and values that are not stored in
   * typed arrays. Each costs far more memory than its bytes on the wire. Default 4,194,304.
   */
  readonly frameObjects: number;
  /** Held entities. Default 4,194,304. */
  readonly entities: number;
  /** Aggregate counts, one for each archetype in each tile. Default 4,194,304. */
  readonly tiles: number;
  /** Complete groups, over all sets. Default 4,194,304. */
  readonly groups: number;
  /** Bytes of frames that the timeline has yet to reach. Default 128 MiB. */
  readonly timelineBytes: number;
  /** Bytes of datagrams that have overtaken a frame, and wait for it. Default 128 MiB. */
  readonly datagramBytes: number;
}

export function withDefaultLimits(given: Partial<Limits> = {}): Limits {
  const limit = (name: keyof Limits, fallback: number): number => {
    const value = given[name] ?? fallback;
    if (!Number.isInteger(value) || value < 0)
      throw misuse(`limits.${name} must be a whole number`);
    return value;
  };
  return {
    frameBytes: limit("frameBytes", 1 << 26),
    frameObjects: limit("frameObjects", 1 << 22),
    entities: limit("entities", 1 << 22),
    tiles: limit("tiles", 1 << 22),
    groups: limit("groups", 1 << 22),
    timelineBytes: limit("timelineBytes", 1 << 27),
    datagramBytes: limit("datagramBytes", 1 << 27),
  };
}
