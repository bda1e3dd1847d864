import { defineConfig } from "vitest/config";

export default defineConfig({
  // A limit that only a hang reaches, even on a busy machine.
  test: { testTimeout: 120_000 },
});
