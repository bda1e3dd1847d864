import { type Catalog, indexByName } from "./catalog.js";
import { malformed, overLimit } from "./errors.js";
import { checkedKey } from "./groups.js";
import { ClientMessage } from "./messages.js";
import { Refusal, type RequestOutcome } from "./outcomes.js";
import { Writer } from "./writer.js";

const MAX_QUEUED = 1 << 20;
/** The bucket counts thousandths of a token, so that whole milliseconds add up exactly. */
const TOKEN = 1000;

interface Request {
  readonly subscribe: boolean;
  set: number;
  readonly key: bigint;
  readonly resolve: (outcome: RequestOutcome) => void;
}

/** One session's subscription requests: first in, first out, within the server's rate. */
export class Requests {
  private readonly unsettled = new Map<number, Request>();
  private nextSequence = 1;
  private nextToSend = 1;
  private highestSent = 0;
  /** How many have been sent at least once and are unsettled. */
  private outstanding = 0;
  private bucket: number;

  constructor(
    private catalog: Catalog,
    private filledAt: number,
  ) {
    this.bucket = catalog.requestDepth * TOKEN;
  }

  /** When the next request may go, or infinity if none is waiting for the bucket. */
  get dueAt(): number {
    if (!this.next()) return Infinity;
    return this.filledAt + Math.ceil(Math.max(0, TOKEN - this.bucket) / this.catalog.requestRate);
  }

  add(subscribe: boolean, name: string, key: bigint | number, resolve: Request["resolve"]): void {
    const set = indexByName(this.catalog.sets, name, "group set");
    const bits = BigInt.asUintN(64, checkedKey(this.catalog.sets[set], key));
    if (this.unsettled.size >= MAX_QUEUED) throw overLimit("unsettled requests", MAX_QUEUED);
    this.unsettled.set(this.nextSequence++, { subscribe, set, key: bits, resolve });
  }

  writeDue(out: Writer, now: number): void {
    this.fill(now);
    for (let request = this.next(); request && this.bucket >= TOKEN; request = this.next()) {
      const sequence = this.nextToSend++;
      this.bucket -= TOKEN;
      if (sequence > this.highestSent) {
        this.highestSent = sequence;
        this.outstanding++;
      }
      const { subscribe, set, key } = request;
      out.bytes(
        new Writer()
          .u8(ClientMessage.Request)
          .varint(sequence)
          .u8(Number(subscribe))
          .varint(set)
          .var64(key).written,
      );
    }
  }

  resendFrom(sequence: number): void {
    if (sequence > this.nextSequence)
      throw malformed("Welcome counts requests that were never made");
    this.nextToSend = Math.min(sequence, this.highestSent + 1);
  }

  /** Another server has had none of them. */
  move(catalog: Catalog, now: number): void {
    for (const [sequence, request] of this.unsettled) {
      const { name } = this.catalog.sets[request.set];
      request.set = catalog.sets.findIndex((set) => set.name === name);
      if (request.set >= 0) continue;
      request.resolve({ status: "dropped" });
      this.unsettled.delete(sequence);
      if (sequence <= this.highestSent) this.outstanding--;
    }
    this.catalog = catalog;
    this.bucket = catalog.requestDepth * TOKEN;
    this.filledAt = now;
    this.nextToSend = 1;
  }

  answered(sequence: number, code: number): void {
    this.settle(sequence, code === 0 ? { status: "applied" } : { status: "refused", code });
  }

  refused(sequence: number, reason: number, now: number): void {
    if (reason !== Refusal.rate) return this.settle(sequence, { status: "rejected", reason });
    if (!this.isOutstanding(sequence)) return;
    this.fill(now);
    this.bucket = 0;
    this.nextToSend = Math.min(this.nextToSend, sequence);
  }

  dropAll(): void {
    for (const request of this.unsettled.values()) request.resolve({ status: "dropped" });
    this.unsettled.clear();
  }

  /** The request at the head of the queue, if the window has room for it. */
  private next(): Request | undefined {
    while (this.nextToSend < this.nextSequence && !this.unsettled.has(this.nextToSend))
      this.nextToSend++;
    const window = Math.max(2 * this.catalog.requestDepth, 64);
    if (this.nextToSend > this.highestSent && this.outstanding >= window) return undefined;
    return this.unsettled.get(this.nextToSend);
  }

  private fill(now: number): void {
    if (now <= this.filledAt) return;
    const { requestDepth, requestRate } = this.catalog;
    this.bucket = Math.min(requestDepth * TOKEN, this.bucket + (now - this.filledAt) * requestRate);
    this.filledAt = now;
  }

  private isOutstanding(sequence: number): boolean {
    return sequence <= this.highestSent && this.unsettled.has(sequence);
  }

  private settle(sequence: number, outcome: RequestOutcome): void {
    if (!this.isOutstanding(sequence)) return;
    this.unsettled.get(sequence)?.resolve(outcome);
    this.unsettled.delete(sequence);
    this.outstanding--;
  }
}
