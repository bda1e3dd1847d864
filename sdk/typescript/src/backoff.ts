const FIRST_MS = 250;
const LONGEST_MS = 10_000;
const LAST_CHANCES_MS = 1000;

/** How long to wait before another link. The jitter keeps clients from all coming back at once. */
export class Backoff {
  private ceiling = FIRST_MS;

  reset(): void {
    this.ceiling = FIRST_MS;
  }

  /** The waits shorten as a session's `msLeft` run out, so that none outlasts a link that is back in time. */
  nextDelay(msLeft: number): number {
    const longest = Math.max(LAST_CHANCES_MS, msLeft / 2);
    const delay = Math.min(this.ceiling, longest) * (0.5 + Math.random() / 2);
    this.ceiling = Math.min(2 * this.ceiling, LONGEST_MS);
    return delay;
  }
}
