// Starts the server of a README, which prints its URL, and plays its game: visit COMMAND...
// scripts/test-platforms runs it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { WebSocket } from "ws";
import { CloseReason, connect, type KenningError } from "../../src/index.js";

// Only a hang reaches it, even under valgrind.
const deadline = AbortSignal.timeout(120_000);

async function until(what: string, holds: () => boolean): Promise<void> {
  while (!holds()) {
    assert.ok(!deadline.aborted, `it never happened that ${what}`);
    await setTimeout(20);
  }
}

const [command, ...args] = process.argv.slice(2);
const server = spawn(command, [...args, "ws://:0"], { stdio: ["ignore", "inherit", "pipe"] });
process.on("exit", () => server.kill("SIGKILL"));
const exit = once(server, "close");
let url: string | undefined;
createInterface(server.stderr).on("line", (line) => {
  if (url === undefined && line.startsWith("ws://")) url = line;
  else console.error(line);
});
await until("the server listened or ended", () => url !== undefined || server.exitCode !== null);
assert.match(url ?? "", /^ws:\/\/127\.0\.0\.1:[1-9]\d*$/);

const events: string[] = [];
let ending: KenningError | undefined;
const connection = connect(url ?? "", {
  WebSocket,
  onEvent: (event) => events.push(event.name),
  onDisconnect: (error) => (ending = error),
});
await until("the view was complete", () => connection.hasSession && connection.store.complete);

const wolves = () => connection.store.table("Wolf");
const at = () => [...wolves().position(0, connection.renderTick())];
assert.equal(wolves().count, 1);
assert.equal(wolves().value(0, "meal"), 0);
const [x, y] = at();
assert.ok(x > 99.9 && Math.abs(y - 500) < 0.1, `the wolf is at ${x}, ${y}`);
await until("the wolf walked", () => at()[0] > x + 0.5);

assert.deepEqual(await connection.command("Feed", { grams: 200 }), { status: "applied" });
await until(
  "the wolf ate and howled",
  () => wolves().value(0, "meal") === 200 && events.length > 0,
);
assert.deepEqual(events, ["Howl"]);

server.kill("SIGINT");
await until("the link ended", () => ending !== undefined);
assert.equal(ending?.close?.reason, CloseReason.shutdown);
connection.close();
await until("the server ended", () => server.exitCode !== null || server.signalCode !== null);
assert.deepEqual(await exit, [0, null]);
