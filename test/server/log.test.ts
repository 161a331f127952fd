import { generateKeyPairSync } from "node:crypto";
import { PassThrough } from "node:stream";
import pino from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { openLog } from "../../src/server/log.ts";
import { readSettings } from "../../src/server/settings.ts";

const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs8", format: "pem" });
const env = {
  APP_ID: "1",
  PRIVATE_KEY: key,
  WEBHOOK_SECRET: 'dummy "webhook" secret',
  DATABASE_URL: "postgres://app:dummy%40database@db.example.com/app",
  REDIS_URL: "redis://cache.example.com?password=dummy-redis",
};
const secrets = [key.split("\n")[5], env.WEBHOOK_SECRET, "dummy@database", "dummy-redis", "dummy-model-key"];

test.for(["json", "pretty"])("no secret reaches a %s log, from a message, a field or an error", async (format) => {
  let written = "";
  const output = new PassThrough().on("data", (chunk) => (written += chunk));
  const destination = vi.spyOn(pino, "destination").mockReturnValue(output);
  onTestFinished(() => destination.mockRestore());

  const log = await openLog(readSettings({ ...env, LOG_FORMAT: format }, "all"), ["dummy-model-key"]);
  const text = secrets.join(" and ");
  const err = new Error(`Failed: ${text}`, { cause: new Error(env.DATABASE_URL) });
  log.child({ session: text }).error({ err, nested: [{ text }] }, `Said ${text}`);
  await vi.waitFor(() => expect(written).toContain("Said"));

  expect(written).toContain(`Failed: ${secrets.map(() => "[redacted]").join(" and ")}`);
  expect(written).toContain("db.example.com");
  expect(written).not.toContain("dummy");
  expect(written).not.toContain(secrets[0]);
});
