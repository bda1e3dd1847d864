import { Layout } from "./binding/layout.js";
import { declaredFor } from "./binding/specs.js";
import { type Catalog, hasInputs } from "./catalog.js";
import type { DatagramHead } from "./datagram.js";
import type { Paths } from "./drawing/paths.js";
import { malformed } from "./errors.js";
import { ID_BITS } from "./id-list.js";
import { KeptDatagrams } from "./kept-datagrams.js";
import type { Limits } from "./limits.js";
import { Reader } from "./reader.js";
import { NO_VIEW, readRealm, readView } from "./realm.js";
import type { ReceivedEvent } from "./schema.js";
import type { StoreState } from "./store.js";

/** What a frame says besides state. It is acted on only once the whole frame has proved sound. */
export type Notice =
  | { readonly kind: "event"; readonly event: ReceivedEvent }
  | { readonly kind: "eventsLost"; readonly count: number }
  | {
      readonly kind: "applied";
      readonly sequence: number;
      readonly input: number;
      readonly pace: number;
    }
  | Reply;

interface Reply {
  readonly kind: (typeof REFUSALS)[number] | "answer";
  readonly sequence: number;
  readonly code: number;
}

const enum Block {
  Realm = 1,
  Updates,
  Leaves,
  Enters,
  View,
  Owner,
  Event,
  EventsLost,
  Refusal,
  Answer,
  Groups,
  Aggregate,
  OwnerStep,
  Motions,
  OwnerState,
  Team,
  Fog,
  Parents,
}

export const FIRST_FRAME_TYPE = 128;
export const RESET = 1;
const COMPLETE = 2;
const HAS_STEP = 4;
const HAS_FORMAT = 8;
const HAS_BLOCKS = 16;
const REFUSALS = ["commandRefused", "requestRefused", "footprintRefused", "inputRefused"] as const;

/** Applies the frames and datagrams of one link to the store. After it throws, the store must be emptied. */
export class FrameDecoder {
  private isFirst = true;
  /** How many ticks a frame's leading updates cover. */
  private span = 1;
  private idBits = 7;
  private readonly hasInputs: boolean;
  private readonly events: readonly Layout[];
  private readonly kept: KeptDatagrams;

  constructor(
    private readonly store: StoreState,
    private readonly catalog: Catalog,
    /** Welcome's tick, and then the last frame's. */
    private tick: number,
    /** Absent for a timeline, whose frames the paths have had. */
    private readonly paths: Paths | undefined,
    private readonly limits: Limits,
  ) {
    this.hasInputs = hasInputs(catalog);
    this.events = catalog.events.map((info) => {
      const specs = declaredFor(store.schema?.events, info, catalog.events);
      return new Layout(info.name, info.fields, "all", specs);
    });
    this.kept = new KeptDatagrams(limits.datagramBytes);
  }

  /** The tick that is so many after the last frame's. */
  tickAfter(ticks: number): number {
    if (ticks > Number.MAX_SAFE_INTEGER - this.tick) throw malformed("a tick of over 53 bits");
    return this.tick + ticks;
  }

  apply(body: Uint8Array): Notice[] {
    const { store } = this;
    const reader = new Reader(body, this.limits.frameObjects);
    const flags = reader.u8();
    const epoch = this.readHeader(reader, flags);
    const records = flags & HAS_BLOCKS ? reader.var32() : reader.end - reader.at;

    this.paths?.beginFrame(this.tick, this.span);
    store.clearChanges();
    store.tick = Math.max(store.tick, this.tick);
    store.frameTick = this.tick;
    if (flags & RESET) {
      if (records > 0) throw malformed("a reset has leading records");
      this.readReset(reader);
    }
    for (const table of store.entities.tables) table.beginFrame(this.tick);
    const frameEnd = reader.enter(records);
    store.entities.readUpdates(reader, this.tick, this.idBits, this.span);
    reader.leave(frameEnd);
    const notices: Notice[] = [];
    while (reader.more) {
      const type = reader.var32();
      const outer = reader.enter();
      this.readBlock(reader, type, notices);
      reader.leave(outer);
    }
    if (store.view === NO_VIEW) throw malformed("a reset has no View block");
    const hasNewParents = store.entities.endBlocks();
    if (this.kept.all.length > 0) this.replayDatagrams(hasNewParents, notices);
    if (hasNewParents) store.entities.endTrails();

    this.isFirst = false;
    store.epoch = epoch;
    store.complete = (flags & COMPLETE) !== 0;
    return notices;
  }

  /** The paths must have heard of its tick. */
  applyDatagram(head: DatagramHead, blocks: Uint8Array): Notice[] {
    const { store } = this;
    const notices: Notice[] = [];
    store.clearChanges();
    store.tick = Math.max(store.tick, head.tick);
    for (const table of store.entities.tables) table.beginFrame(head.tick);
    this.readDatagram(head, blocks, true, notices);
    if (head.frameTick > store.frameTick) this.kept.add(head, blocks);
    return notices;
  }

  forgetDatagrams(): void {
    this.kept.clear();
  }

  /** Brings what the frame brought up to date with the datagrams that overtook it. */
  private replayDatagrams(hasNewParents: boolean, notices: Notice[]): void {
    const { tables } = this.store.entities;
    const hasNews = hasNewParents || tables.some(({ entered }) => entered.length > 0);
    for (const { head, blocks } of this.kept.all) {
      // Only what has just entered or changed its parent can take any more motions, and none of its own tick.
      if (head.tick >= this.tick)
        this.readDatagram(head, blocks, hasNews && head.tick > this.tick, notices);
    }
    this.kept.passFrame(this.tick);
  }

  private readDatagram(
    { tick, idBits, beforeGap }: DatagramHead,
    blocks: Uint8Array,
    takesMotions: boolean,
    notices: Notice[],
  ): void {
    const reader = new Reader(blocks, this.limits.frameObjects);
    this.paths?.ticks.takeNewsOf(tick);
    while (reader.more) {
      const type: Block = reader.var32();
      const outer = reader.enter();
      if (type === Block.OwnerState) this.readOwnerState(reader, tick, notices);
      else if (type === Block.Motions && takesMotions)
        this.store.entities.readMotions(reader, tick, idBits, beforeGap);
      reader.leave(outer);
    }
  }

  private readOwnerState(reader: Reader, tick: number, notices: Notice[]): void {
    const { store } = this;
    if (reader.var53() > store.frameTick || tick <= store.ownerStamp) return;
    notices.push(this.readApplied(reader, tick, false));
    store.ownership.restate(reader, store.realm?.axes ?? 0);
  }

  /** Reads what each block of owner state opens with. A step counts from the last. */
  private readApplied(reader: Reader, tick: number, isStep: boolean): Notice {
    const { store } = this;
    reader.countObject();
    store.lastApplied = readCount(reader, isStep ? store.lastApplied : 0);
    if (this.hasInputs) store.lastInput = readCount(reader, isStep ? store.lastInput : 0);
    const pace = this.hasInputs ? (reader.u8() << 24) >> 24 : 0;
    store.ownerStamp = tick;
    store.ownerStates++;
    return { kind: "applied", sequence: store.lastApplied, input: store.lastInput, pace };
  }

  /** Moves on to the frame's format and tick, and gives its epoch. */
  private readHeader(reader: Reader, flags: number): number {
    if (flags < FIRST_FRAME_TYPE) throw malformed("Parts that do not join into a frame");
    let { epoch } = this.store;
    if (flags & RESET) {
      const next = reader.u8();
      if (!this.isFirst && next !== (epoch + 1) % 256)
        throw malformed(`epoch ${next} follows epoch ${epoch}`);
      epoch = next;
    } else if (this.isFirst) throw malformed("the link's first frame is not a reset");
    if (flags & HAS_FORMAT) {
      this.span = readSpan(reader);
      this.idBits = reader.u8();
      if (this.idBits > ID_BITS) throw malformed(`ids of ${this.idBits} bits`);
    }
    const step = flags & HAS_STEP ? reader.within(1, Infinity, "a frame's step") : this.span;
    this.tick = this.tickAfter(step);
    return epoch;
  }

  private readReset(reader: Reader): void {
    const type: Block | undefined = reader.more ? reader.var32() : undefined;
    if (type !== Block.Realm) throw malformed("a reset does not open with a Realm block");
    const outer = reader.enter();
    const { store, paths } = this;
    const block = readRealm(reader, this.catalog);
    // Any other reset may be for a teleport, which must not slide.
    const endsSilence =
      paths !== undefined &&
      (this.isFirst || (store.entities.holdsMotion && paths.ticks.hasBeenSilent));
    reader.leave(outer);
    const keepsPaths = endsSilence && block !== undefined && block.realm.id === store.realm?.id;
    store.reset(block, keepsPaths ? childrenIn(reader.fork()) : undefined);
    store.tick = store.ownerStamp = this.tick;
    this.kept.clear();
  }

  private readBlock(reader: Reader, type: Block, notices: Notice[]): void {
    const { store } = this;
    switch (type) {
      case Block.Realm:
        throw malformed("a Realm block that does not open a reset");
      case Block.Updates:
        return store.entities.readUpdates(reader, this.tick, this.idBits, readSpan(reader));
      case Block.Motions:
        return store.entities.readMotions(reader, this.tick, this.idBits, Infinity);
      case Block.Leaves:
        return store.entities.readLeaves(reader);
      case Block.Enters:
        return store.entities.readEnters(reader);
      case Block.Team:
        return store.entities.readTeamRecords(reader);
      case Block.Parents:
        return store.entities.readParents(reader);
      case Block.Fog:
        return store.fog.read(reader);
      case Block.Groups:
        return store.groupSets.read(reader);
      case Block.Aggregate:
        return store.aggregate.read(reader);
      case Block.View:
        store.view = readView(reader, this.catalog);
        return;
      case Block.Owner:
        notices.push(this.readApplied(reader, this.tick, false));
        store.ownership.read(reader, store.realm?.axes ?? 0);
        return;
      case Block.OwnerStep:
        notices.push(this.readApplied(reader, this.tick, true));
        if (reader.more) store.ownership.step(reader);
        return;
      case Block.Event: {
        reader.countObject();
        const layout = reader.entry(this.events, "event");
        const event = { name: layout.name, ...layout.show(layout.read(reader)) };
        notices.push({ kind: "event", event });
        return;
      }
      case Block.EventsLost:
        reader.countObject();
        notices.push({ kind: "eventsLost", count: reader.var53() });
        return;
      case Block.Refusal: {
        const subject = reader.u8();
        if (subject < REFUSALS.length) notices.push(readReply(reader, REFUSALS[subject]));
        return;
      }
      case Block.Answer:
        notices.push(readReply(reader, "answer"));
        return;
      case Block.OwnerState:
        // Only a datagram's counts.
        return;
    }
  }
}

/** The ids that the rest of a reset gives a parent. An enter must know, and comes before its parent record. */
function childrenIn(reader: Reader): Set<number> {
  const children = new Set<number>();
  while (reader.more) {
    const type: Block = reader.var32();
    const outer = reader.enter();
    // All have entered in this frame, so no record has a position.
    while (type === Block.Parents && reader.more) {
      const id = reader.var32();
      reader.countObject();
      if (reader.var32() !== 0) children.add(id);
    }
    reader.leave(outer);
  }
  return children;
}

function readSpan(reader: Reader): number {
  return reader.within(1, Infinity, "a span");
}

function readCount(reader: Reader, from: number): number {
  const count = from + reader.var53();
  if (!Number.isSafeInteger(count))
    throw malformed("a sequence or an input's number of over 53 bits");
  return count;
}

function readReply(reader: Reader, kind: Reply["kind"]): Reply {
  reader.countObject();
  return { kind, sequence: reader.var53(), code: reader.var32() };
}
