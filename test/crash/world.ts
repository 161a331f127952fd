import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { parseOperator } from "../../src/config/load.ts";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { openMirror } from "../../src/git/mirror.ts";
import { connectGitHub } from "../../src/github/client.ts";
import { parseEvent } from "../../src/github/events/parse.ts";
import { openModel } from "../../src/model/providers.ts";
import { admit } from "../../src/run/admit.ts";
import { attend } from "../../src/run/attend.ts";
import { noEngine } from "../../src/sandbox/engines/none.ts";
import { openFileJournal } from "../../src/session/file-journal.ts";
import { createRedactor } from "../../src/transcript/redact.ts";
import { askIds } from "../support/asks.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";

/**
 * One repository, its session, and workers that run the real `admit` and `attend` on them.
 *
 * After each write that outlives a worker, `points` gets the way back to that moment. Going back and starting a new
 * worker, in an empty data folder, is a crash there: nothing that the old one did afterwards has happened.
 */
export async function openWorld(files, alterReply = (reply) => reply) {
  const [github, model] = await Promise.all([startCheckedGitHub(), startScriptedModel()]);
  const folder = await mkdtemp(join(tmpdir(), "countersign-crash-"));
  onTestFinished(() => Promise.all([github.close(), model.close(), rm(folder, { recursive: true, force: true })]));
  const repo = github.createRepository({ files });
  const repository = { id: repo.id, owner: repo.owner, name: repo.name, installation: repo.installation };
  const token = github.mintToken({ repository });
  const env = { PATH: process.env.PATH, OPENAI_BASE_URL: model.url, OPENAI_API_KEY: model.key };
  const operator = await parseOperator({ model: "openai-compatible/scripted", env });
  /** A file outside the workspace, so what a command adds to it survives the worker. */
  const marks = join(folder, "marks");
  const readMarks = () => (existsSync(marks) ? readFileSync(marks, "utf8") : "");
  const readRefs = () => repo.git("for-each-ref", "--format=update %(refname) %(objectname)");
  const store = { deliveries: [], inbox: [], settled: new Set(), entries: [], blobs: new Map(), threads: new Set() };
  const warnings = [];
  let points: { name: string; rewind(): void }[] | undefined;

  function passed(name) {
    if (!points) return;
    const [rewindObjects, refs, marked] = [remember([store, repo.state]), readRefs(), readMarks()];
    const rewind = () => {
      rewindObjects();
      repo.state.git.run(["update-ref", "--stdin"], Buffer.from(readRefs().replace(/^update (\S+).*/gm, "delete $1")));
      repo.state.git.run(["update-ref", "--stdin"], Buffer.from(refs));
      writeFileSync(marks, marked);
    };
    points.push({ name, rewind });
  }

  const { fetch } = globalThis;
  const spy = vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init) => {
    const response = await fetch(url, init);
    const [, path] = String(url).split(`${github.url}/repos/${repo.fullName}`);
    if (path && init.method !== "GET") passed(`${init.method} ${path.replace(/\d+/g, "N")}`);
    return response;
  });
  onTestFinished(() => spy.mockRestore());
  github.onChange(({ event, branch }) => event === "push" && queueMicrotask(() => passed(`push ${branch}`)));

  const engine = noEngine(env);
  const watchedEngine = {
    ...engine,
    start(spec) {
      const sandbox = engine.start(spec);
      const call = sandbox.call.bind(sandbox);
      sandbox.call = (method, ...rest) =>
        call(method, ...rest).finally(() => method === "process.run" && passed(method));
      return sandbox;
    },
  };
  const note = ({ err }, message) => warnings.push(`${message}: ${err?.stack}`);
  const workshop = (data) => ({
    operator,
    data,
    engine: watchedEngine,
    redactor: createRedactor([model.key]),
    log: { info() {}, warn: note, error: note },
    github: connectGitHub({
      repository,
      apiUrl: github.url,
      token: async () => token,
      self: async () => ({ login: `${github.app.slug}[bot]` }),
    }),
    openMirror: ({ cloneUrl: url }) => openMirror({ folder: join(data, "mirror"), url, token: async () => token, env }),
    async openModel(id, settings) {
      const opened = await openModel(id, { env, settings });
      return { ...opened, reply: (...args) => opened.reply(...args).then(alterReply) };
    },
  });

  const sessions = {
    async post(_, request) {
      if (store.inbox.some(({ key }) => key === request.key)) return;
      store.inbox.push(request);
      store.threads.add(request.thread);
      passed(`inbox ${request.intent}`);
    },
    has: async (_, thread) => store.threads.has(thread),
    read: async () => [...store.entries],
  };

  const leaseOn = (journal) => ({
    session: "crashing",
    repository,
    signal: new AbortController().signal,
    journal: {
      ...journal,
      async append(entries) {
        await journal.append(entries);
        store.entries.push(...entries);
        passed(entries.map(({ type }) => type).join(" + "));
      },
      async putBlob(name, bytes) {
        await journal.putBlob(name, bytes);
        store.blobs.set(name, bytes);
        passed("blob");
      },
    },
    inbox: {
      pending: async () => store.inbox.filter(({ key }) => !store.settled.has(key)),
      async settle(key) {
        if (store.settled.has(key)) return;
        store.settled.add(key);
        passed("settle");
      },
      watch: () => () => {},
    },
    async follow(thread) {
      store.threads.add(thread);
      passed("follow");
    },
  });

  /** Someone acts on GitHub, and the webhooks for it are stored. */
  function person(act) {
    const before = github.webhooks.deliveries.length;
    act();
    const triggers = github.webhooks.deliveries
      .slice(before)
      .map(({ event, payload }) => parseEvent(event, payload, { slug: github.app.slug }));
    store.deliveries.push(...triggers.filter(({ kind }) => kind !== "ignore"));
  }

  /** A new worker does all that is to be done. Whenever it rests, `onRest` is called and an open ask is approved. */
  async function work(thread, onRest = () => {}) {
    const data = await mkdtemp(join(folder, "worker-"));
    const journal = await openFileJournal(join(data, "session"));
    await journal.append(store.entries);
    for (const [name, bytes] of store.blobs) await journal.putBlob(name, bytes);
    try {
      for (const approved = new Set(); ; ) {
        for (; store.deliveries.length > 0; store.deliveries.shift()) {
          await admit(workshop(data), sessions, store.deliveries[0]);
        }
        await attend(workshop(data), leaseOn(journal));
        onRest();
        const [ask] = askIds(thread.replies());
        if (!ask || approved.has(ask)) return;
        approved.add(ask);
        person(() => thread.comment(`/agent approve ${ask}`));
      }
    } finally {
      await journal.close();
      await rm(data, { recursive: true });
    }
  }

  /** Has a request carried out undisturbed, and gives the points that this passed. */
  async function pointsOf(thread, request) {
    const found = [];
    person(() => thread.comment(request));
    points = found;
    await work(thread);
    points = undefined;
    return found;
  }

  return { github, model, repo, store, marks, readMarks, warnings, person, work, pointsOf };
}

/** Gives the way to put everything that `root` reaches back as it is now, in place. */
function remember(root) {
  const undo = new Map();
  (function visit(value) {
    if (typeof value !== "object" || !value || undo.has(value) || ArrayBuffer.isView(value)) return;
    const isCollection = value instanceof Map || value instanceof Set;
    const members = isCollection ? [...value.entries()] : Object.entries(value);
    undo.set(value, () => {
      if (isCollection) {
        value.clear();
        for (const [key, member] of members) (value.set ?? value.add).call(value, key, member);
        return;
      }
      if (Array.isArray(value)) value.length = 0;
      for (const key of Object.keys(value)) delete value[key];
      Object.assign(value, Object.fromEntries(members));
    });
    for (const [, member] of members) visit(member);
  })(root);
  return () => {
    for (const restore of undo.values()) restore();
  };
}
