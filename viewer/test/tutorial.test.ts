// The tutorial's game, played as the tutorial says.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { launch, open } from "./browser.js";
import { BINARY } from "./demo.js";

const WEB = new URL("../../examples/hamlet/web/", import.meta.url);

let browser: Browser;
let server: ChildProcess;
let pages: ChildProcess;
let url: string;
let site: string | undefined;

beforeAll(async () => {
  server = spawn(join(dirname(BINARY), "hamlet"), ["127.0.0.1:0"]);
  const [line] = (await once(createInterface(server.stdout!), "line")) as [string];
  url = /ws:\S+/.exec(line)![0];
  pages = spawn("node_modules/.bin/esbuild", ["--servedir=.", "--serve=127.0.0.1:0"], {
    cwd: fileURLToPath(WEB),
  });
  createInterface(pages.stderr!).on("line", (said) => (site ??= /http:[\d/.:]+/.exec(said)?.[0]));
  await vi.waitUntil(() => site, { timeout: 10_000 });
  browser = await launch();
});

afterAll(async () => {
  server?.kill();
  pages?.kill();
  await browser?.close();
});

test("the page's schema is what the server's declarations generate", () => {
  const generated = execFileSync(BINARY, ["codegen", "typescript", url], { encoding: "utf8" });
  expect(readFileSync(new URL("schema.ts", WEB), "utf8")).toBe(generated);
});

test("a player goes into the inn, out again, and on to the town", async () => {
  const [page, errors] = await open(browser, `${site}?server=${url}`);
  const text = (id: string) => expect.poll(() => page.locator(id).textContent());
  const walkToWall = async (key: string, place: string) => {
    await page.keyboard.down(key);
    await text("#place").toBe(place);
    await page.keyboard.up(key);
  };
  await text("#status").toBe("In the fields");

  await page.keyboard.press("Space");
  await text("#status").toBe("In the inn");
  await walkToWall("ArrowUp", "at 12, 0");
  await page.keyboard.press("Space");
  await text("#news").toBe("The door is too far away.");

  await walkToWall("ArrowDown", "at 12, 23");
  await page.keyboard.press("Space");
  await text("#status").toBe("In the fields");

  await page.keyboard.down("ArrowRight");
  await text("#status").toBe("In a town of 36 houses");
  expect(errors).toEqual([]);
});
