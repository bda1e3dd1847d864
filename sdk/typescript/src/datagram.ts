import { malformed } from "./errors.js";
import { ID_BITS } from "./id-list.js";
import type { Reader } from "./reader.js";

/** How many numbered datagrams one tick can have. */
export const MAX_PIECES = 64;

/** All that comes before a datagram's blocks. */
export type DatagramHeader = Probe | Beat | Piece;

interface Probe {
  readonly kind: "probe";
  readonly tick: number;
}

/** Where a tick's datagrams stand among all that a link is sent. */
interface Place {
  readonly base: number;
  readonly tick: number;
  /** How many numbered datagrams came before this tick's. */
  readonly first: number;
  /** The tick of the last frame that was sent. */
  readonly frameTick: number;
}

interface Beat extends Place {
  readonly kind: "beat";
}

interface Piece extends Place {
  readonly kind: "piece";
  readonly piece: number;
  readonly idBits: number;
}

/** What it takes to apply a datagram's blocks. */
export interface DatagramHead extends Pick<Piece, "tick" | "frameTick" | "idBits"> {
  /** If some were lost just before its tick, the last tick that came before them. Otherwise infinity. */
  readonly beforeGap: number;
}

export function readDatagramHeader(reader: Reader): DatagramHeader {
  const base = reader.var53();
  const tick = base + reader.var53();
  if (!Number.isSafeInteger(tick)) throw malformed("a tick of over 53 bits");
  if (base === 0) return { kind: "probe", tick };
  const first = reader.var53();
  const frameTick = tick - reader.within(0, tick, "a datagram's lag");
  if (!reader.more) return { kind: "beat", base, tick, first, frameTick };
  const piece = reader.u8();
  const idBits = reader.u8();
  if (piece >= MAX_PIECES) throw malformed(`a tick has over ${MAX_PIECES} datagrams`);
  if (idBits > ID_BITS) throw malformed(`ids of ${idBits} bits`);
  return { kind: "piece", base, tick, first, frameTick, piece, idBits };
}
