import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/order.ts";

declare module "vitest" {
  interface ProvidedContext {
    entrance?: "action";
  }
}

/** The conversations that are held twice: with the App, and with the Action. */
const CONVERSATIONS = "test/scenarios/{agents,asks,controls,issue,publish-gate,pull-request,triggers}.test.ts";

const common = {
  exclude: ["test/fixtures/**"],
  isolate: false,
  setupFiles: ["test/support/after-file.ts"],
  // Vitest empties every other style sheet.
  css: { include: [/\.css\?raw$/] },
  // Without credentials, the AWS chain would ask the instance metadata address.
  env: { AWS_EC2_METADATA_DISABLED: "true" },
  // These only catch a hang: real git, databases and containers are slow on a busy machine.
  testTimeout: 120_000,
  hookTimeout: 180_000,
};

export default defineConfig({
  test: {
    // Scenarios spend part of their time waiting. Vitest would cap a percentage at the number of cores.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: LongestFirst },
    globalSetup: ["test/support/build.ts"],
    projects: [
      { test: { ...common, name: "main", include: ["test/**/*.test.ts"] } },
      { test: { ...common, name: "action", include: [CONVERSATIONS], provide: { entrance: "action" } } },
    ],
  },
});
