import { describe, expect, test } from "vitest";
import type { Store } from "../src/index.js";
import { readCases, Replay } from "./support/replay.js";
import { asStored } from "./support/spelling.js";

const cases = readCases();

/** The line, with each `~` number that is near enough to the expected one spelled as that is. */
function rounded(actual: string, expected = "") {
  const wanted = expected.split(" ");
  const isNear = (a: string, b = "") =>
    a[0] === "~" && b[0] === "~" && Math.abs(Number(a.slice(1)) - Number(b.slice(1))) <= 1e-6;
  return actual
    .split(" ")
    .map((word, i) => (isNear(word, wanted[i]) ? wanted[i] : word))
    .join(" ");
}

/** An expected line, with an entity's values as its columns hold them. */
function stored(expected: string, store: Store) {
  const words = expected.split(" ");
  if (words[0] !== "entity") return expected;
  return words.map((word) => asStored(word, store.entity(Number(words[1]))?.table)).join(" ");
}

test("there are golden streams", () => {
  expect(cases).not.toHaveLength(0);
});

describe.each([
  { how: "whole", cut: (bytes: Uint8Array) => [bytes] },
  {
    how: "a byte at a time",
    cut: (bytes: Uint8Array) => Array.from(bytes, (byte) => Uint8Array.of(byte)),
  },
])("fed $how", ({ cut }) => {
  for (const { name, steps } of cases) {
    test(name, async () => {
      const replay = new Replay(cut);
      for (const { words, output, lineNumber } of steps) {
        const actual = (await replay.run(words)).map((text, i) => rounded(text, output[i]));
        expect(actual, `line ${lineNumber}`).toEqual(
          words[0] === "dump" ? output.map((text) => stored(text, replay.client.store)) : output,
        );
      }
    });
  }
});
