import { mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, expect, test } from "vitest";
import { parseOperator } from "../../src/config/load.ts";
import { openMirror } from "../../src/git/mirror.ts";
import { connectGitHub } from "../../src/github/client.ts";
import { parseEvent } from "../../src/github/events/parse.ts";
import { recheck } from "../../src/run/asks/recheck.ts";
import { Session } from "../../src/session/session.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";

const hub = await startCheckedGitHub();
afterEach(() => hub.verify());
afterAll(() => hub.close());

const [FIRST, SECOND] = ["aaaaaaaa", "bbbbbbbb"];

/** An open run on a pull request, with two asks in review threads. The first one's pattern covers the second. */
async function parked() {
  const repo = hub.createRepository({ roles: { lead: "write" } });
  const pull = repo.openPullRequest({ files: { "a.txt": "a\n" } });
  const minted = hub.mintToken();
  const token = async () => minted;
  const data = mkdtempSync(join(hub.folder, "data-"));
  const session = await Session.open({ read: async () => [], append: async () => {} });
  const desk = {
    github: connectGitHub({ repository: repo, apiUrl: hub.url, token, self: async () => ({ login: "bot" }) }),
    operator: parseOperator({}),
    lease: { repository: repo },
    openMirror: ({ cloneUrl: url }) => openMirror({ folder: join(data, "mirror.git"), url, token, env: process.env }),
    session,
    data,
  };
  const prepare = (policy) => session.record({ type: "run.prepared", start: { policy, commit: pull.head } });
  await session.startRun({});
  await prepare(repo.commits()[0].sha);

  const comments = [FIRST, SECOND].map((body) => ({ path: "a.txt", line: 1, body }));
  const threads = pull.review({ by: "countersign[bot]", comments });
  for (const { id, body: ask } of threads) {
    const items = [{ permission: "bash", subject: `touch ${ask}`, always: "touch *" }];
    const comment = { kind: "review-comment", id, createdAt: "2020-01-01T00:00:00Z" };
    await session.record({ type: "ask.opened", ask: { id: ask, items } }, { type: "ask.posted", ask, comment });
  }

  /** Journals the newest webhook as the first ask's `always`, which releases the second. */
  async function journal(more = {}) {
    const { event, payload } = hub.webhooks.deliveries.findLast(
      ({ event, payload }) => parseEvent(event, payload, { slug: "countersign" }).request,
    );
    const { request } = parseEvent(event, payload, { slug: "countersign" });
    await session.record(
      { type: "ask.answered", ask: FIRST, verdict: "always", by: "lead", request, ...more },
      { type: "ask.answered", ask: SECOND, verdict: "approve", by: "lead", releasedBy: FIRST },
    );
  }
  const verdicts = () => [...session.run.asks.values()].map(({ answer }) => answer.verdict);
  return { repo, pull, threads, desk, session, prepare, journal, verdicts };
}

const by = "lead";

test.each([
  ["a comment with the id", ({ pull }) => pull.comment(`@countersign always ${FIRST}`, { by })],
  ["a comment without it", ({ pull }) => pull.comment("/agent always", { by })],
  ["a review", ({ pull }) => pull.review({ body: `/agent always ${FIRST}`, by })],
  ["a bare word in the ask's thread", ({ pull, threads }) => pull.reply(threads[0], "Always.", { by })],
])("an approval given by %s holds, though the default branch has moved on", async (_, answer) => {
  const scene = await parked();
  answer(scene);
  await scene.journal();
  scene.repo.push({ "later.txt": "" });

  expect(await recheck(scene.desk)).toBeUndefined();
  expect(scene.verdicts()).toEqual(["always", "approve"]);
  expect(scene.session.grants).toEqual([{ permission: "bash", pattern: "touch *", by }]);
  expect(readdirSync(join(scene.desk.data, "runs"))).toEqual([]);
});

async function expectRevoked({ desk, session, verdicts }, reason) {
  const objection = await recheck(desk);
  expect(verdicts()).toEqual(["withdrawn", "withdrawn"]);
  expect(session.grants).toEqual([]);
  expect(session.revoked.map((event) => event.reason)).toEqual([
    expect.stringContaining(reason),
    expect.stringContaining("released it does not hold"),
  ]);
  return objection;
}

const configure = (text) => (scene) => scene.repo.push({ ".github/agent.yml": text });
const edit = ({ pull }, reply) => {
  hub.advanceClock(2000);
  pull.editComment(reply, `${reply.body}\n\nOn reflection…`);
};

test.each([
  ["is gone", ({ pull }, reply) => pull.deleteComment(reply)],
  ["was edited", edit],
  ["may no longer answer", ({ repo }) => repo.setRole(by, "triage")],
  ["may no longer answer", configure("approvers: admin")],
  ["cannot be read", configure("approvers: [")],
])("an approval is revoked after a change on GitHub: %s", async (reason, change) => {
  const scene = await parked();
  const reply = scene.pull.comment("/agent always", { by });
  await scene.journal();
  change(scene, reply);
  expect(await expectRevoked(scene, reason)).toBeUndefined();
});

test.each([
  ["another verdict", "does not give", ({ pull }) => pull.comment("/agent approve", { by })],
  ["another ask's id", "does not give", ({ pull }) => pull.comment(`/agent always ${SECOND}`, { by })],
  ["another ask's thread", "does not give", ({ pull, threads }) => pull.reply(threads[1], "always", { by })],
  ["another person's reply", "someone else's", ({ pull }) => pull.comment("/agent always", { by: "reader" })],
  ["no reply", "is gone", ({ pull }) => pull.comment("/agent always", { by }), { request: undefined }],
])("an approval that rests on %s is revoked", async (_, reason, answer, more = {}) => {
  const scene = await parked();
  answer(scene);
  await scene.journal(more);
  await expectRevoked(scene, reason);
});

test("a run whose rules are not from the default branch cannot go on", async () => {
  const scene = await parked();
  scene.pull.comment("/agent always", { by });
  await scene.journal();
  await scene.prepare(scene.pull.head);
  expect(await expectRevoked(scene, "not in the default branch's history")).toContain("cannot go on");
});
