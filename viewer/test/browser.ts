import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { buildSync } from "esbuild";
import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  firefox,
  type Page,
} from "playwright-core";
import { onTestFinished } from "vitest";

/** The tests run in Chromium, unless KENNING_BROWSER is `firefox`. */
export const IS_FIREFOX = process.env.KENNING_BROWSER === "firefox";

/** With no name to look up, nothing that Firefox does in the background leaves the machine. */
const FIREFOX_OFFLINE = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.captive-portal-service.enabled": false,
  "browser.region.network.url": "",
  "dom.push.connection.enabled": false,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
};

export function launch(): Promise<Browser> {
  if (IS_FIREFOX) {
    // This channel drives a stock Firefox, over WebDriver BiDi. From 1.65, Playwright needs a later one than ESR 153.
    return firefox.launch({
      channel: "moz-firefox",
      executablePath: onPath("firefox-esr", "firefox"),
      firefoxUserPrefs: FIREFOX_OFFLINE,
      // A release build ignores `services.settings.server` without it.
      env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
    });
  }
  return chromium.launch({
    executablePath: onPath("chromium"),
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
  });
}

function onPath(...names: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = names.flatMap((name) => folders.map((it) => join(it, name))).find(existsSync);
  if (!path) throw new Error(`there is no ${names.join(" or ")} on PATH`);
  return path;
}

export type PageOptions = BrowserContextOptions & { hasWebTransport?: boolean };

/** A new page, and the list to which its console errors and uncaught exceptions are added. */
export async function open(
  browser: Browser,
  url: string,
  { hasWebTransport = true, ...options }: PageOptions = {},
): Promise<[Page, string[]]> {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  if (!hasWebTransport) await page.addInitScript("delete globalThis.WebTransport");
  page.setDefaultTimeout(120_000);
  const errors: string[] = [];
  page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
  page.on("console", (message) => {
    if (message.type() === "error") errors.push(message.text());
  });
  await page.goto(url);
  return [page, errors];
}

/** A script that runs a module, and defines what it exports as `kenning`. By default that is the SDK. */
export function sdkScript(contents = `export * from "@kenning/client";`): string {
  const [sdk] = buildSync({
    stdin: { contents, resolveDir: import.meta.dirname },
    alias: { "@kenning/client": resolve(import.meta.dirname, "../../sdk/typescript/src/index.ts") },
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
