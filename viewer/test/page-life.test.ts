// The SDK in a page that is closed, cached or paused, as the feed of `kenning serve` sees it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type * as Sdk from "../../sdk/typescript/src/index.js";
import { launch, sdkScript } from "./browser.js";
import { BINARY } from "./demo.js";

declare const kenning: typeof Sdk;

const WORLD = `
tick_hz = 20
max_groups_per_session = 1
realms.field = { min = [0, 0], max = [64, 64], cell = 16 }
archetypes.Listing = { position = "none", fields.seller = "u32" }
commands.Say.fields.number = "u32"
events.News = { reliable = true, fields.number = "u32" }
groups.shops = { members = { Listing = "seller" }, explicit.requests = "allow" }
profiles.player = { public = true, world = {}, groups.shops = {} }
`;

const sdk = sdkScript();
const site = createServer((_, response) =>
  response.setHeader("content-type", "text/html; charset=utf-8").end(`<script>${sdk}</script>`),
);
const folder = mkdtempSync(join(tmpdir(), "kenning-page-"));
let origin: string;
let browser: Browser;

beforeAll(async () => {
  writeFileSync(join(folder, "world.toml"), WORLD);
  await once(site.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
  browser = await launch();
});
afterAll(async () => {
  await browser?.close();
  await once(site.close(), "close");
  rmSync(folder, { recursive: true });
});

interface Line {
  type: string;
  url: string;
  encrypted: string[];
  session: string;
  reason: string;
}

/** A server of its own, and a page that has subscribed to a shop in it. */
async function playing(transport: string) {
  const flags = ["--listen=127.0.0.1:0", "--webtransport=127.0.0.1:0", `--allow-origin=${origin}`];
  const server = spawn(BINARY, ["serve", join(folder, "world.toml"), ...flags], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  const output = createInterface(server.stdout);
  onTestFinished(() => {
    output.close();
    server.kill();
  });
  const lines: Line[] = [];
  const tell = (op: object) => server.stdin.write(`${JSON.stringify(op)}\n`);
  output.on("line", (text) => {
    const line = JSON.parse(text) as Line;
    if (line.type === "tick") tell({ op: "tick" });
    else lines.push(line);
  });
  tell({ op: "spawn", id: "bread", archetype: "Listing", fields: { seller: 7 } });
  tell({ op: "tick" });
  await expect.poll(() => lines.length).toBe(1);
  const [{ url, encrypted }] = lines.splice(0);

  // The page of `browser.newPage` would take its whole profile with it, which a tab does not.
  const context = await browser.newContext();
  onTestFinished(() => context.close());
  const page = await context.newPage();
  await page.goto(origin);
  await page.evaluate(
    async (url) => {
      const news: unknown[] = [];
      const connection = kenning.connect(url, {
        kind: "player",
        token: () => fetch("/token").then(({ statusText }) => statusText),
        onEvent: ({ fields }) => news.push(fields.number),
      });
      Object.assign(globalThis, { connection, news });
      await connection.ready;
      await connection.subscribe("shops", 7);
    },
    transport === "WebSocket" ? url : encrypted[0],
  );
  const story = () => lines.map(({ type, reason }) => (reason ? `${type}: ${reason}` : type));
  const emit = (number: number) =>
    tell({ op: "emit", event: "News", to: { session: lines[0].session }, fields: { number } });
  return { page, story, emit };
}

declare const connection: Sdk.Connection;
declare const news: number[];

async function playOn() {
  const { status } = await connection.command("Say", { number: 1 });
  while (news.length < 2 || !connection.store.groups("shops").isComplete(7))
    await new Promise((resolve) => setTimeout(resolve, 20));
  return { status, news, listings: connection.store.count };
}

const NOTHING_LOST = { status: "applied", news: [1, 2], listings: 1 };

describe.each(["WebSocket", "WebTransport"])("over %s", (transport) => {
  test("a tab that is closed says goodbye", async () => {
    const { page, story } = await playing(transport);
    await page.close();
    await expect.poll(() => story().length).toBeGreaterThan(1);
    expect(story()).toEqual(["admitted", "closed: the client left"]);
  });

  test("a page that is reloaded says goodbye", async () => {
    const { page, story } = await playing(transport);
    await page.reload();
    await expect.poll(() => story().length).toBeGreaterThan(1);
    expect(story()).toEqual(["admitted", "closed: the client left"]);
  });

  test("a page that waits in a dialog comes back as the same session", async () => {
    const { page, story, emit } = await playing(transport);
    const shown = page.waitForEvent("dialog");
    const answered = page.evaluate(() => confirm("Really?"));
    const dialog = await shown;
    emit(1);
    await expect.poll(() => story().length).toBeGreaterThan(1);
    emit(2);
    await dialog.accept();
    await answered;
    expect(await page.evaluate(playOn)).toEqual(NOTHING_LOST);
    expect(story()).toEqual(["admitted", "detached", "resumed", "command"]);
  });

  test("a page that returns from the back/forward cache is the same session", async () => {
    const { page, story } = await playing(transport);
    await page.goto(`${origin}/elsewhere`);
    await expect.poll(story).toEqual(["admitted", "detached"]);
    await page.evaluate(() => history.back());
    await expect.poll(story).toEqual(["admitted", "detached", "resumed"]);
  });
});
