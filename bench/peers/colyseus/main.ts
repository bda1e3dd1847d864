/** Answers each line of JSON from `src/contestants/colyseus.rs` with one. */

import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";
import { Decoder } from "@colyseus/schema";
import { Server, type ViewChange, type Writes } from "./server.js";
import { State } from "./state.js";

type Request =
  | { kind: "start"; things: Writes; sessions: number; realClients: number }
  | { kind: "tick"; writes: Writes; changes: ViewChange[] }
  | { kind: "views" }
  | { kind: "weigh" };

let server: Server | undefined;
let clients: Decoder<State>[] = [];

function start(things: Writes, sessions: number, realClients: number): null {
  server = new Server(things, sessions);
  clients = Array.from({ length: realClients }, () => new Decoder(new State()));
  deliver(server.fullStates());
  return null;
}

function tick(writes: Writes, changes: ViewChange[]): { ms: number; bytes: number } {
  if (!server) throw new Error("there is no server to tick");
  const started = performance.now();
  const patches = server.tick(writes, changes);
  const ms = performance.now() - started;
  deliver(patches);
  return { ms, bytes: patches.reduce((bytes, patch) => bytes + patch.length, 0) };
}

function deliver(messages: Uint8Array[]): void {
  clients.forEach((client, session) => client.decode(messages[session]));
}

function views(): { position: number[]; byte: number }[][] {
  return clients.map(({ state }) =>
    Array.from(state.things.values(), ({ x, y, byte }) => ({ position: [x, y], byte })),
  );
}

/** Drops the server, and gives how many bytes that freed. */
async function weigh(): Promise<number> {
  const before = await heapInUse();
  server = undefined;
  return before - (await heapInUse());
}

async function heapInUse(): Promise<number> {
  if (!globalThis.gc) throw new Error("node needs --expose-gc");
  // Finalizers and buffers are dealt with after a collection, and what they free needs another.
  globalThis.gc();
  await setImmediate();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

function answer(request: Request): unknown {
  switch (request.kind) {
    case "start":
      return start(request.things, request.sessions, request.realClients);
    case "tick":
      return tick(request.writes, request.changes);
    case "views":
      return views();
    case "weigh":
      return weigh();
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line) as Request)));
}
