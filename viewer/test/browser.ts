import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { buildSync } from "esbuild";
import { type Browser, chromium, type Page } from "playwright-core";
import { onTestFinished } from "vitest";

export function launch(): Promise<Browser> {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], {
    encoding: "utf8",
  }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

/** A new page, and the list to which its console errors and uncaught exceptions are added. */
export async function open(browser: Browser, url: string): Promise<[Page, string[]]> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(120_000);
  const errors: string[] = [];
  page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
  page.on("console", (message) => {
    if (message.type() === "error") errors.push(message.text());
  });
  await page.goto(url);
  return [page, errors];
}

/** A script that defines the SDK as `kenning`. */
export function sdkScript(): string {
  const [sdk] = buildSync({
    entryPoints: [resolve(import.meta.dirname, "../../sdk/typescript/src/index.ts")],
    bundle: true,
    globalName: "kenning",
    write: false,
  }).outputFiles;
  return sdk.text;
}

/** A page that has run that script. It closes with the test. */
export async function withSdk(browser: Browser, url: string): Promise<Page> {
  const [page] = await open(browser, url);
  onTestFinished(() => page.close());
  await page.addScriptTag({ content: sdkScript() });
  return page;
}
