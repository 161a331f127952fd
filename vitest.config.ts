import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/fixtures/**"],
    // Without credentials, the AWS chain would ask the instance metadata address.
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    maxWorkers: "100%",
    globalSetup: ["test/support/build.ts"],
    // These only catch a hang: real git, databases and containers are slow on a busy machine.
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});
