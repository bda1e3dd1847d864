import { recode } from "./binding/recode.js";
import { declared } from "./binding/specs.js";
import { type Catalog, indexByName } from "./catalog.js";
import { encodeFields } from "./encode-value.js";
import { malformed, misuse, overLimit } from "./errors.js";
import { type Applied, ClientMessage } from "./messages.js";
import type { CommandOutcome } from "./outcomes.js";
import type { Reports } from "./reports.js";
import type { Schema } from "./schema.js";
import { Writer } from "./writer.js";

const MAX_UNSETTLED = 1024;

export type OnSettled = (outcome: CommandOutcome) => void;

interface Unsettled {
  /** Absent if the server that the session has moved to could not take it. */
  message:
    { readonly body: Uint8Array; readonly index: number; readonly valuesAt: number } | undefined;
  readonly onSettled: OnSettled | undefined;
}

/** One session's commands, kept as bytes until they settle so that a resume can repeat them. */
export class Commands {
  private readonly unsettled = new Map<number, Unsettled>();
  private nextSequence = 1;
  private nextToSend = 1;
  /** Commands made while the link was down are above this, and cannot have been settled. */
  private highestSent = 0;

  constructor(
    private catalog: Catalog,
    private readonly schema: Schema | undefined,
    public largestBody: number,
    private readonly reports: Reports,
  ) {}

  get hasUnsent(): boolean {
    return this.nextToSend < this.nextSequence;
  }

  add(
    name: string,
    values: object,
    applied: Applied,
    renderTick: number,
    onSettled: OnSettled | undefined,
  ): number {
    const index = indexByName(this.catalog.commands, name, "command");
    const info = this.catalog.commands[index];
    if (info.input)
      throw misuse(`command ${name} is an input, which has no outcome: send it with sendInput`);
    if (this.unsettled.size >= MAX_UNSETTLED) throw overLimit("unsettled commands", MAX_UNSETTLED);
    const writer = header(this.nextSequence, applied, renderTick, index);
    const valuesAt = writer.length;
    encodeFields(writer, info, values, declared(this.schema?.commands, name));
    if (writer.length > this.largestBody) {
      throw misuse(
        `command ${name} takes ${writer.length} bytes, and the server accepts ${this.largestBody}`,
      );
    }
    this.unsettled.set(this.nextSequence, {
      message: { body: writer.written, index, valuesAt },
      onSettled,
    });
    return this.nextSequence++;
  }

  writeDue(out: Writer): void {
    for (; this.hasUnsent; this.nextToSend++) {
      const message = this.unsettled.get(this.nextToSend)?.message;
      if (message) out.bytes(message.body);
    }
    this.highestSent = this.nextSequence - 1;
  }

  resendFrom(sequence: number): void {
    if (sequence > this.nextSequence)
      throw malformed("Welcome counts commands that were never made");
    this.nextToSend = Math.min(sequence, this.highestSent + 1);
  }

  /** Rewrites them for another server, even those that it has had, which a later one may ask for. */
  move(catalog: Catalog, tick: number): void {
    for (const [sequence, command] of this.unsettled) {
      command.message = this.moved(sequence, command, catalog, tick);
      if (!command.message && sequence >= this.nextToSend)
        this.settle(sequence, { status: "dropped" });
    }
    this.catalog = catalog;
  }

  refused(sequence: number, reason: number): void {
    if (sequence <= this.highestSent) this.settle(sequence, { status: "refused", reason });
  }

  appliedUpTo(last: number): void {
    for (const sequence of this.unsettled.keys()) {
      if (sequence > Math.min(last, this.highestSent)) break;
      this.settle(sequence, { status: "applied" });
    }
  }

  dropAll(): void {
    for (const sequence of this.unsettled.keys()) this.settle(sequence, { status: "dropped" });
  }

  private moved(
    sequence: number,
    { message }: Unsettled,
    catalog: Catalog,
    tick: number,
  ): Unsettled["message"] {
    if (!message) return undefined;
    const from = this.catalog.commands[message.index];
    const index = catalog.commands.findIndex(({ name }) => name === from.name);
    if (index < 0) return undefined;
    const old = message.body.subarray(message.valuesAt);
    const values =
      catalog.hash === this.catalog.hash ? old : recode(old, from, catalog.commands[index]);
    if (!values) return undefined;
    const writer = header(sequence, { epoch: 0, tick: 0 }, tick, index);
    const valuesAt = writer.length;
    const body = writer.raw(values).written;
    return body.length <= this.largestBody ? { body, index, valuesAt } : undefined;
  }

  private settle(sequence: number, outcome: CommandOutcome): void {
    this.reports.add(this.unsettled.get(sequence)?.onSettled, outcome);
    this.unsettled.delete(sequence);
  }
}

function header(sequence: number, applied: Applied, renderTick: number, index: number): Writer {
  const drawn = Math.min(renderTick, Number.MAX_SAFE_INTEGER);
  return new Writer()
    .u8(ClientMessage.Command)
    .varint(sequence)
    .u8(applied.epoch)
    .varint(applied.tick)
    .varint(Math.floor(drawn))
    .u8(Math.floor((drawn % 1) * 256))
    .varint(index);
}
