import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { Probot } from "probot";
import { expect, onTestFinished, test, vi } from "vitest";
import { openApp } from "../../src/github/app.ts";

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

async function openAt(status, body) {
  const server = createServer((_, response) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body)),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  const pem = privateKey.export({ type: "pkcs8", format: "pem" });
  const probot = await new Probot({ appId: 1, privateKey: pem, baseUrl, logLevel: "fatal" }).ready();
  const warn = vi.spyOn(probot.log, "warn");
  const { slug } = await openApp(probot, baseUrl);
  return { slug, warnings: warn.mock.calls.flat() };
}

test("the App goes by the name that GitHub gives", async () => {
  expect(await openAt(200, { slug: "acme-agent" })).toEqual({ slug: "acme-agent", warnings: [] });
});

test.each([
  [404, { message: "Not Found" }],
  [200, {}],
])("an address that does not name the App (%i) is a warning", async (status, body) => {
  const warnings = [expect.stringContaining("GITHUB_API_URL")];
  expect(await openAt(status, body)).toEqual({ slug: "countersign", warnings });
});

test.each([
  [404, { message: "Integration not found" }],
  [401, { message: "A JSON web token could not be decoded" }],
])("credentials that GitHub refuses (%i) stop the start", async (status, body) => {
  await expect(openAt(status, body)).rejects.toThrow("Check APP_ID");
});
