import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { serverSecrets } from "../../src/server/settings.ts";
import { createRedactor } from "../../src/transcript/redact.ts";

test("the server's own credentials are masked, in the form that registration saves", () => {
  const pem = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" });
  const env = {
    PRIVATE_KEY: Buffer.from(pem).toString("base64"),
    WEBHOOK_SECRET: "dummy-webhook-secret",
    DATABASE_URL: "postgres://app:dummy-password@db.example.com/app",
    REDIS_URL: "redis://localhost:6379",
  };
  const file = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  expect(file.map(createRedactor(serverSecrets(env)).text)).toEqual([
    "PRIVATE_KEY=[redacted]",
    "WEBHOOK_SECRET=[redacted]",
    "DATABASE_URL=[redacted]",
    "REDIS_URL=redis://localhost:6379",
  ]);
});
