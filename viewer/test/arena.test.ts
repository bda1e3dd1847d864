// The arena, played in a browser over a slow and lossy link.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startArena } from "./arena.js";
import { IS_FIREFOX, launch, open } from "./browser.js";
import { BINARY } from "./demo.js";

const BLUE = [0x4d, 0xa3, 0xff];
const RED = [0xff, 0x5d, 0x5d];
const HEALTH = [0x7b, 0xe0, 0x8a];

let browser: Browser;
beforeAll(async () => void (browser = await launch()));
afterAll(() => browser?.close());

async function play(url: string, link: string): Promise<[Page, string[]]> {
  const hasWebTransport = link.startsWith("WebTransport");
  const [page, errors] = await open(browser, url, { hasWebTransport });
  onTestFinished(() => page.close());
  await expect.poll(() => page.locator("#score").textContent()).toMatch(/^Blue \d+ : \d+ Red$/);
  await expect.poll(() => page.locator("#figures").textContent()).toContain(link);
  return [page, errors];
}

/** The middle of all that has a colour, as shares of the canvas. */
function find(page: Page, colour: number[]): Promise<number[]> {
  return page.evaluate(([red, green, blue]) => {
    const canvas = document.querySelector("canvas")!;
    const { data, width, height } = canvas
      .getContext("2d")!
      .getImageData(0, 0, canvas.width, canvas.height);
    let [x, y, count] = [0, 0, 0];
    for (let at = 0; at < width * height; at++) {
      if (data[4 * at] !== red || data[4 * at + 1] !== green || data[4 * at + 2] !== blue) continue;
      [x, y, count] = [x + (at % width), y + at / width, count + 1];
    }
    return [x / count / width, y / count / height];
  }, colour);
}

async function aimAt(page: Page, [x, y]: number[]): Promise<void> {
  const box = (await page.locator("canvas").boundingBox())!;
  await page.mouse.move(box.x + x * box.width, box.y + y * box.height);
}

test("the page's schema is what the server's declarations generate", async () => {
  const url = `ws://${new URL(await startArena("--bots", "0")).host}`;
  const generated = execFileSync(BINARY, ["codegen", "typescript", url], { encoding: "utf8" });
  const file = new URL("../../examples/arena/web/schema.ts", import.meta.url);
  expect(readFileSync(file, "utf8")).toBe(generated);
});

test("players on each kind of link come out of the fog, and shoot each other", async () => {
  const url = await startArena("--bots", "0", "--lag", "150", "--jitter", "20", "--loss", "0.05");
  const [blue, errors] = await play(url, "WebTransport · in datagrams");
  const [red, moreErrors] = await play(url, "WebSocket · on a stream");

  // No wall stands along the top.
  for (const [page, colour] of [
    [blue, BLUE],
    [red, RED],
  ] as const) {
    await page.keyboard.down("KeyW");
    await expect.poll(async () => (await find(page, colour))[1]).toBeLessThan(0.1);
    await page.keyboard.up("KeyW");
  }
  expect([await find(red, BLUE), await find(blue, RED)].flat()).toEqual([NaN, NaN, NaN, NaN]);
  await blue.keyboard.down("KeyD");
  await expect.poll(async () => (await find(blue, BLUE))[0]).toBeGreaterThan(0.65);
  await blue.keyboard.up("KeyD");

  // The prediction comes to rest where the server has it.
  const apart = async () => {
    const [mine, theirs] = [await find(blue, BLUE), await find(red, BLUE)];
    return Math.hypot(mine[0] - theirs[0], mine[1] - theirs[1]);
  };
  await expect.poll(apart).toBeLessThan(0.005);

  // Only its own player has a health bar, which shows once there is room above it.
  for (const page of [blue, red]) await page.keyboard.press("KeyS", { delay: 300 });
  const barOffset = async () =>
    Math.abs((await find(blue, HEALTH))[0] - (await find(blue, BLUE))[0]);
  await expect.poll(barOffset).toBeLessThan(0.005);

  // One shot at a time, so that blue lives to shoot back.
  const tally = async () =>
    /(\d+) of (\d+) shots hit/
      .exec(await red.innerText("#figures"))!
      .slice(1)
      .map(Number);
  for (let [hits, shots] = await tally(); hits === 0; [hits, shots] = await tally()) {
    await aimAt(red, await find(red, BLUE));
    await expect
      .poll(
        async () => {
          if ((await tally())[1] > shots) return true;
          await red.mouse.down();
          await red.mouse.up();
        },
        { interval: 2000 },
      )
      .toBe(true);
  }

  await blue.mouse.move(640, 400);
  await blue.mouse.down();
  await expect
    .poll(async () => {
      const target = await find(blue, RED);
      if (!Number.isNaN(target[0])) await aimAt(blue, target);
      return red.locator("#score").textContent();
    })
    .toMatch(/^Blue [1-9]\d* : 0 Red$/);
  await blue.mouse.up();
  expect(await blue.locator("#figures").textContent()).toMatch(/ ([4-9]|\d\d+) of \d+ shots hit/);
  expect([...errors, ...moreErrors]).toEqual([]);
});

// It would show nothing more of a browser.
test.skipIf(IS_FIREFOX)("bots score, with each technique off", async () => {
  const url = await startArena("--lag", "100");
  const [page, errors] = await play(`${url}&stream`, "WebTransport · on a stream");
  for (const technique of ["prediction", "rewinding", "smoothing"])
    await page.uncheck(`#${technique}`);
  await page.keyboard.press("Space");
  await expect.poll(() => page.locator("#score").textContent()).toMatch(/[1-9]/);
  expect(errors).toEqual([]);
});
