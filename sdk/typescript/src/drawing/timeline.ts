import type { Catalog } from "../catalog.js";
import type { DatagramHead } from "../datagram.js";
import { overLimit } from "../errors.js";
import { FrameDecoder } from "../frame.js";
import type { Limits } from "../limits.js";
import { type Frame, MOVE_RESET, type TimelineOptions } from "../options.js";
import type { Reports } from "../reports.js";
import type { Schema } from "../schema.js";
import { StoreState } from "../store.js";
import { Writer } from "../writer.js";
import type { Paths } from "./paths.js";

/** What the newest store went through. */
type Step =
  | FrameStep
  | { readonly kind: "forgetDatagrams" }
  | { readonly kind: "session" | "move"; readonly catalog: Catalog; readonly paths: Paths }
  | { readonly kind: "link"; readonly catalog: Catalog; readonly tick: number }
  | { readonly kind: "end" };

interface FrameStep {
  readonly kind: "frame";
  readonly frame: Frame;
  /** Only for a datagram, whose blocks are the body. */
  readonly head: DatagramHead | undefined;
  readonly body: Writer;
}

/** About what a waiting frame costs besides its body. */
const STEP_BYTES = 256;
const MAX_SPARE_BUFFERS = 64;
const LARGEST_SPARE_BUFFER = 1 << 18;

/** A second store, which applies each frame when the render time reaches it. */
export class Timeline {
  readonly store: StoreState;
  private readonly steps: Step[] = [];
  /** How many of them have been taken. They are cleared away in batches. */
  private taken = 0;
  /** No step from `taken` up to this one is a frame of the stream. */
  private searched = 0;
  /** How many of the others end a session or move it. All before the last of those are due at once. */
  private endings = 0;
  private bytes = 0;
  private readonly spare: Writer[] = [];
  private frames: FrameDecoder | undefined;

  constructor(
    private readonly options: TimelineOptions,
    schema: Schema | undefined,
    private readonly limits: Limits,
    private readonly reports: Reports,
  ) {
    this.store = new StoreState(schema);
  }

  startSession(catalog: Catalog, paths: Paths): void {
    this.steps.push({ kind: "session", catalog, paths });
  }

  moveSession(catalog: Catalog, paths: Paths): void {
    this.steps.push({ kind: "move", catalog, paths });
    this.endings++;
  }

  startLink(catalog: Catalog, tick: number): void {
    this.steps.push({ kind: "link", catalog, tick });
  }

  endSession(): void {
    this.steps.push({ kind: "end" });
    this.endings++;
  }

  forgetDatagrams(): void {
    if (this.steps.at(-1)?.kind !== "forgetDatagrams") this.steps.push({ kind: "forgetDatagrams" });
  }

  /** Keeps a copy of a frame or a datagram that the newest store has applied. */
  addFrame(frame: Frame, body: Uint8Array, head?: DatagramHead): void {
    const { timelineBytes } = this.limits;
    if (this.bytes + body.length + STEP_BYTES > timelineBytes)
      throw overLimit("bytes waiting in the timeline", timelineBytes);
    this.bytes += body.length + STEP_BYTES;
    this.steps.push({
      kind: "frame",
      frame,
      head,
      body: (this.spare.pop() ?? new Writer()).raw(body),
    });
  }

  /** Takes every step that is due, and tells the application of each before the next. */
  advance(renderTick: number): void {
    const { steps } = this;
    while (this.taken < steps.length) {
      const step = steps[this.taken];
      if (step.kind === "frame" && !this.isDue(step, renderTick)) break;
      this.taken++;
      this.take(step);
      this.reports.deliver();
    }
    if (2 * this.taken < steps.length) return;
    steps.copyWithin(0, this.taken).length -= this.taken;
    this.searched = Math.max(this.searched - this.taken, 0);
    this.taken = 0;
  }

  /** For the first that waits. Datagrams that overtook a frame do not hold it up. */
  private isDue({ frame }: FrameStep, renderTick: number): boolean {
    if (frame.tick <= renderTick || this.endings > 0) return true;
    const { steps } = this;
    this.searched = Math.max(this.searched, this.taken);
    for (; this.searched < steps.length; this.searched++) {
      const step = steps[this.searched];
      if (step.kind === "frame" && !step.head) return step.frame.tick <= renderTick;
    }
    return false;
  }

  private take(step: Step): void {
    switch (step.kind) {
      case "frame":
        return this.apply(step);
      case "forgetDatagrams":
        return this.frames!.forgetDatagrams();
      case "session":
        return this.store.start(step.catalog, this.limits, step.paths, false);
      case "move":
        this.endings--;
        this.store.move(step.catalog, this.limits, step.paths, false);
        return this.reports.add(this.options.onFrame, this.store, MOVE_RESET);
      case "link":
        this.frames = new FrameDecoder(this.store, step.catalog, step.tick, undefined, this.limits);
        return;
      case "end":
        this.endings--;
        this.store.empty();
        return this.reports.add(this.options.onSessionEnd);
    }
  }

  private apply({ frame, head, body }: FrameStep): void {
    const { options, reports, spare } = this;
    const notices = head
      ? this.frames!.applyDatagram(head, body.written)
      : this.frames!.apply(body.written);
    reports.add(options.onFrame, this.store, frame);
    for (const notice of notices) {
      if (notice.kind === "event") reports.add(options.onEvent, notice.event);
      else if (notice.kind === "eventsLost") reports.add(options.onEventsLost, notice.count);
    }
    this.bytes -= body.length + STEP_BYTES;
    if (spare.length < MAX_SPARE_BUFFERS && body.length <= LARGEST_SPARE_BUFFER) spare.push(body);
    body.length = 0;
  }
}
