/** What becomes of the page that a connection is in. */
export interface PageEvents {
  /** It is gone for good: closed, reloaded, or left for another. */
  unloaded(): void;
  /** It is about to be frozen in the back/forward cache, from which it may or may not return. */
  cached(): void;
  restored(): void;
}

/** Watches the page, if there is one, until the function that this returns is called. */
export function watchPage(events: PageEvents): () => void {
  if (typeof addEventListener !== "function") return () => undefined;
  const hide = ({ persisted }: PageTransitionEvent) =>
    persisted ? events.cached() : events.unloaded();
  const show = () => events.restored();
  addEventListener("pagehide", hide);
  addEventListener("pageshow", show);
  return () => {
    removeEventListener("pagehide", hide);
    removeEventListener("pageshow", show);
  };
}
