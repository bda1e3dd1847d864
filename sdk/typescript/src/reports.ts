/** Calls to the application, which wait until the client's state is consistent and keep their order. */
export class Reports {
  private readonly queue: (() => void)[] = [];
  isDelivering = false;

  add<A extends unknown[]>(callback: ((...args: A) => void) | undefined, ...args: A): void {
    if (callback) this.queue.push(() => callback(...args));
  }

  /** From inside a callback this does nothing: the delivery under way takes what has been added. */
  deliver(): void {
    if (this.isDelivering || this.queue.length === 0) return;
    this.isDelivering = true;
    for (const report of this.queue) {
      try {
        report();
      } catch (error) {
        // Surfaces as an uncaught error, as from a DOM listener, and leaves no read half processed.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
    this.queue.length = 0;
    this.isDelivering = false;
  }
}
