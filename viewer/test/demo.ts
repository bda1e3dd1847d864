import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

export const BINARY =
  process.env.KENNING ??
  resolve(
    import.meta.dirname,
    "../..",
    process.env.CARGO_TARGET_DIR ?? "target",
    "release/kenning",
  );

/** A running `kenning demo`. It stops by itself in the end, should a test be killed. */
export class Demo {
  private constructor(
    private readonly child: ChildProcess,
    private readonly announcement: string,
  ) {}

  get address(): string {
    return this.printed(/ws:\/\/(\S+)/);
  }

  /** The first group of this pattern, in what it printed as it started. */
  printed(pattern: RegExp): string {
    return pattern.exec(this.announcement)![1];
  }

  static async start(address = "127.0.0.1:0", ...flags: string[]): Promise<Demo> {
    const child = spawn(BINARY, ["demo", "--listen", address, "--seconds", "900", ...flags], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    await once(child, "spawn");
    return new Promise((resolve, reject) => {
      child.on("exit", (code) =>
        reject(new Error(`the demo exited with ${code} before it listened`)),
      );
      let announcement = "";
      createInterface(child.stdout).on("line", (line) => {
        announcement += `${line}\n`;
        if (line.includes("Ctrl-C")) resolve(new Demo(child, announcement));
      });
    });
  }

  /** Presses Ctrl-C, and gives the exit code. */
  async stop(): Promise<number | null> {
    if (this.child.kill("SIGINT")) await once(this.child, "exit");
    return this.child.exitCode;
  }
}
