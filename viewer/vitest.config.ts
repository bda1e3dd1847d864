import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Each file starts a demo, a browser or both, and one of those is enough for a small machine.
    fileParallelism: false,
    testTimeout: 90_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
