import { mkdtemp, readdir, readFile, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { Hono } from "hono";
import { expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../src/server/listen.ts";
import { startService } from "../../src/server/service.ts";
import { readSettings } from "../../src/server/settings.ts";
import { EVENTS } from "../../src/server/webhooks.ts";
import { credentials, deliver } from "../queue/harness.ts";

test("without credentials, the App is registered from app.yml and nothing else starts", async () => {
  const app = { id: 42, pem: credentials.PRIVATE_KEY, webhook_secret: "abc", html_url: "https://example.com/apps/x" };
  const github = await listen(
    new Hono().post("/app-manifests/good/conversions", (c) => c.json(app, 201)),
    { host: "127.0.0.1", port: 0 },
  );
  onTestFinished(() => github.close());
  const folder = await mkdtemp(join(tmpdir(), "registration-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const envFile = join(folder, ".env");
  const env = { HOST: "127.0.0.1", PORT: "0", GITHUB_API_URL: github.url, GH_ORG: "example", COUNTERSIGN_DATA: folder };
  const makeHandlers = vi.fn();
  const { url, registration, close } = await startService({ ...readSettings(env, "all"), envFile }, makeHandlers);
  onTestFinished(close);

  for (const address of [url, `${url}/probot?token=`, `${url}/probot?token=${"0".repeat(32)}`]) {
    const refused = await fetch(address);
    expect([refused.status, await refused.text()]).toEqual([403, expect.not.stringMatching(/state=|manifest/)]);
  }
  const page = await (await fetch(registration)).text();
  const action = new URL(page.match(/action="([^"]*)"/)[1]);
  expect(action.origin + action.pathname).toBe(`${github.url}/organizations/example/settings/apps/new`);
  const manifest = JSON.parse(page.match(/value="([^"]*)"/)[1].replaceAll("&quot;", '"'));
  expect(manifest).toMatchObject({
    public: false,
    default_events: EVENTS,
    hook_attributes: { url: `${url}/api/github/webhooks` },
  });
  expect(manifest.default_permissions).toEqual({
    actions: "read",
    checks: "write",
    statuses: "read",
    contents: "write",
    issues: "write",
    metadata: "read",
    pull_requests: "write",
  });
  const odd = await fetch(registration, { headers: { "x-forwarded-host": '"><script>' } });
  expect(await odd.text()).not.toContain("<script>");
  expect(await deliver(url, "{}")).toBe(503);

  const back = (code, state = action.searchParams.get("state")) =>
    fetch(`${manifest.redirect_url}?code=${code}&state=${state}`);
  expect((await back("good", "another")).status).toBe(400);
  expect((await back("expired")).status).toBe(502);
  expect(await (await back("good")).text()).toContain("https://example.com/apps/x/installations/new");
  expect((await back("good")).status).toBe(409);

  expect(readSettings(parseEnv(await readFile(envFile, "utf8")), "all").app).toMatchObject({
    id: 42,
    webhookSecret: "abc",
  });
  expect((await stat(envFile)).mode & 0o777).toBe(0o600);
  expect(await readdir(folder)).toEqual([".env"]);
  expect(makeHandlers).not.toHaveBeenCalled();
});
