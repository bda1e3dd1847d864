import { execFileSync } from "node:child_process";
import { type Browser, chromium, type Page } from "playwright-core";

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
