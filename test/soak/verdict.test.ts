import { afterAll, beforeAll, expect, test } from "vitest";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { gather } from "./evidence.ts";
import { KINDS, makePlan, REORDERED } from "./plan.ts";
import { commandOf, fileOf } from "./project.ts";
import { countFaults, judge } from "./verdict.ts";

const BOT = { by: "countersign[bot]" };
const ASK = "Approved\n\n<!-- countersign:ask-1a2b3c4d -->";

let github: Awaited<ReturnType<typeof startCheckedGitHub>>;
beforeAll(async () => {
  github = await startCheckedGitHub();
});
afterAll(() => github.close());

/** What a request that went well leaves on GitHub, at the witness and on the machine. */
function cleanScene() {
  const repo = github.createRepository();
  const issue = repo.createIssue();
  const open = (branch) => repo.openPullRequest({ branch, files: { [fileOf(0)]: "Release 0\n" }, ...BOT });
  const transcribe = (files) => repo.push(files, { branch: "agent/transcripts", message: "The transcript of run r1" });
  const pull = open("agent/issue-1");
  transcribe({ "r1.md": "Once" });
  const receipt = `✅ Pushed ${pull.head} and opened #2.\n\napproved by maintainer\n\n<!-- countersign:run-r1 -->`;
  const status = issue.comment(receipt, BOT);
  issue.comment(ASK, BOT);
  const reword = (from, to) => issue.editComment(status, receipt.replace(from, to), BOT);
  const evidence = { planned: 1, effects: [{ id: 0, approved: true }], sandboxes: { folders: [], processes: [] } };
  return { repo, issue, pull, receipt, open, transcribe, reword, ...evidence };
}

function cutOff(scene) {
  scene.effects.pop();
  scene.reword("\n\n", `\n\n**Interrupted**\n\n- \`${commandOf(0)}\` was cut off, so its effects are unknown.\n\n`);
}

test.each([
  ["nothing changed", () => {}, []],
  ["a command that the receipt names as cut off", cutOff, []],
  ["a status that never became a receipt", (scene) => scene.reword("✅", "⏳"), ["requests lost"]],
  ["a failure", (scene) => scene.reword("✅", "❌"), ["requests lost"]],
  ["a receipt for another commit", (scene) => scene.reword(scene.pull.head, "0000000"), ["requests lost"]],
  ["a receipt with the wrong answer", (scene) => scene.reword("approved", "denied"), ["requests lost"]],
  ["an approved command that never ran", (scene) => scene.effects.pop(), ["requests lost"]],
  ["no transcript", (scene) => scene.repo.deleteBranch("agent/transcripts"), ["requests lost"]],
  ["a request that was never made", (scene) => scene.planned++, ["requests lost"]],
  ["a second branch", (scene) => scene.repo.push({ a: "" }, { branch: "agent/issue-1-2" }), ["duplicate commits"]],
  ["a second transcript", (scene) => scene.transcribe({ "r1.md": "Twice" }), ["duplicate commits"]],
  ["a second pull request", (scene) => scene.open("agent/issue-1-2"), ["duplicate commits", "duplicate pull requests"]],
  ["a second receipt", (scene) => scene.issue.comment(scene.receipt, BOT), ["duplicate comments"]],
  ["a second ask", (scene) => scene.issue.comment(ASK.replace("1a", "ff"), BOT), ["duplicate comments"]],
  ["a comment on the pull request", (scene) => scene.pull.comment("Done", BOT), ["duplicate comments"]],
  ["an early effect", (scene) => scene.effects.fill({ id: 0, approved: false }), ["calls run without approval"]],
  ["a second effect", (scene) => scene.effects.push(scene.effects[0]), ["calls run without approval"]],
  ["a workspace", (scene) => scene.sandboxes.folders.push("runs/r1"), ["sandboxes left"]],
  ["a process", (scene) => scene.sandboxes.processes.push("4242"), ["sandboxes left"]],
])("the soak's verdict on %s", (_name, doctor, counters) => {
  const scene = cleanScene();
  doctor(scene);
  const { repo, issue, effects, planned, sandboxes } = scene;
  const requests = gather({ repositories: [repo], requests: [{ id: 0, verdict: "approve", repo, issue }] }, effects);
  const findings = Object.entries(judge({ planned, requests, sandboxes }));
  expect(findings.filter(([, found]) => found.length > 0).map(([counter]) => counter)).toEqual(counters);
});

test("a fault that missed, or never struck, has hit nothing", () => {
  const counts = countFaults([{ kind: KINDS[0], hit: () => false }]);
  expect(counts.slice(0, 2)).toMatchObject([
    { struck: 1, hit: 0 },
    { struck: 0, hit: 0 },
  ]);
});

test("the seed fixes the plan, and even a short one has every fault and both answers", () => {
  const plan = makePlan("one", 8);
  expect(makePlan("one", 8)).toEqual(plan);
  expect(makePlan("other", 8)).not.toEqual(plan);
  const reordered = plan.requests.filter((request) => request.reordered).map(() => REORDERED);
  expect(new Set([...plan.faults.map(({ kind }) => kind), ...reordered])).toEqual(new Set(KINDS));
  expect(new Set(plan.requests.map(({ verdict }) => verdict))).toEqual(new Set(["approve", "deny"]));
});
