const FIRST_MS = 250;
const LONGEST_MS = 10_000;

/** How long to wait before another link. The jitter keeps clients from all coming back at once. */
export class Backoff {
  private ceiling = FIRST_MS;

  reset(): void {
    this.ceiling = FIRST_MS;
  }

  nextDelay(): number {
    const delay = this.ceiling * (0.5 + Math.random() / 2);
    this.ceiling = Math.min(2 * this.ceiling, LONGEST_MS);
    return delay;
  }
}
