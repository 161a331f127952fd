// One table of endings, held against every place that shows a run.
import { expect } from "vitest";
import { resultOf } from "../../action/outcome.ts";
import { AttachedView } from "../../src/cli/attach/view.ts";
import { createClient } from "../../src/client/index.ts";
import * as shapes from "../../src/client/shapes.ts";
import { fails, reports, runs, says, withUsage, writes } from "../../src/demo/model/steps.ts";
import { overviewSchema } from "../../src/server/api/overview.ts";
import { renderHtml } from "../../src/transcript/html/render.ts";
import { drawVerdict } from "../../src/transcript/html/runs.ts";
import { scrape } from "../observe/support.ts";
import { keptPatch, published } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const token = "a-dummy-token-that-is-long-enough-for-the-api";
const setting = {
  env: { COUNTERSIGN_API_TOKEN: token },
  config: { models: { "openai-compatible/scripted": { price: { input: 10, output: 0 } } } },
  files: {
    ".github/agent.yml":
      "verify: ['! grep broken a.txt']\nproof: { repairs: 0 }\nbudget: { steps: 3 }\npermission: { budget: deny }\n",
    "a.txt": "one\n",
  },
};
const fixes = writes("a.txt", "fixed\n");
const done = reports("Fix the file", "It was wrong.");
const ends = (status) => reports("Fix the file", "This is how far I got.", { status });
const CHATTER = says("Perfect! All tests pass now. Here's a summary");

const ENDINGS = [
  {
    name: "a fix",
    script: [fixes, done],
    kind: "done",
    label: "Done",
    outcome: "finished",
    tone: "good",
    pull: "ready",
    closes: true,
    check: "success",
  },
  {
    name: "part of a fix",
    script: [fixes, ends("partial")],
    kind: "partial",
    label: "Partly done",
    outcome: "finished",
    tone: "warn",
    pull: "draft",
    check: "success",
  },
  {
    name: "a fix with no report",
    script: [fixes, CHATTER, CHATTER],
    kind: "partial",
    label: "Partly done",
    outcome: "finished",
    tone: "warn",
    pull: "draft",
    check: "success",
  },
  {
    name: "giving up",
    script: [writes("repro.js", "1\n"), ends("blocked")],
    kind: "blocked",
    label: "Blocked",
    outcome: "failed",
    tone: "bad",
    patch: "repro.js",
  },
  {
    name: "an answer that left a file",
    script: [runs("echo ok > results.xml"), ends("answered")],
    kind: "answered",
    label: "Answered",
    outcome: "finished",
    tone: "good",
    patch: "results.xml",
  },
  {
    name: "an answer in plain text",
    script: [says("They pass.")],
    kind: "answered",
    label: "Answered",
    outcome: "finished",
    tone: "good",
  },
  {
    name: "failing checks",
    script: [writes("a.txt", "broken\n"), done],
    kind: "checks-failed",
    label: "The checks failed",
    outcome: "failed",
    tone: "bad",
    pull: "draft",
    closes: true,
    check: "failure",
  },
  {
    name: "a refused push",
    script: [fixes, done],
    options: { protectedBranches: ["agent/issue-1"] },
    kind: "not-pushed",
    label: "The change was not pushed",
    outcome: "failed",
    tone: "bad",
    patch: "a.txt",
  },
  {
    name: "a spent budget",
    script: [fixes, runs("echo 1"), runs("echo 2")],
    kind: "out-of-budget",
    label: "Out of budget",
    outcome: "out-of-budget",
    tone: "warn",
    patch: "a.txt",
  },
  {
    name: "a provider's refusal",
    script: [fixes, fails(400, "No.")],
    kind: "failed",
    label: "Failed",
    outcome: "failed",
    tone: "bad",
    patch: "a.txt",
  },
];

for (const { name, script, options, kind, label, outcome, tone, pull, closes, check, patch } of ENDINGS) {
  scenario(`every surface says "${label}" of ${name}, at one cost`, { ...setting, ...options }, async (scene) => {
    const { repo, issue, model, entrance, settle } = scene;
    const counted = await scrape(entrance.url);
    model.script(...script.map((step) => withUsage(step, { input: 10_000, output: 1 })));
    issue.comment("/agent fix this");
    await settle();
    const cost = script.filter((step) => step.kind === "reply").length / 10;
    const dollars = `$${cost.toFixed(2)}`;

    const [receipt] = issue.replies();
    expect(receipt.split("\n")[0]).toContain(`**${label}.**`);
    expect(receipt).toContain(` · ${dollars} · `);

    const [opened] = repo.pullRequests();
    expect(opened && (opened.draft ? "draft" : "ready")).toBe(pull);
    if (opened) expect(opened.body).toContain(` · ${dollars} · `);
    if (pull === "draft") expect(opened.body.split("\n")[1]).toContain(label);
    expect(repo.checkRuns().map(({ conclusion }) => conclusion)).toEqual(check ? [check] : []);
    if (pull === "draft") expect(repo.checkRuns()[0].title).toContain(label);
    if (patch) expect(keptPatch(repo)).toContain(`+++ b/${patch}`);
    else expect(keptPatch(repo)).toBe("");

    const api = createClient({ url: entrance.url, token });
    const { id } = (await api.sessions()).sessions.find(({ repository }) => repository === repo.fullName);
    const figures = { verdict: kind, cost: expect.closeTo(cost), unpriced: false };
    expect(shapes.sessionDetail.parse(await api.session(id)).runs).toMatchObject([{ status: outcome, ...figures }]);
    const answer = await fetch(`${entrance.url}/api/overview`, { headers: { authorization: `Bearer ${token}` } });
    const row = overviewSchema.parse(await answer.json()).runs.find(({ session }) => session === id);
    expect(row).toMatchObject({ state: outcome, ...figures });

    const kept = published(repo, ".jsonl")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const badge = drawVerdict(row.verdict).source;
    expect(badge).toMatch(new RegExp(`${tone}">${label}<`));
    expect(renderHtml(kept)).toContain(`${dollars}</span>${badge}`);
    expect(renderHtml(kept)).toContain(`outcome ${tone}"><h3>${label}</h3>`);
    expect(published(repo, ".md")).toContain(`- **Outcome:** ${label}\n`);
    expect(published(repo, ".md")).toContain(`- **Cost:** ${dollars}\n`);

    const entries = [...kept, { type: "run.closed", v: 1, position: kept.length + 1, at: kept.at(-1).at }];
    let terminal = "";
    const view = new AttachedView(entries.length, { write: (text) => (terminal += text) });
    for (const entry of entries) view.add(entry);
    expect(terminal).toMatch(new RegExp(`\n${label}.*\nSteps: .*, \\${dollars}\\.`));

    const step = { repository: { url: "https://example.com" }, trigger: entries[0].request, keptTranscript() {} };
    const action = resultOf({ entries, before: 0 }, step);
    expect(action.outputs).toMatchObject({ outcome, cost: cost.toFixed(4) });
    expect(Boolean(action.problem)).toBe(outcome !== "finished");
    expect(action.receipts[0]).toContain(`**${label}.**`);

    const metrics = await scrape(entrance.url);
    for (const series of [
      `runs_ended_total{intent="task",outcome="${outcome}"}`,
      `verdicts_total{verdict="${kind}"}`,
    ]) {
      expect(metrics[series] - (counted[series] ?? 0)).toBe(1);
    }

    opened?.merge();
    expect(issue.open).toBe(!closes);
  });
}
