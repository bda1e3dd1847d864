import { expect, test } from "vitest";
import { KenningError } from "../src/index.js";
import { seeded } from "./support/random.js";
import { readCases, Replay } from "./support/replay.js";
import { spellDrawing, spellStore } from "./support/spelling.js";
import { hex, unhex } from "./support/value-spelling.js";

const RUNS = Number(process.env.KENNING_MUTATIONS ?? 10_000);
/** The others act on a session or a catalog that a damaged stream may not have brought. */
const LINK_STEPS = ["option", "time", "open", "recv", "datagram", "lost", "take", "timeline"];

function damage(bytes: number[], random: (bound: number) => number) {
  const at = random(bytes.length);
  const edits = [
    () => (bytes[at] ^= 1 << random(8)),
    () => (bytes[at] = random(256)),
    () => (bytes[at] = [0, 1, 127, 128, 255][random(5)]),
    () => bytes.fill(255, at, at + random(12)),
    () => bytes.copyWithin(at, random(bytes.length)),
    () => bytes.splice(at, 1 + random(4)),
    () => bytes.splice(at, 0, random(256)),
  ];
  edits[random(edits.length)]();
  return bytes;
}

const short = readCases().filter(({ steps }) =>
  steps.every(({ words }) => words.join().length < 20_000),
);
const withDatagrams = short.filter(({ steps }) =>
  steps.some(({ words }) => words[0] === "datagram"),
);

/** Damages one step of a kind in each run. */
async function mutate(cases: typeof short, kind: string, runs: number) {
  const outcomes = { refused: 0, accepted: 0 };
  for (let seed = 0; seed < runs; seed++) {
    const random = seeded(seed);
    const steps = cases[random(cases.length)].steps
      .map(({ words }) => words)
      .filter(([verb]) => LINK_STEPS.includes(verb));
    const received = steps.filter(([verb]) => verb === kind);
    const victim = received[random(received.length)];
    const replay = new Replay((bytes) => {
      const at = random(bytes.length);
      return [bytes.subarray(0, at), bytes.subarray(at)];
    });
    for (const words of steps) {
      if (words[0] === "open" && replay.client.state !== "waiting") continue;
      await replay.run(
        words === victim ? [kind, hex(damage([...unhex(words[1])], random))] : words,
      );
      if (words[0] !== "recv" && words[0] !== "datagram") continue;
      const { store, timeline } = replay.client;
      const lines = [
        ...spellStore(store, 0n),
        ...spellDrawing(store, store.tick + 0.5),
        ...spellDrawing(timeline, store.tick + 0.5),
      ];
      expect(
        lines.filter((line) => line.includes("~NaN")),
        `seed ${seed}`,
      ).toEqual([]);
    }
    // A cause would be an exception that the SDK did not mean to throw.
    const unmeant = replay.errors.filter(
      (error) => !(error instanceof KenningError) || error.cause,
    );
    expect(unmeant, `seed ${seed}`).toEqual([]);
    const isStopped = replay.client.state === "stopped";
    if (isStopped) expect(replay.client.store.count, `seed ${seed}`).toBe(0);
    outcomes[isStopped ? "refused" : "accepted"]++;
  }
  expect(Math.min(outcomes.refused, outcomes.accepted)).toBeGreaterThan(runs / 20);
}

test("a damaged stream leaves a readable store, or an empty one and the SDK's error", async () => {
  await mutate(short, "recv", RUNS);
}, 0);

test("so does a damaged datagram", () => mutate(withDatagrams, "datagram", RUNS / 4), 0);
