import type { CDPSession, Page } from "playwright-core";

export type Spot = [left: number, top: number];

/** Touches that go in through Chromium's input pipeline. Each says its own time, so a slow machine cannot turn a tap into a hold. */
export class Fingers {
  private constructor(private readonly session: CDPSession) {}

  static async on(page: Page): Promise<Fingers> {
    return new Fingers(await page.context().newCDPSession(page));
  }

  tap(spot: Spot): Promise<void> {
    return this.gesture([[spot]], 0.05);
  }

  hold(spot: Spot): Promise<void> {
    return this.gesture([[spot]], 0.8);
  }

  /** Moves each finger from its first spot to its second. */
  slide(...fingers: [Spot, Spot][]): Promise<void> {
    const steps = [0, 0.25, 0.5, 0.75, 1].map((share) =>
      fingers.map(([from, to]) => from.map((at, axis) => at + (to[axis] - at) * share) as Spot),
    );
    return this.gesture(steps, 0.3);
  }

  private async gesture(steps: Spot[][], seconds: number): Promise<void> {
    const start = Date.now() / 1000 - seconds;
    for (const [index, spots] of [...steps, []].entries()) {
      await this.session.send("Input.dispatchTouchEvent", {
        type: index === 0 ? "touchStart" : spots.length > 0 ? "touchMove" : "touchEnd",
        touchPoints: spots.map(([x, y], id) => ({ x, y, id })),
        timestamp: start + (seconds * index) / steps.length,
      });
    }
  }
}
