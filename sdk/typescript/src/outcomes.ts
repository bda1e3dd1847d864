/** Why the server turned a command, an input, a request or a footprint away. From 100 up, codes are the application's. */
export const Refusal = {
  rate: 1,
  role: 2,
  realmChanged: 3,
  invalid: 4,
  busy: 5,
  degenerate: 6,
} as const;

/** Why a subscription was refused. From 100 up, codes are the application's. */
export const Denial = {
  denied: 1,
  notInProfile: 2,
  groupLimit: 3,
  unsubscribed: 4,
} as const;

/** How a command settled. */
export type CommandOutcome =
  | { readonly status: "applied" }
  /** `reason` is a {@link Refusal} or the application's code. */
  | { readonly status: "refused"; readonly reason: number }
  /** The session ended first, and the server may have applied it. Or it moved to a server that could not take it. */
  | { readonly status: "dropped" };

/** How a `subscribe` or an `unsubscribe` settled. */
export type RequestOutcome =
  /** For a subscription, the group was complete at the end of the frame that said so. */
  | { readonly status: "applied" }
  /** `code` is a {@link Denial} or the application's. */
  | { readonly status: "refused"; readonly code: number }
  /** `reason` is a {@link Refusal} other than rate, or the application's code. */
  | { readonly status: "rejected"; readonly reason: number }
  /** The session ended first. The next session does not inherit it. */
  | { readonly status: "dropped" };
