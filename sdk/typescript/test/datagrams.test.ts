// What the golden streams cannot show of datagrams: this SDK's own API and limits.
import { expect, test } from "vitest";
import type { ClientOptions } from "../src/index.js";
import { base, block, datagram, frame, motion, probe, update } from "./support/wire.js";
import { feed, firstFrame, player, setHealth, welcomed } from "./support/world.js";

/** A client that holds player 3, with a base of 101. */
function based(options: ClientOptions = {}) {
  const client = welcomed(options);
  feed(client, 0, firstFrame(block.enters([player(3)])), base(101));
  client.takeOutgoing(0);
  return client;
}

/** The datagram of a tick, which moves an id to a number of metres on both axes. */
function moving(id: number, metres: number, tick: number, frameTick: number) {
  const record = update(id, motion.teleport([64 * metres, 64 * metres]), [1]);
  const header = { base: 101, age: tick - 101, first: tick - 102, lag: tick - frameTick };
  return Buffer.from(datagram(header, block.motions([record])));
}

test("it uses datagrams while it has a base, and wakes for a Receipt", () => {
  const client = based();
  expect(client.usesDatagrams).toBe(true);
  client.receiveDatagram(Uint8Array.from(probe(102)), 0);
  expect(client.wakeAt).toBeLessThanOrEqual(0);
  expect(client.takeDatagram(0)).toBeDefined();
  expect(client.wakeAt).toBeGreaterThan(0);
  feed(client, 0, base(0));
  expect(client.usesDatagrams).toBe(false);
  feed(client, 0, base(102));
  client.linkLost(0);
  expect(client.usesDatagrams).toBe(false);
});

test("with datagrams off, a probe is not answered", () => {
  const client = welcomed({ datagrams: false });
  client.receiveDatagram(Uint8Array.from(probe(101)), 0);
  expect(client.takeDatagram(0)).toBeUndefined();
});

test("`moved` is about the last frame alone, though another had its tick", () => {
  const client = based();
  const players = client.store.table("Player");
  client.receiveDatagram(moving(3, 50, 102, 102), 0);
  expect(players.moved(0)).toBe(true);
  feed(client, 0, frame(block.updates([setHealth(3, 9)])));
  expect([client.store.tick, players.moved(0)]).toEqual([102, false]);
});

test("a datagram that is kept has no hold on the caller's buffer", () => {
  const client = based();
  const bytes = moving(4, 50, 103, 102);
  client.receiveDatagram(bytes, 0);
  bytes.fill(0);
  feed(client, 0, frame(block.enters([player(4)])));
  const { table, row } = client.store.entity(4)!;
  expect(table.position(row, 103)).toEqual([50, 50, 0]);
});

test("datagrams that wait for a frame count against a limit, until it comes", () => {
  const client = based({ limits: { datagramBytes: 1000 } });
  for (let tick = 102; tick < 120; tick++) {
    client.receiveDatagram(moving(3, 50, tick, tick), 0);
    feed(client, 0, frame());
  }
  expect(client.state).toBe("open");
  for (let tick = 120; tick < 124; tick++) client.receiveDatagram(moving(3, 50, tick, tick), 0);
  expect(client).toMatchObject({ state: "stopped", error: { kind: "limit" } });
});

test("a datagram is not read again for frames without end", () => {
  const client = based();
  client.receiveDatagram(moving(3, 50, 1_000_000, 1_000_000), 0);
  for (let i = 0; i < 1024; i++) feed(client, 0, frame());
  expect(client.state).toBe("open");
  feed(client, 0, frame());
  expect(client).toMatchObject({ state: "stopped", error: { kind: "limit" } });
});
