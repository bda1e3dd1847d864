import type { Joined } from "./conventions.js";

interface Kept {
  token: string;
  /** Whether a page is playing with it. */
  isInUse: boolean;
}

/**
 * The token with which this tab gets its player back. It is kept in session storage, which a reload
 * keeps and another tab lacks. A duplicated tab gets a copy, but finds it marked as in use.
 */
export class Identity {
  private issued: string | undefined;
  private isDuplicate = false;
  private readonly key: string;

  constructor(
    servers: readonly string[],
    private readonly given: string,
  ) {
    // A token goes only to the servers that issued it.
    this.key = JSON.stringify(["kenning", given, ...servers]);
    const kept = this.read();
    // A tab that the browser discarded to save memory had no time to clear the mark.
    const wasDiscarded = "wasDiscarded" in document && document.wasDiscarded === true;
    if (kept?.isInUse && !wasDiscarded) this.isDuplicate = true;
    else this.issued = kept?.token;
    this.write(true);
    addEventListener("pagehide", () => this.write(false));
    addEventListener("pageshow", () => this.write(true));
  }

  get token(): string {
    return this.issued ?? this.given;
  }

  /** Takes the server's word. If the user expected another player, it returns what to tell them. */
  onJoined({ is_new, token }: Joined): string | undefined {
    const [hadPlayer, wasDuplicate] = [this.issued !== undefined, this.isDuplicate];
    [this.issued, this.isDuplicate] = [token, false];
    this.write(true);
    if (!is_new) return undefined;
    if (hadPlayer)
      return "The server no longer has your player, perhaps because it was restarted. You are a new player.";
    return wasDuplicate
      ? "The tab that you copied keeps its player. You are a new player."
      : undefined;
  }

  // Storage throws where the user has blocked it. The token then lasts as long as the page.
  private read(): Kept | undefined {
    try {
      const kept = JSON.parse(sessionStorage.getItem(this.key) ?? "null") as Kept | null;
      return typeof kept?.token === "string" ? kept : undefined;
    } catch {
      return undefined;
    }
  }

  private write(isInUse: boolean): void {
    if (this.issued === undefined) return;
    try {
      sessionStorage.setItem(this.key, JSON.stringify({ token: this.issued, isInUse }));
    } catch {
      // See `read`.
    }
  }
}
