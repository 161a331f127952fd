import { createHmac, generateKeyPairSync, randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { describe, onTestFinished, vi } from "vitest";
import { startService } from "../../src/server/service.ts";
import { readSettings } from "../../src/server/settings.ts";
import { describeWith } from "../support/needs.ts";
import { hasServers, preparedDataFolder, serverBackends } from "../support/stores.ts";

export const repository = { id: 5_000_000_000, owner: "example", name: "widgets", installation: 7 };
export const quiet = { info() {}, warn() {}, error() {} };
export const credentials = {
  APP_ID: "1",
  WEBHOOK_SECRET: "dummy-secret",
  COUNTERSIGN_METRICS_TOKEN: "dummy-metrics-token",
  PRIVATE_KEY: generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" }),
};

export function request(key, thread = 1, text = "fix it") {
  const origin = { kind: "thread", url: "https://example.com/1" };
  return { key, thread, text, intent: "task", author: { login: "maintainer", id: 1 }, origin };
}

export function until(check) {
  return vi.waitFor(check, { timeout: 60_000, interval: 20 });
}

export async function embeddedStorage() {
  const data = await preparedDataFolder();
  onTestFinished(() => rm(data, { recursive: true, force: true }));
  return { COUNTERSIGN_DATA: data };
}

export function describeWithServers(name, suite) {
  describeWith("PostgreSQL and Redis", hasServers, name, suite);
}

/** Runs a suite on both kinds of storage. It is given the way to get the settings for a new one. */
export function describeOnBoth(name, suite) {
  describe(`${name}, embedded`, () => suite(embeddedStorage));
  describeWithServers(`${name}, on servers`, () => suite(serverBackends));
}

/** A service whose payloads are `{ request }`. Unless told otherwise it posts each, then settles it into `done`. */
export async function start(env, handlers = {}, role = "all") {
  const done = [];
  const settings = readSettings({ ...credentials, HOST: "127.0.0.1", PORT: "0", LOG_LEVEL: "silent", ...env }, role);
  const service = await startService(settings, async () => ({
    parse: (name, { request }) =>
      request ? { kind: "request", repository, request, reason: name } : { kind: "ignore", reason: name },
    admit: (trigger, sessions) => sessions.post(trigger.repository, trigger.request),
    async attend({ inbox }) {
      for (const { key } of await inbox.pending()) {
        done.push(key);
        await inbox.settle(key);
      }
      return {};
    },
    ...handlers,
  }));
  onTestFinished(() => service.close());
  return { ...service, done, send: (request, options) => deliver(service.url, JSON.stringify({ request }), options) };
}

export async function deliver(url, body, options = {}) {
  const { id = randomUUID(), event = "issue_comment", secret = credentials.WEBHOOK_SECRET, headers } = options;
  const response = await fetch(`${url}/api/github/webhooks`, {
    method: "POST",
    body,
    headers: {
      "content-type": "application/json",
      "x-github-delivery": id,
      "x-github-event": event,
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
      ...headers,
    },
  });
  await response.text();
  return response.status;
}
