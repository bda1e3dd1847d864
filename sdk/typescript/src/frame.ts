import type { Catalog } from "./catalog.js";
import { malformed } from "./errors.js";
import type { Reader } from "./reader.js";
import { NO_VIEW, readRealm, readView } from "./realm.js";
import { RecordDecoder } from "./records.js";
import type { ReceivedEvent } from "./schema.js";
import type { StoreState } from "./store.js";

/** What a frame says besides state. It is acted on only once the whole frame has proved sound. */
export type Notice =
  | { readonly kind: "event"; readonly event: ReceivedEvent }
  | { readonly kind: "eventsLost"; readonly count: number }
  | { readonly kind: "applied"; readonly sequence: number }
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
}

export const FIRST_FRAME_TYPE = 128;
export const RESET = 1;
const COMPLETE = 2;
const REFUSALS = ["commandRefused", "requestRefused", "footprintRefused"] as const;

/** Applies the frames of one link to the store. After it throws, the store must be emptied. */
export class FrameDecoder {
  private isFirst = true;
  private readonly records: RecordDecoder;

  constructor(
    private readonly store: StoreState,
    private readonly catalog: Catalog,
    /** Welcome's tick, and then the last frame's. */
    private tick: number,
  ) {
    this.records = new RecordDecoder(catalog);
  }

  apply(reader: Reader): Notice[] {
    const { store } = this;
    const flags = reader.u8();
    if (flags < FIRST_FRAME_TYPE) throw malformed("Parts that do not join into a frame");
    const isReset = (flags & RESET) !== 0;
    const epoch = reader.u8();
    if (this.isFirst) {
      if (!isReset) throw malformed("the link's first frame is not a reset");
    } else if (epoch !== (store.epoch + Number(isReset)) % 256) {
      throw malformed(`epoch ${epoch} follows epoch ${store.epoch}`);
    }
    this.isFirst = false;
    this.tick += reader.within(1, Number.MAX_SAFE_INTEGER - this.tick, "a frame's step");

    store.clearChanges();
    if (isReset) this.readReset(reader);
    for (const table of store.entities.tables) table.beginFrame(this.tick);
    const notices: Notice[] = [];
    while (reader.more) {
      const type = reader.var32();
      const outer = reader.enter();
      this.readBlock(reader, type, notices);
      reader.leave(outer);
    }
    if (store.view === NO_VIEW) throw malformed("a reset has no View block");
    for (const table of store.entities.tables) table.endFrame();

    store.tick = this.tick;
    store.epoch = epoch;
    store.complete = (flags & COMPLETE) !== 0;
    return notices;
  }

  private readReset(reader: Reader): void {
    const type: Block | undefined = reader.more ? reader.var32() : undefined;
    if (type !== Block.Realm) throw malformed("a reset does not open with a Realm block");
    const outer = reader.enter();
    this.store.reset(readRealm(reader, this.catalog));
    reader.leave(outer);
  }

  private readBlock(reader: Reader, type: Block, notices: Notice[]): void {
    const { store } = this;
    switch (type) {
      case Block.Realm:
        throw malformed("a Realm block that does not open a reset");
      case Block.Updates:
        return store.entities.readUpdates(reader);
      case Block.Leaves:
        return store.entities.readLeaves(reader);
      case Block.Enters:
        return store.entities.readEnters(reader);
      case Block.Groups:
        return store.groupSets.read(reader);
      case Block.Aggregate:
        return store.aggregate.read(reader);
      case Block.View:
        store.view = readView(reader, this.catalog);
        return;
      case Block.Owner:
        reader.countObject();
        store.lastApplied = reader.var53();
        store.owned = this.records.readOwned(reader, store.owned, store.realm?.axes ?? 0);
        notices.push({ kind: "applied", sequence: store.lastApplied });
        return;
      case Block.Event:
        notices.push({ kind: "event", event: this.records.readEvent(reader) });
        return;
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
    }
  }
}

function readReply(reader: Reader, kind: Reply["kind"]): Reply {
  reader.countObject();
  return { kind, sequence: reader.var53(), code: reader.var32() };
}
