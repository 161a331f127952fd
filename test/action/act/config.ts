import { defineConfig } from "vitest/config";

/** It has no global set-up, which would rebuild dist/ under the feet of the other suites. */
export default defineConfig({
  test: { include: ["test/action/act/jobs.ts"], testTimeout: 300_000, hookTimeout: 300_000 },
});
