import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/fixtures/**"],
    globalSetup: ["test/support/build.ts"],
    // These only catch a hang: real git, databases and containers are slow on a busy machine.
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});
