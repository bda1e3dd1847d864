// Outcomes, in words.
import { type CommandOutcome, Denial, Refusal, type RequestOutcome } from "@kenning/client";
import type { Codes } from "./conventions.js";

const REFUSALS: Record<number, string | undefined> = {
  [Refusal.rate]: "it came too soon after the last",
  [Refusal.role]: "this session's role does not allow it",
  [Refusal.realmChanged]: "you had moved to another realm",
  [Refusal.invalid]: "the server found it invalid",
  [Refusal.busy]: "the server is busy",
  [Refusal.degenerate]: "the footprint has no area",
};

const DENIALS: Record<number, string | undefined> = {
  [Denial.denied]: "the server does not allow it",
  [Denial.notInProfile]: "this session's profile does not have that set",
  [Denial.groupLimit]: "this session has as many groups as it may",
  [Denial.unsubscribed]: "it was unsubscribed meanwhile",
};

/** Why something was not applied. `game` is what the server has said of its own codes. */
export function reasonFor(
  outcome: CommandOutcome | RequestOutcome,
  game: Codes | undefined,
): string {
  if (!("code" in outcome || "reason" in outcome)) return "the session ended first";
  const [code, known] = "code" in outcome ? [outcome.code, DENIALS] : [outcome.reason, REFUSALS];
  return (
    known[code] ?? game?.meanings[game.codes.indexOf(code)] ?? `the game gave its own code ${code}`
  );
}
