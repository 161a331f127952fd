import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { postTo } from "../../src/demo/github/webhooks.ts";
import { runs, says } from "../../src/demo/model/steps.ts";
import { startServer } from "../../src/server/server.ts";
import { describeWithServers } from "../queue/harness.ts";
import { inProcess } from "../support/entrances.ts";
import { play } from "../support/scenario.ts";
import { serverBackends } from "../support/stores.ts";
import { operator, range, TOKEN, textOf, watch } from "./reader.ts";

const SECRET = "only the worker knows";
const env = { COUNTERSIGN_API_TOKEN: TOKEN, COUNTERSIGN_PUBLIC_URL: "https://agent.example.com" };

async function webAndWorker(shared) {
  const web = await startServer(shared, "web");
  const worker = await startServer({ ...shared, ANTHROPIC_API_KEY: SECRET }, "worker");
  return {
    url: web.url,
    deliver: postTo(`${web.url}/api/github/webhooks`),
    idle: web.idle,
    restart: web.close,
    close: () => worker.close().finally(web.close),
  };
}

async function story({ issue, model, entrance, data, settle, until }) {
  const wait = (name) => `until test -e ${join(data, name)}; do sleep 0.05; done`;
  model.script(runs(`printf 'It is only the '; ${wait("a")}; printf 'worker knows! '; ${wait("b")}`), says("Done."));
  await issue.comment("/agent say it");
  const linked = /\(https:\/\/agent\.example\.com(\/sessions\/[\w-]+)(\?link=[\w.-]+)\)/;
  const [, page, link] = await until(() => issue.replies().at(-1).match(linked));

  const events = `${entrance.url}/api${page}/events`;
  const [seen, reader] = [await watch(events, operator), await watch(events + link)];
  await until(() => textOf(seen.deltas) === "It is ");
  await writeFile(join(data, "a"), "");
  await until(() => textOf(seen.deltas).includes("!"));
  expect(textOf(seen.deltas)).toBe("It is [redacted]! ");
  await writeFile(join(data, "b"), "");
  await settle();
  await until(() => seen.entries.at(-1).type === "run.closed");
  expect(seen.ids).toEqual(range(1, seen.entries.length));
  expect(seen.entries.find(({ type }) => type === "call.finished").output).toContain("It is [redacted]!");
  expect(seen.raw).not.toContain(SECRET);
  await until(() => reader.ids.length === seen.ids.length);
  expect(reader.raw).not.toContain("It is");
  expect(issue.replies().at(-1)).toMatch(linked);

  expect((await fetch(`${entrance.url}/api/overview${link}`)).status).toBe(401);
  const overview = await (await fetch(`${entrance.url}/api/overview`, { headers: operator })).json();
  expect(overview.runs).toMatchObject([{ state: "finished", steps: 2, thread: issue.number }]);
  await entrance.restart();
  await until(() => seen.ended);
}

test("the status comment links to the run as it streams, and a shutdown ends the stream", () =>
  play({ env: { ...env, ANTHROPIC_API_KEY: SECRET }, entrance: inProcess }, story));

describeWithServers("with web and worker apart", () => {
  test("the same holds, for a secret that the web process does not know", () =>
    play({ env: async () => ({ ...env, ...(await serverBackends()) }), entrance: webAndWorker }, story));
});
