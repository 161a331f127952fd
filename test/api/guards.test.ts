import { rm } from "node:fs/promises";
import { eq } from "drizzle-orm";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { localBroadcast } from "../../queue/broadcast.ts";
import { createClient } from "../../src/client/index.ts";
import { apiRoutes } from "../../src/server/api/routes.ts";
import { listen } from "../../src/server/listen.ts";
import { readSettings } from "../../src/server/settings.ts";
import { Session } from "../../src/session/session.ts";
import { findListed } from "../../src/store/directory.ts";
import { openEmbedded } from "../../src/store/embedded.ts";
import { isConfidential, spendByRepository } from "../../src/store/runs.ts";
import { sessions } from "../../src/store/schema.ts";
import { sqlJournal } from "../../src/store/sql-journal.ts";
import { createRedactor } from "../../src/transcript/redact.ts";
import { credentials, quiet, repository, request } from "../queue/harness.ts";
import { operator, TOKEN } from "../stream/reader.ts";
import { preparedDataFolder } from "../support/stores.ts";

const usage = { input: 1, output: 1, reasoning: 0, cacheRead: 0, cacheWrite: 0 };
const asJson = { ...operator, "content-type": "application/json" };
let data: string;
let database: Awaited<ReturnType<typeof openEmbedded>>;
const id = "original";

function routes(env: object = { COUNTERSIGN_API_TOKEN: TOKEN }) {
  const settings = readSettings({ ...credentials, ...env }, "all");
  const closing = new AbortController().signal;
  const redactor = createRedactor(["the web's secret"]);
  return apiRoutes({ database, settings, redactor, closing, log: quiet, broadcast: localBroadcast(), posted() {} });
}

const get = async (path: string) => (await routes().request(`/api/${path}`, { headers: operator })).json();

beforeAll(async () => {
  data = await preparedDataFolder();
  database = await openEmbedded(data);
  await database.db.insert(sessions).values({ id, repository });
  const alone = (work) => database.transaction(async (tx) => work(tx, await findListed(tx, id)));
  const session = await Session.open(
    sqlJournal(database.db, { id, repository }, { fenced: alone, ours: eq(sessions.id, id) }),
  );
  await session.startRun({ request: request("first", 1) });
  const files = ["open.txt", "held.txt"].map((path) => ({ path, status: "added", diff: "+the web's secret" }));
  await session.record(
    { type: "run.prepared", model: "m", engine: "none", transcript: "store" },
    { type: "step", model: "m", agent: "build", ms: 1, parts: [], finish: "stop", usage, cost: 2 },
    { type: "checkpoint", tree: "a", after: 3, patch: { calls: [], files, omitted: 0 } },
    { type: "change.gated", withheld: [{ path: "held.txt", reason: "Denied." }] },
  );
}, 120_000);
afterAll(async () => {
  await database.close();
  await rm(data, { recursive: true, force: true });
});

test("the document describes every call of the client, and none of its routes opens without the token", async () => {
  const { paths } = await get("openapi.json");
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { operationId }]) => ({ path, method, operationId })),
  );
  const calls = Object.keys(createClient({ url: "", token: "" }));
  expect(operations.map(({ operationId }) => operationId)).toEqual(expect.arrayContaining(calls));

  const [open, closed] = [routes(), routes({})];
  for (const { path, method } of operations) {
    const address = path.replaceAll(/\{\w+\}/g, id);
    const answers = await Promise.all([
      open.request(address, { method }),
      open.request(address, { method, headers: { authorization: "Bearer wrong" } }),
      closed.request(address, { method, headers: operator }),
    ]);
    expect(
      answers.map(({ status }) => status),
      path,
    ).toEqual([401, 401, 401]);
  }
});

test.each([
  ["?limit=0", 400, "limit"],
  ["?cursor=unknown", 400, "cursor"],
  ["/unknown", 404, "no such session"],
  ["/a%00b", 400, "id"],
  ["/ID/messages?after=-1", 400, "after"],
  ["/ID/messages?child=unknown", 404, "no such child"],
  ["/ID/diffs?run=unknown", 404, "no such run"],
])("GET %s is refused with %i", async (path, status, words) => {
  const response = await routes().request(`/api/sessions${path.replace("ID", id)}`, { headers: operator });
  expect([response.status, await response.json()]).toEqual([status, { error: expect.stringContaining(words) }]);
});

test.each(
  [
    ["prompt", '{"text":" "}', 400, "text", asJson],
    ["prompt", '{"text":"a","agent":"b"}', 400, "agent", asJson],
    ["prompt", "{", 400, "JSON", asJson],
    ["prompt", `{"text":"${"a".repeat(2 ** 20)}"}`, 413, "1 MiB", asJson],
    ["asks/0badf00d", '{"verdict":"reply"}', 400, "text", asJson],
    ["fork", '{"position":2}', 415, "Content-Type", operator],
  ].map(([path, body, status, words, headers]) => ({ path, body, status, words, headers })),
)(
  "POST $path is refused with $status, naming $words, and nothing is queued",
  async ({ path, body, status, words, headers }) => {
    const response = await routes().request(`/api/sessions/${id}/${path}`, { method: "POST", body, headers });
    expect([response.status, await response.json()]).toEqual([status, { error: expect.stringContaining(words) }]);
    expect((await get(`sessions/${id}`)).queued).toBe(0);
  },
);

test.each([
  ["before the gate", { headers: asJson, body: '{"position":4}' }],
  ["without a body", { headers: operator }],
  ["with an empty one", { headers: asJson }],
])("a fork made %s hides what the original hides, and spends nothing", async (_, init) => {
  const { url, close } = await listen(routes(), { host: "127.0.0.1", port: 0 });
  onTestFinished(close);
  const fork = await (await fetch(`${url}/api/sessions/${id}/fork`, { method: "POST", ...init })).json();
  for (const session of [id, fork.id]) {
    expect((await get(`sessions/${session}/diffs`)).diffs).toMatchObject([
      { files: ["open.txt", "held.txt"].map((path) => ({ path, diff: "+[redacted]" })) },
    ]);
  }
  expect(await isConfidential(database.db, fork.id)).toBe(true);
  expect(await spendByRepository(database.db)).toMatchObject([{ total: 2 }]);
});
