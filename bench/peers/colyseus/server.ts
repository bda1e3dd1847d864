/** The server's side: one state, and a view of it for each session. */

import { Encoder, StateView } from "@colyseus/schema";
import { State, Thing } from "./state.js";

/** `xs` and `ys` go with `moved`, and `bytes` with `changed`. An entity is known by its index. */
export interface Writes {
  moved: number[];
  xs: number[];
  ys: number[];
  changed: number[];
  bytes: number[];
}

export interface ViewChange {
  entered: number[];
  left: number[];
}

// The encoder starts a patch again whenever it outgrows its buffer.
Encoder.BUFFER_SIZE = 1024 * 1024;

export class Server {
  private readonly encoder = new Encoder(new State());
  private readonly things: Thing[];
  private readonly views: StateView[];

  constructor(things: Writes, sessions: number) {
    this.things = things.moved.map(() => new Thing());
    this.write(things);
    // A key is sent whenever its entity enters a view, so keys are short.
    this.things.forEach((thing, index) => this.encoder.state.things.set(index.toString(36), thing));
    this.encoder.discardChanges();
    this.views = Array.from({ length: sessions }, () => new StateView());
  }

  /** What each session gets when it joins. */
  fullStates(): Uint8Array[] {
    const cursor = { offset: 0 };
    this.encoder.encodeAll(cursor);
    const shared = cursor.offset;
    return this.views.map((view) => this.encoder.encodeAllView(view, shared, cursor));
  }

  /** Gives each session's patch. */
  tick(writes: Writes, changes: ViewChange[]): Uint8Array[] {
    this.write(writes);
    this.views.forEach((view, session) => {
      for (const entity of changes[session].entered) view.add(this.things[entity]);
      for (const entity of changes[session].left) view.remove(this.things[entity]);
    });
    const cursor = { offset: 0 };
    this.encoder.encode(cursor);
    const shared = cursor.offset;
    const patches = this.views.map((view) => this.encoder.encodeView(view, shared, cursor));
    this.encoder.discardChanges();
    return patches;
  }

  private write({ moved, xs, ys, changed, bytes }: Writes): void {
    for (let index = 0; index < moved.length; index++) {
      const thing = this.things[moved[index]];
      thing.x = xs[index];
      thing.y = ys[index];
    }
    for (let index = 0; index < changed.length; index++) {
      this.things[changed[index]].byte = bytes[index];
    }
  }
}
