// Retakes the manual's pictures from the running games: `npm run pictures`.
// It needs ffmpeg on PATH, and what scripts/test-viewer builds.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startArena } from "./test/arena.js";
import { launch, open } from "./test/browser.js";
import { Demo } from "./test/demo.js";
import { Screen } from "./test/screen.js";

const IMAGES = resolve(import.meta.dirname, "../docs/images");
const MOST_GIF_BYTES = 2_500_000;
const TO_GIF =
  "fps=10,split[a][b];[a]palettegen=max_colors=112:stats_mode=diff[p];[b][p]paletteuse=dither=none";

let browser: Browser;
beforeAll(async () => void (browser = await launch()));
afterAll(() => browser?.close());

/** Writes a GIF of all that a page shows while `play` runs, at the speed at which it happened. */
async function record(page: Page, path: string, play: () => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "kenning-frames-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const session = await page.context().newCDPSession(page);
  const times: number[] = [];
  session.on("Page.screencastFrame", ({ data, metadata, sessionId }) => {
    writeFileSync(join(folder, `${times.length}.png`), data, "base64");
    times.push(metadata.timestamp!);
    session.send("Page.screencastFrameAck", { sessionId }).catch(() => undefined);
  });
  await session.send("Page.startScreencast", { format: "png", everyNthFrame: 2 });
  await play();
  await page.close();
  const frames = times
    .slice(1)
    .map((end, at) => `file ${at}.png\nduration ${Math.max(end - times[at], 0.001)}\n`);
  writeFileSync(join(folder, "frames.txt"), frames.join(""));
  const input = ["-y", "-v", "error", "-f", "concat", "-i", "frames.txt"];
  execFileSync("ffmpeg", [...input, "-filter_complex", TO_GIF, path], { cwd: folder });
}

test("demo.gif", async () => {
  const demo = await Demo.start();
  onTestFinished(async () => void (await demo.stop()));
  const [page] = await open(browser, `http://${demo.address}`, {
    viewport: { width: 960, height: 540 },
  });
  const screen = new Screen(page);
  await screen.sees("#regions").toMatch(/Elmford ?\d+ ?complete/);
  // The link's figures settle once the bots are in.
  await pause(8000);
  const path = join(IMAGES, "demo.gif");
  await record(page, path, async () => {
    await page.keyboard.press("w", { delay: 1800 });
    await screen.walkUntil("D", "#place", /x [3-9]/);
    await page.keyboard.press("e");
    await screen.sees("#door").toContain("The way out");
    await pause(1200);
    await page.keyboard.press("e");
    await screen.sees("#place").toContain("planet");
    await pause(1600);
    await page.keyboard.press("c");
    await screen.sees("#place").toContain("ClientRegion");
    await pause(1800);
    await page.keyboard.press("d", { delay: 250 });
    await pause(1800);
  });
  expect(statSync(path).size).toBeLessThan(MOST_GIF_BYTES);
});

test("arena.png", async () => {
  const url = await startArena("--lag", "150", "--jitter", "20", "--loss", "0.05");
  const [page] = await open(browser, url, { viewport: { width: 1100, height: 760 } });
  await expect.poll(() => page.innerText("#score")).toMatch(/[1-9]/);
  await page.mouse.move(550, 330);
  await page.mouse.down();
  await pause(1000);
  await page.screenshot({ path: join(IMAGES, "arena.png") });
});
