import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { mkdtempSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** PEM files from OpenSSL that a browser takes by hash, so that a demo can restart with the same. */
export class Certificate {
  readonly flags: string[];
  readonly hash: string;
  readonly #folder = mkdtempSync(join(tmpdir(), "kenning-certificate-"));

  constructor() {
    const [chain, key] = [join(this.#folder, "chain.pem"), join(this.#folder, "key.pem")];
    const request =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test";
    execFileSync("openssl", [...request.split(" "), "-out", chain, "-keyout", key], {
      stdio: "pipe",
    });
    this.flags = ["--cert", chain, "--key", key];
    this.hash = new X509Certificate(readFileSync(chain)).fingerprint256.replaceAll(":", "");
  }

  remove(): Promise<void> {
    return rm(this.#folder, { recursive: true });
  }
}
