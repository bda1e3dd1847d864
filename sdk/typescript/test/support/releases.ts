import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../../../", import.meta.url));

/** The folder of each release. */
export const RELEASES = readdirSync(join(ROOT, "released")).map((version) =>
  join(ROOT, "released", version),
);
