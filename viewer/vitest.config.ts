import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  // As in tsconfig.json, whose paths Vite does not read.
  resolve: {
    alias: {
      "@kenning/client": fileURLToPath(new URL("../sdk/typescript/src/index.ts", import.meta.url)),
    },
  },
  test: {
    include: [mode === "pictures" ? "pictures.ts" : "test/*.test.ts"],
    // Each file starts a demo, a browser or both, and one of those is enough for a small machine.
    fileParallelism: false,
    // Limits that only a hang reaches, even on a busy machine.
    testTimeout: 240_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 60_000 } },
  },
}));
