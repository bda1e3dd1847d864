import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { BINARY } from "./demo.js";

/** Runs the arena until the test ends, and gives its page's URL. */
export async function startArena(...flags: string[]): Promise<string> {
  const server = spawn(join(dirname(BINARY), "arena"), ["--port", "0", ...flags]);
  onTestFinished(() => void server.kill());
  const [line] = (await once(createInterface(server.stdout), "line")) as [string];
  return /http:\S+/.exec(line)![0];
}
