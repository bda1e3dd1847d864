// The viewer against servers that are nothing like the demo: the golden streams, played over a WebSocket.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { type WebSocket, WebSocketServer } from "ws";
import * as wire from "../../sdk/typescript/test/support/wire.js";
import { PANEL_PERIOD_MS } from "../src/panels/dom.js";
import { launch, open } from "./browser.js";

const PAGE = new URL("../../crates/kenning-cli/src/demo/viewer.html", import.meta.url).href;
const PING = "03026400";

let browser: Browser;
beforeAll(async () => void (browser = await launch()));
afterAll(() => browser?.close());

/** What the server sends in the first case of a file, as hex. */
function stream(file: string): string[] {
  const [, first] = readFileSync(
    new URL(`../../vectors/${file}.txt`, import.meta.url),
    "utf8",
  ).split(/^case /m);
  return [...first.split(/^(?:lost|= down)/m)[0].matchAll(/^recv x(\w+)/gm)].map(
    (match) => match[1],
  );
}

/** Opens the viewer on a server that says only what `send` is given. */
async function visit() {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const greeting = () =>
    new Promise<WebSocket>((resolve) =>
      server.once("connection", (client) => client.once("message", () => resolve(client))),
    );
  const greeted = greeting();
  const [page, errors] = await open(
    browser,
    `${PAGE}?server=ws://127.0.0.1:${(server.address() as AddressInfo).port}`,
  );
  onTestFinished(() => page.close().then(() => server.close()));
  let client = await greeted;
  /** Waits for the Ack, which a Ping at the end makes certain. */
  const send = async (hex: string) => {
    const acknowledged = once(client, "message");
    client.send(Buffer.from(hex + PING, "hex"));
    await acknowledged;
  };
  /** Drops the link, and waits for the next. */
  const hangUp = async () => {
    client.close();
    client = await greeting();
  };
  return { page, errors, send, hangUp };
}

/** Waits for an animation frame in which the panels are due to be filled again. */
async function redrawn(page: Page) {
  const due = (await page.evaluate(() => performance.now())) + PANEL_PERIOD_MS;
  await page.waitForFunction((due) => Number(document.timeline.currentTime) > due, due);
}

test.each(["aggregates", "entities", "events", "groups", "owner", "realms", "values"])(
  "it shows the stream of %s",
  async (file) => {
    const { page, errors, send } = await visit();
    for (const message of stream(file)) {
      await send(message);
      await redrawn(page);
    }
    await expect.poll(() => page.innerText("#completeness")).toMatch(/^view /);
    expect(await page.isHidden("#modes")).toBe(true);
    expect(errors).toEqual([]);
  },
);

test("it brightens the lit tiles, and shows a team field or that it is absent", async () => {
  const { page, errors, send } = await visit();
  const { block, frame, section } = wire;
  const play = (...messages: wire.Bytes[]) => send(Buffer.from(messages.flat()).toString("hex"));
  const unit = section.archetype("Unit", "moving", false, [
    ["ammo", wire.tagged(2), wire.TEAM_ONLY],
  ]);
  await play(
    wire.welcome([...section.world(), ...unit]),
    wire.firstFrame(
      1,
      block.enters([[1, 0, ...wire.point(2048, 2048)]]),
      block.fog([[0, 2n]], [2048, 2, 2]),
    ),
  );
  /** Whether each quarter of the realm is bright, from the screen's top left. */
  const brightQuarters = () =>
    page.$eval("canvas", (map) =>
      [-150, 150].flatMap((down) =>
        [-150, 150].map(
          (right) => map.getContext("2d")!.getImageData(640 + right, 400 + down, 1, 1).data[0] > 30,
        ),
      ),
    );
  await expect.poll(brightQuarters).toEqual([false, false, false, true]);

  await page.mouse.click(640, 400);
  const shown = () => page.locator("#inspector :is(dt, dd)").allTextContents();
  await expect.poll(shown).toEqual(["ammo (team)", "absent"]);
  await play(frame(block.team([[1, 1, 0]])));
  await expect.poll(shown).toEqual(["ammo (team)", "0"]);
  await play(frame(block.team([[1, 0]])));
  await expect.poll(shown).toEqual(["ammo (team)", "absent"]);
  expect(errors).toEqual([]);
});

test("the inspector shows a parent, nested values and the names of enums", async () => {
  const { page, errors, send } = await visit();
  const { block, section, type } = wire;
  const [u8, kind] = [wire.tagged(2), type.enum("axe", "bow")];
  const slot = type.optional(type.struct(["kind", kind], ["runes", type.list(4, u8)]));
  const catalog = [
    section.world(),
    section.archetype("Rider", "moving", false, [
      ["bag", type.array(2, slot)],
      ["held", kind],
      ["skills", type.map(4, kind, u8)],
    ]),
    section.archetype("Ship", "moving", false, []),
  ];
  const enters = block.enters([
    [1, 1, ...wire.point(1048, 2048)],
    [2, 0, ...wire.offset(1000, 0), ...[1, 1, 2, 7, 8, 0], 0, ...[1, 1, 9]],
  ]);
  const messages = [
    wire.welcome(catalog.flat()),
    wire.firstFrame(2, enters, block.parents([[2, 1]])),
  ];
  await send(Buffer.from(messages.flat()).toString("hex"));
  const shown = async () => {
    await page.mouse.click(640, 400);
    return page.locator("#inspector :is(dt, dd)").allTextContents();
  };
  await expect
    .poll(shown)
    .toEqual([
      ...["attached to", "Ship, id 1"],
      ...["bag[0]", "kind: bow, runes: [7, 8]", "bag[1]", "none"],
      ...["held", "axe"],
      ...["skills[bow]", "9"],
    ]);
  expect(errors).toEqual([]);
});

test("it says when a server has lost its session", async () => {
  const { page, send, hangUp } = await visit();
  const [welcome, frame] = stream("values");
  await send(welcome + frame);
  await redrawn(page);
  expect(await page.isHidden("#news")).toBe(true);
  await hangUp();
  await send(welcome + frame);
  await expect.poll(() => page.innerText("#news")).toContain("This is a new one");
});

test("markup in a server's names stays text", async () => {
  const { page, errors, send } = await visit();
  const hex = (text: string) => Buffer.from(text).toString("hex");
  const [welcome, frame] = stream("values");
  await send(welcome.replace(hex("Held"), hex("<hr>")) + frame);
  await expect.poll(() => page.innerText("#archetypes")).toContain("<hr>");
  expect(await page.locator("hr").count()).toBe(0);
  expect(errors).toEqual([]);
});

test("an address that is no WebSocket's is explained", async () => {
  const [page, errors] = await open(browser, `${PAGE}?server=<b>nowhere`);
  onTestFinished(() => page.close());
  expect(await page.innerText("#trouble")).toMatch(/"<b>nowhere".*\?server=ws:/);
  expect(errors).toEqual([]);
});
