import { expect, test } from "vitest";
import { seeded } from "./support/random.js";
import { ping } from "./support/wire.js";
import { feed, welcomed } from "./support/world.js";

const TICK_MS = 50;
const FRAME_MS = 10;

interface Scene {
  /** The server's true tick at a local time. */
  tickAt: (now: number) => number;
  /** When something sent at a time arrives. */
  arrival?: (sentAt: number) => number;
  ticksPerPing?: number;
}

/** For each drawn frame of two minutes: how far the server tick is ahead of the truth in ms, and the render tick's speed and delay. */
function follow({ tickAt, arrival = (sentAt) => sentAt, ticksPerPing = 1 }: Scene) {
  const client = welcomed();
  const inFlight: { at: number; tick: number }[] = [];
  const readings: { now: number; ahead: number; speed: number; delay: number }[] = [];
  let lastSent = 100;
  let before = client.renderTick(0);
  for (let now = 1; now <= 120_000; now++) {
    const tick = Math.floor(tickAt(now));
    if (tick >= lastSent + ticksPerPing)
      inFlight.push({ at: arrival(now), tick: (lastSent = tick) });
    while (inFlight[0]?.at <= now) feed(client, now, ping(inFlight.shift()!.tick));
    if (now % FRAME_MS !== 0) continue;
    const reading = client.renderTick(now);
    readings.push({
      now,
      ahead: (client.serverTick(now) - tickAt(now)) * TICK_MS,
      speed: ((reading - before) * TICK_MS) / FRAME_MS,
      delay: client.renderDelay * TICK_MS,
    });
    before = reading;
  }
  const range = (what: "ahead" | "speed" | "delay", from = 0) => {
    const values = readings.filter(({ now }) => now >= from).map((reading) => reading[what]);
    return { least: Math.min(...values), most: Math.max(...values) };
  };
  return range;
}

const steady = (now: number) => 100 + now / TICK_MS;

test.each([
  { drift: 0.99, ticksPerPing: 1 },
  { drift: 1.01, ticksPerPing: 1 },
  { drift: 0.99, ticksPerPing: 20 },
  { drift: 1.01, ticksPerPing: 20 },
])(
  "it follows a server at $drift times its speed, heard every $ticksPerPing ticks",
  ({ drift, ticksPerPing }) => {
    const range = follow({ tickAt: (now) => steady(now * drift), ticksPerPing });
    expect(range("ahead").least).toBeGreaterThan(-TICK_MS);
    expect(range("ahead").most).toBeLessThan(TICK_MS);
    expect(range("speed").least).toBeGreaterThan(0.899);
    expect(range("speed").most).toBeLessThan(1.101);
  },
);

test("jitter moves it by far less than the jitter", () => {
  const random = seeded(1);
  const range = follow({ tickAt: steady, arrival: (sentAt) => sentAt + 40 + random(100) });
  expect(range("ahead", 10_000).most).toBeLessThan(-39);
  expect(range("ahead", 10_000).least).toBeGreaterThan(-65);
});

test("the delay covers a tick, and grows gradually to cover jitter while that lasts", () => {
  const random = seeded(1);
  const arrival = (sentAt: number) =>
    sentAt + (sentAt > 20_000 && sentAt < 60_000 ? random(100) : 0);
  const range = follow({ tickAt: steady, arrival });
  expect(range("delay").least).toBeCloseTo(1.25 * TICK_MS);
  expect(range("delay").most).toBeGreaterThan(1.25 * TICK_MS + 80);
  expect(range("delay", 100_000).most).toBeCloseTo(1.25 * TICK_MS);
  expect(range("speed").least).toBeGreaterThan(0.899);
  expect(range("speed").most).toBeLessThan(1.101);
});

test("it runs on evenly through a stall of the network", () => {
  const range = follow({
    tickAt: steady,
    arrival: (sentAt) => (sentAt > 20_000 && sentAt < 28_000 ? 28_000 : sentAt),
  });
  expect(range("ahead").least).toBeCloseTo(0);
  expect(range("ahead").most).toBeCloseTo(0);
});

test("after a stall that the server does not announce, it never goes back, and they come to agree", () => {
  const range = follow({
    tickAt: (now) => steady(now < 20_000 ? now : Math.max(20_000, now - 5000)),
  });
  expect(range("speed").least).toBeGreaterThan(0.44);
  expect(range("ahead", 45_000).most).toBeCloseTo(0);
  expect(range("ahead").least).toBeCloseTo(0);
});

test("it jumps forward when the local clock has slept", () => {
  const range = follow({ tickAt: (now) => steady(now < 20_000 ? now : now + 3_600_000) });
  expect(range("ahead", 20_000).least).toBeCloseTo(0);
});

test("a time from the past does not take it back", () => {
  const client = welcomed({ renderDelay: 2.5 });
  for (const now of [1000, 900, NaN]) {
    expect(client.renderTick(now)).toBe(117.5);
    expect(client.serverTick(now)).toBe(120);
  }
});
