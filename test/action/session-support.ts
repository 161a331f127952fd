import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, afterEach } from "vitest";
import { visit } from "../../action/session/visit.ts";
import { openMirror } from "../../src/git/mirror.ts";
import { connectGitHub } from "../../src/github/client.ts";
import { parseEvent } from "../../src/github/events/parse.ts";
import { admit } from "../../src/run/admit.ts";
import { Session } from "../../src/session/session.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { git, gitEnv, tempFolder } from "../support/git.ts";

const BOT = "github-actions[bot]";
const PACE = { heartbeatMs: 300, coalesceMs: 20, staleMs: 60_000, watchMs: 50, pollMs: 50, retryMs: 5 };
const quiet = () => {};

/** Stands before the fake's API, and adds GitHub's ETags and its answer to whether something was edited. */
async function startFront(hub) {
  const front = { url: "", statuses: [], close: quiet };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.url === "/graphql") {
      const { id } = JSON.parse(body).variables;
      const edited = hub.webhooks.deliveries.some(
        ({ payload }) =>
          payload.changes?.body && (payload.comment ?? payload.issue ?? payload.pull_request).node_id === id,
      );
      response.setHeader("content-type", "application/json");
      return response.end(JSON.stringify({ data: { node: { lastEditedAt: edited ? "2026-01-01T00:00:00Z" : null } } }));
    }
    const { method, headers } = request;
    const init = { method, headers: { authorization: headers.authorization }, body: body || undefined };
    const answer = await fetch(hub.url + request.url, init);
    const content = await answer.text();
    const etag = `"${createHash("sha1").update(content).digest("hex")}"`;
    const status = headers["if-none-match"] === etag ? 304 : answer.status;
    front.statuses.push(status);
    const link = answer.headers.get("link");
    response.writeHead(status, { etag, "content-type": "application/json", ...(link && { link }) }).end(content);
  }).listen(0, "127.0.0.1");
  server.keepAliveTimeout = 0;
  await once(server, "listening");
  front.url = `http://127.0.0.1:${server.address().port}`;
  front.close = () => server.close().closeAllConnections();
  return front;
}

/** Makes each task a run of its own, in which `during` does the work. */
export function runs(during = async (_session, _lease, _request) => {}) {
  return async (lease) => {
    const session = await Session.open(lease.journal);
    for (;;) {
      if (session.run && !session.run.closed) {
        await during(session, lease, session.run.requests[0]);
        if (session.run.parked) return {};
        await session.record({ type: "run.closed" });
      }
      const [request] = await lease.inbox.pending();
      if (!request) return {};
      if (request.intent === "task" && !session.handled.has(request.key)) await session.startRun({ request });
      if (request.intent === "reset") await session.record({ type: "history.reset" });
      await lease.inbox.settle(request.key);
    }
  };
}

export function tasks({ entries }) {
  return entries.filter(({ type }) => type === "run.started").map(({ request }) => request.text);
}

/** Gives the way to make a repository whose jobs visit its threads. */
export async function useJobs() {
  const hub = await startCheckedGitHub();
  const front = await startFront(hub);
  let count = 0;
  afterEach(() => hub.verify());
  afterAll(async () => {
    front.close();
    await hub.close();
  });

  return () => {
    const repo = hub.createRepository({ name: `project-${++count}` });
    const repository = { id: repo.id, owner: repo.owner, name: repo.name };
    const minted = hub.mintToken({ repository, as: BOT });
    const token = async () => minted;
    const client = () => connectGitHub({ repository, apiUrl: front.url, token, self: async () => ({ login: BOT }) });
    const bare = bareFolder(hub.folder, repo);
    const admitted = [];

    /** The request in the first webhook that `act` causes, or the first of several that has one. */
    function event(act) {
      const from = hub.webhooks.deliveries.length;
      act();
      const triggers = hub.webhooks.deliveries
        .slice(from)
        .map(({ event, payload }) => parseEvent(event, payload, { slug: "countersign" }));
      return triggers.find(({ kind }) => kind === "request").request;
    }

    async function job(trigger, { pace = {}, ...options } = {}) {
      const folder = tempFolder();
      const github = client();
      return visit({
        github,
        repository,
        mirror: await openMirror({ folder: join(folder, "mirror"), url: repo.cloneUrl, token, env: process.env }),
        folder,
        secret: "a dummy passphrase",
        slug: "countersign",
        trigger,
        signal: new AbortController().signal,
        log: { info: quiet, warn: quiet, error: quiet },
        pace: { ...PACE, ...pace },
        admit(request, sessions) {
          admitted.push(request.key);
          const desk = { github, operator: { settings: {} }, redactor: { entries: (entries) => entries } };
          return admit(desk, sessions, { repository, request });
        },
        attend: runs(),
        ...options,
      });
    }

    return {
      hub,
      front,
      repo,
      repository,
      bare,
      admitted,
      client,
      event,
      job,
      say: (thread, body, options) => event(() => thread.comment(body, options)),
      refs: () => git(bare, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/agent").split("\n").filter(Boolean),
      tip: (thread) => git(bare, "rev-parse", `refs/agent/sessions/${thread.number}`),
      raw: (args, input) => execFileSync("git", args, { cwd: bare, env: gitEnv, input, maxBuffer: 2 ** 28 }),
    };
  };
}

function bareFolder(folder, repo) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith(".git"));
  return join(
    folder,
    paths.find((path) => path.endsWith(`${repo.name}.git`) || path.endsWith(`${repo.id}.git`)),
  );
}
