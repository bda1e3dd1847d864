import type { Frame, Store } from "@kenning/client";

const WINDOW_MS = 1000;

export interface Traffic {
  bytes: number;
  enters: number;
  leaves: number;
}

/** What the last second's frames brought. */
export class Rates {
  private frames: (Traffic & { at: number })[] = [];

  count({ tables }: Store, { bytes }: Frame, now: number): void {
    const enters = tables.reduce((sum, table) => sum + table.entered.length, 0);
    const leaves = tables.reduce((sum, table) => sum + table.left.length, 0);
    this.expire(now);
    this.frames.push({ at: now, bytes, enters, leaves });
  }

  perSecond(what: keyof Traffic, now: number): number {
    this.expire(now);
    return this.frames.reduce((sum, frame) => sum + frame[what], 0);
  }

  private expire(now: number): void {
    while (this.frames.length > 0 && now - this.frames[0].at >= WINDOW_MS) this.frames.shift();
  }
}
