// What the application may do to a client: pass it bad values, throw in callbacks, call it from them.
import { expect, onTestFinished, test, vi } from "vitest";
import { Client, type Value } from "../src/index.js";
import { block, bodies, f64, frame, section, Sent, tagged, text } from "./support/wire.js";
import { feed, firstFrame, player, welcomed } from "./support/world.js";

test.each<[number[], unknown, string]>([
  [tagged(1), 1, "a boolean"],
  [tagged(2), 256, "an unsigned integer of 8 bits"],
  [tagged(2), undefined, "an unsigned integer of 8 bits"],
  [tagged(6), 0.5, "a signed integer of 8 bits"],
  [tagged(5), 2 ** 53, "an unsigned integer of 64 bits"],
  [tagged(9), 2n ** 63n, "a signed integer of 64 bits"],
  [tagged(12), 65_520, "within the range of an f16"],
  [tagged(13), 1e39, "within the range of an f32"],
  [tagged(14), NaN, "a finite number"],
  [tagged(15, f64(0, 1), 8), 1.01, "a number from 0 to 1"],
  [tagged(20, 1, text("a")), 1, "an index from 0 to 0"],
  [tagged(21, 3), "éé", "a string of at most 3 bytes of UTF-8, and has 4"],
  [tagged(22, 3), new Uint8Array(5), "a Uint8Array of at most 3 bytes, and has 5"],
  [tagged(21, 8), "\ud83d", "well-formed Unicode"],
  [tagged(23, 1, tagged(1)), [true, true], "an array of at most 1 values, and has 2"],
  [tagged(25), { min: [1, 1], max: [0, 2] }, "a box"],
  [tagged(26), null, "a ball"],
])("a bad value of type %j names its field and uses no sequence", (type, value, expected) => {
  const client = welcomed(
    {},
    [section.world(), section.command("Do", [["it", type]]), section.command("Idle", [])].flat(),
  );
  expect(() => client.sendCommand("Do", { it: value as Value }, 0)).toThrow(
    `Do.it must be ${expected}`,
  );
  expect(client.sendCommand("Idle", {}, 0)).toBe(1);
});

test("bad settings and arguments are named", async () => {
  expect(() => new Client({ renderDelay: NaN })).toThrow("renderDelay");
  expect(() => new Client({ limits: { entities: -1 } })).toThrow("limits.entities");
  expect(() => new Client({ expectedCatalogHash: "abc" })).toThrow("expectedCatalogHash");
  expect(welcomed({ token: "x".repeat(4097) }).error?.message).toBe("the token is over 4096 bytes");
  const client = welcomed();
  feed(client, 0, firstFrame(block.enters([player(3)])));
  expect(() => client.store.table("Player").position(-1, 101)).toThrow("Player has no row -1");
  expect(client.store.entity(3.5)).toBeUndefined();
  await expect(client.subscribe("sellers", -1)).rejects.toThrow(
    "a key of sellers must be an unsigned",
  );
});

test("an error quotes only the start of a long name", () => {
  expect(() => welcomed().sendCommand("x".repeat(1 << 20), {}, 0)).toThrow(/^.{9,200}$/);
});

test("with no session, whatever is sent is an error", async () => {
  const client = new Client();
  await expect(client.command("Walk", {}, 0)).rejects.toMatchObject({ kind: "noSession" });
  await expect(client.subscribe("sellers", 1)).rejects.toMatchObject({ kind: "noSession" });
  const corners = [0, 1, 2].map((x) => [x, x * x]);
  expect(() => client.setFootprint(corners)).toThrow("there is no session");
});

test("a command needs a value for every field", () => {
  expect(() => welcomed().sendCommand("Walk", {}, 0)).toThrow("Walk.heading must be");
});

test("a callback that throws is reported as uncaught, and the stream goes on", () => {
  const later = vi.spyOn(globalThis, "queueMicrotask").mockImplementation(() => undefined);
  onTestFinished(() => later.mockRestore());
  const client = welcomed({
    onFrame: () => {
      throw new Error("oops");
    },
  });
  feed(client, 0, firstFrame(), frame(block.enters([player(3)])));
  expect(client).toMatchObject({ state: "open", store: { count: 1 } });
  expect(later.mock.calls[1][0]).toThrow("oops");
});

test("closing in a callback loses nothing of that frame and applies no other", () => {
  const heard: string[] = [];
  const client: Client = welcomed({
    onFrame: (_, { tick }) => {
      client.close();
      heard.push(`frame ${tick}`);
    },
    onEvent: ({ name }) => heard.push(name),
    onSessionEnd: () => heard.push("ended"),
  });
  feed(client, 0, firstFrame(block.event(1, [9])), frame());
  expect(heard).toEqual(["frame 101", "Hit", "ended"]);
  expect(bodies(client.takeOutgoing(0))).toEqual([[Sent.goodbye]]);
});

test("the caller may reuse the buffer that it passed", () => {
  const blob = section.archetype("Blob", "none", false, [["data", tagged(22, 8)]]);
  const client = welcomed({}, [...section.world(), ...blob]);
  const buffer = Buffer.from(firstFrame(block.enters([[0, 0, 2, 7, 8]])));
  client.receive(buffer, 0);
  buffer.fill(0);
  expect(client.store.table("Blob").columns.data).toEqual([Uint8Array.of(7, 8)]);
});
