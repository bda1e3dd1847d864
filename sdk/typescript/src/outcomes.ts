/** Why the server turned a command, a request or a footprint away. From 100 up, codes are the application's. */
export const RefusalReason = {
  rate: 1,
  role: 2,
  realmChanged: 3,
  invalid: 4,
  busy: 5,
  degenerate: 6,
} as const;

/** Why a subscription was refused. From 100 up, codes are the application's. */
export const AnswerCode = {
  denied: 1,
  notInProfile: 2,
  overGroupLimit: 3,
  unsubscribed: 4,
} as const;

/** How a command settled. */
export type CommandOutcome =
  | { readonly status: "applied" }
  /** `reason` is a {@link RefusalReason} or the application's code. */
  | { readonly status: "refused"; readonly reason: number }
  /** The session ended first. The server may have applied it. */
  | { readonly status: "dropped" };

/** How a `subscribe` or an `unsubscribe` settled. */
export type RequestOutcome =
  /** For a subscription, the group was complete at the end of the frame that said so. */
  | { readonly status: "applied" }
  /** `code` is an {@link AnswerCode} or the application's. */
  | { readonly status: "refused"; readonly code: number }
  /** `reason` is a {@link RefusalReason} other than rate, or the application's code. */
  | { readonly status: "rejected"; readonly reason: number }
  /** The session ended first. The next session does not inherit it. */
  | { readonly status: "dropped" };
