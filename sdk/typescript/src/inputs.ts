// Times here are in seconds, apart from each `now`, which is in milliseconds.
import { Layout } from "./binding/layout.js";
import { blankOf, declared, declaredFor } from "./binding/specs.js";
import { type Catalog, hasInputs, indexByName } from "./catalog.js";
import { encodeFields } from "./encode-value.js";
import { misuse } from "./errors.js";
import { ClientMessage } from "./messages.js";
import { Reader } from "./reader.js";
import type { PendingInput, Schema } from "./schema.js";
import { Writer } from "./writer.js";

/** The key under which a client shows its session's inputs to a prediction. */
export const INPUTS = Symbol("inputs");

/** The inputs of a longer pause are never made. The server has repeated others in their place. */
const LATEST = 0.1;
/** One input makes up this share of the steering that is owed, and no more ticks than can go unseen. */
const STEERING_GAIN = 0.25;
const MOST_STEERING = 1 / 16;
const PACE_PARTS = 16;
const DRAWN_PARTS = 256;
const MAX_VALUE_BYTES = 112;
/** What a message's inputs may count for, so that it fits the least datagram beside a Receipt. */
const MESSAGE_BYTES = 384;
const BYTES_AN_INPUT = 16;
const SECONDS_KEPT = 2;
const MORE_KEPT = 16;

interface Made {
  readonly input: PendingInput;
  readonly command: number;
  readonly appliedTick: number;
  readonly drawnTick: number;
  readonly bytes: Uint8Array;
  readonly due: number;
  /** The steering before it, in ticks. */
  readonly steered: number;
}

/** One session's inputs, from when they are due until an owner state reflects them. */
export class Inputs {
  /** The number of the newest, or 0. */
  last = 0;
  /** Their numbers run up to `last`. */
  private readonly made: Made[] = [];
  /** How many of the newest have not been sent. */
  private unsent = 0;
  /** When the last was due, and when the next is. */
  private due: { readonly last: number; readonly next: number } | undefined;
  /** The ticks by which inputs have been put off in all, and by which the server would have them. */
  private steered = 0;
  private target = 0;
  private readonly isDeclared: boolean;
  /** By command, for those that are inputs. */
  private readonly layouts: readonly (Layout | undefined)[];

  constructor(
    private readonly catalog: Catalog,
    private readonly schema: Schema | undefined,
  ) {
    this.isDeclared = hasInputs(catalog);
    this.layouts = catalog.commands.map((info) => {
      const specs = declaredFor(schema?.commands, info, catalog.commands);
      return info.input ? new Layout(info.name, info.fields, "all", specs) : undefined;
    });
  }

  get pending(): PendingInput[] {
    return this.made.map(({ input }) => input);
  }

  get hasUnsent(): boolean {
    return this.unsent > 0;
  }

  countDue(now: number): number {
    if (!this.isDeclared) return 0;
    return Math.max(Math.floor((now / 1000 - this.nextDue(now)) * this.catalog.tickHz) + 1, 0);
  }

  /** How far the time has come from the last input to the next, from 0 to 1. */
  progress(now: number): number {
    const { due } = this;
    return due ? clamp((now / 1000 - due.last) / (due.next - due.last), 0, 1) : 1;
  }

  add(name: string, given: object, appliedTick: number, drawnTick: number, now: number): number {
    const { catalog, made, steered } = this;
    const command = indexByName(catalog.commands, name, "command");
    const layout = this.layouts[command];
    if (!layout) throw misuse(`command ${name} is not an input: send it with sendCommand`);
    const specs = declared(this.schema?.commands, name);
    const bytes = encodeFields(new Writer(), catalog.commands[command], given, specs).written;
    if (bytes.length > MAX_VALUE_BYTES)
      throw misuse(`input ${name} takes ${bytes.length} bytes, and may take ${MAX_VALUE_BYTES}`);
    const { values } = layout.show(layout.read(new Reader(bytes)));
    for (const { name, field } of layout.shown)
      if (!(name in values)) values[name] = blankOf(field.spec, true);
    const input = { name, values, number: ++this.last, isReplay: false };

    const period = 1 / catalog.tickHz;
    const due = Math.min(this.nextDue(now), now / 1000 + period);
    if (made.length === SECONDS_KEPT * catalog.tickHz + MORE_KEPT) made.shift();
    made.push({ input, command, appliedTick, drawnTick, bytes, due, steered });
    this.unsent = Math.min(this.unsent + 1, made.length);
    const steering = clamp((this.target - steered) * STEERING_GAIN, -MOST_STEERING, MOST_STEERING);
    this.steered += steering;
    this.due = { last: due, next: due + (1 + steering) * period };
    return this.last;
  }

  /** `pace` is how much later that input could have been due, as it travels. */
  appliedUpTo(number: number, pace: number): void {
    const { made } = this;
    const index = number - (this.last + 1 - made.length);
    if (index < 0) return;
    if (index < made.length) this.target = made[index].steered + pace / PACE_PARTS;
    made.splice(0, index + 1);
    this.unsent = Math.min(this.unsent, made.length);
  }

  /** For a new link, on which they would be stale. */
  forget(): void {
    this.made.length = this.unsent = 0;
    this.due = undefined;
    this.target = this.steered;
  }

  /** For when the datagrams that had them may not have got through. */
  resend(): void {
    this.unsent = this.made.length;
  }

  /** For the stream, on which each goes once. */
  writeDue(out: Writer): void {
    while (this.hasUnsent) this.writeMessage(out, false);
  }

  /** Writes the next that are unsent, and with `repeats` as many before them as fit. There may be none. */
  writeMessage(out: Writer, repeats: boolean): void {
    const { made } = this;
    let room = MESSAGE_BYTES;
    const fits = (index: number) => (room -= BYTES_AN_INPUT + made[index].bytes.length) >= 0;
    let start = made.length - this.unsent;
    let end = start;
    while (end < made.length && fits(end)) end++;
    this.unsent = made.length - end;
    while (repeats && start > 0 && fits(start - 1)) start--;
    if (start < end) out.bytes(encodeInputs(made.slice(start, end)));
  }

  private nextDue(now: number): number {
    return this.due ? Math.max(this.due.next, now / 1000 - LATEST) : now / 1000;
  }
}

function encodeInputs(run: readonly Made[]): Uint8Array {
  const writer = new Writer()
    .u8(ClientMessage.Inputs)
    .varint(run[0].input.number)
    .fixed(Math.round(run[run.length - 1].due * 1000), 2);
  let before: Made | undefined;
  for (const made of run) {
    const isRepeat = before !== undefined && isSame(before, made);
    writer
      .varint(isRepeat ? 0 : made.command + 1)
      .varint(Math.max(made.appliedTick - (before?.appliedTick ?? 0), 0))
      .varint(nearestZig32((made.appliedTick - made.drawnTick) * DRAWN_PARTS));
    if (!isRepeat) writer.raw(made.bytes);
    before = made;
  }
  return writer.written;
}

function isSame(a: Made, b: Made): boolean {
  return (
    a.command === b.command &&
    a.bytes.length === b.bytes.length &&
    a.bytes.every((byte, i) => byte === b.bytes[i])
  );
}

/** Halves round away from zero, as in the other SDKs. */
function nearestZig32(value: number): number {
  const word = clamp(Math.sign(value) * Math.round(Math.abs(value)), -(2 ** 31), 2 ** 31 - 1);
  return ((word << 1) ^ (word >> 31)) >>> 0;
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
