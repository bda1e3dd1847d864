/** A credential, as text or bytes. */
export type Token = string | Uint8Array;

/** How long an answer that has not been used stays good, and how long one is waited for. */
const ANSWER_MS = 30_000;

/** Asks the application for each link's token. */
export class TokenSource {
  /** The server gives a link only a few seconds to greet, so a slow answer is kept for the next. */
  private unused: { answer: Promise<Token>; askedAt: number } | undefined;
  private outcome: () => Token = () => "";

  constructor(private readonly given: Token | (() => Token | PromiseLike<Token>) = "") {}

  /** Gets a token ready for `take`: at once, or by the time that the promise it returns resolves. */
  prepare(now: number): Promise<void> | undefined {
    if (!this.unused || now - this.unused.askedAt >= ANSWER_MS) {
      const answer = this.ask();
      this.unused = answer && { answer, askedAt: now };
    }
    const asked = this.unused;
    return asked?.answer.then(
      (token) => {
        if (this.unused === asked) this.outcome = () => token;
      },
      (cause) => {
        if (this.unused === asked) this.unused = undefined;
        throw cause;
      },
    );
  }

  /** The token that was prepared. It throws what the application's function threw. */
  take(): Token {
    this.unused = undefined;
    return this.outcome();
  }

  private ask(): Promise<Token> | undefined {
    try {
      const answer = typeof this.given === "function" ? this.given() : this.given;
      if (isPromise(answer)) return Promise.resolve(answer);
      this.outcome = () => answer;
    } catch (cause) {
      this.outcome = () => {
        throw cause;
      };
    }
    return undefined;
  }
}

function isPromise(answer: Token | PromiseLike<Token>): answer is PromiseLike<Token> {
  return typeof (answer as Partial<PromiseLike<Token>> | undefined)?.then === "function";
}
