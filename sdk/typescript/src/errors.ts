/** What went wrong, for programs to branch on. The message is for people. */
export type ErrorKind =
  /** The server broke the protocol. */
  | "malformed"
  /** The server speaks another version of the protocol. */
  | "version"
  /** The catalog needs an extension that this SDK does not have. */
  | "unsupported"
  /** The catalog is not the expected one, cannot be bridged to the schema, or lacks a name that was asked for. */
  | "schema"
  /** One of the client's own limits was reached. */
  | "limit"
  /** The server, or the application, closed the connection. */
  | "closed"
  /** The link failed or fell silent. */
  | "lost"
  /** The application sent something while no session was open or waiting to be resumed. */
  | "noSession"
  /** The application passed a bad argument. */
  | "usage";

/** The server's Close message. */
export interface CloseInfo {
  /** One of {@link CloseReason}, or a number from a later version. */
  readonly reason: number;
  /** The application's own code, when it rejected or kicked the session. */
  readonly code: number;
  readonly explanation: string;
}

/** Why a server closes a link. */
export const CloseReason = {
  version: 1,
  rejected: 2,
  handshakeTimeout: 3,
  malformed: 4,
  abuse: 5,
  stalled: 6,
  kicked: 7,
  full: 8,
  shutdown: 9,
  overflow: 10,
  replaced: 11,
} as const;

/** Every error that this package throws or reports. */
export class KenningError extends Error {
  override readonly name = "KenningError";
  readonly kind: ErrorKind;
  /** Set when the server sent a Close. */
  readonly close: CloseInfo | undefined;

  constructor(
    kind: ErrorKind,
    message: string,
    details: { close?: CloseInfo; cause?: unknown } = {},
  ) {
    super(message, details);
    this.kind = kind;
    this.close = details.close;
  }
}

export function malformed(what: string): KenningError {
  return new KenningError("malformed", `the server sent malformed data: ${what}`);
}

export function overLimit(what: string, limit: number): KenningError {
  return new KenningError("limit", `over the client's limit of ${limit} ${what}`);
}

export function misuse(what: string): KenningError {
  return new KenningError("usage", what);
}

/** The start of something that the application gave, short enough for a message. */
export function excerpt(given: string, length = 64): string {
  return given.length > length ? `${given.slice(0, length)}…` : given;
}

/** What was caught, as it is if it is one of ours, and otherwise as the cause of one. */
export function asKenningError(cause: unknown, kind: ErrorKind, message: string): KenningError {
  return cause instanceof KenningError ? cause : new KenningError(kind, message, { cause });
}
