import { expect } from "vitest";
import { calls, fails, hangs, writes } from "../../src/demo/model/steps.ts";
import { scenario } from "../support/scenario.ts";

const REVIEWS = "POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews";
const CHECKS = "POST /repos/{owner}/{repo}/check-runs";

const numbered = (edits = {}) => Array.from({ length: 60 }, (_, i) => `${edits[i + 1] ?? `line ${i + 1}`}\n`).join("");
const files = { "a.ts": numbered(), "untouched.ts": "same\n" };
const change = { "a.ts": numbered({ 4: "first fault", 43: "second fault" }) };
const withConfig = (yaml) => ({ files: { ...files, ".github/agent.yml": yaml } });

const finding = (line, body, more) => ({ path: "a.ts", line, severity: "high", body, ...more });
const reports = (findings = [], more = {}) => calls("report_review", { summary: "It edits a.ts.", findings, ...more });

async function review({ settle }, pull, focus = "") {
  pull.comment(`/agent review ${focus}`);
  await settle();
  return pull.comments().findLast(({ body }) => !body.startsWith("@")).body;
}

scenario("a review puts each finding where GitHub can take it, and never approves", { files }, async (scene) => {
  const { repo, model } = scene;
  const pull = repo.openPullRequest({ files: { ...change, "a.tgz": "\0\u0001", "yarn.lock": "locked\n" } });
  pull.review({ by: "countersign[bot]", state: "PENDING", body: "Left over." });
  const suggestion = `<Tip title="We'll go" />`;
  model.script(
    writes("a.ts", "changed\n"),
    reports([
      finding(4, "Ask @reader. Fixes #1.\n/agent stop", { suggestion }),
      finding(42, "Spans two hunks.", { startLine: 5, suggestion: "gone" }),
      finding(1, "A caller breaks.", { path: "untouched.ts" }),
    ]),
  );
  const receipt = await review(scene, pull, "the locks");

  expect(model.requests[0].text).toContain("Concentrate on this: the locks");
  expect(model.requests[0].text).toContain("43 +second fault");
  expect(model.requests[0].toolNames).not.toContain("write");
  expect(pull.reviews()).toMatchObject([{ state: "COMMENTED", commit: pull.head }]);
  const [{ body }] = pull.reviews();
  for (const text of ["`untouched.ts:1`", "A caller breaks.", "Binary: `a.tgz`", "Generated: `yarn.lock`"]) {
    expect(body).toContain(text);
  }
  const [first, second] = pull.reviewComments();
  expect(first.body).toContain(`\`\`\`suggestion\n${suggestion}\n\`\`\``);
  expect(first.body).not.toMatch(/@reader|Fixes #1/);
  expect([first.line, second.line, second.startLine]).toEqual([4, 42, undefined]);
  expect(second.body).not.toContain("```suggestion");
  expect(receipt).toContain("**Reviewed.** [3 findings]");
  expect(pull.comments()).toHaveLength(3);
  expect(pull.notifications("maintainer")).toEqual([expect.stringContaining("**Reviewed.**")]);
  expect(repo.checkRuns()).toMatchObject([{ commit: pull.head, conclusion: "neutral", title: "3 findings" }]);
});

scenario(
  "after a push it reviews what is new, repeats nothing and resolves what was fixed",
  { files },
  async (scene) => {
    const { repo, model } = scene;
    const pull = repo.openPullRequest({ files: change });
    model.script(reports([finding(4, "The first is wrong."), finding(43, "The second is wrong.")]));
    await review(scene, pull);

    pull.push({ "a.ts": numbered({ 4: "put\nright", 43: "second fault" }), "b.ts": "third fault\n" });
    model.script((request) => {
      const fixed = request.text.match(/PRRT_\d+/g);
      return reports([finding(44, "In other words, no."), finding(1, "The third is wrong.", { path: "b.ts" })], {
        fixed,
      });
    });
    expect(await review(scene, pull)).toContain("1 new finding, 1 fixed, 1 still open");

    expect(model.requests[1].text).toContain("+third fault");
    expect(model.requests[1].text).not.toContain("+second fault");
    const threads = pull.reviewComments().map(({ path, resolved = false }) => [path, resolved]);
    expect(threads).toEqual([
      ["a.ts", true],
      ["a.ts", false],
      ["b.ts", false],
    ]);
  },
);

scenario("an issue, an empty change and a binary one have nothing to review", { files }, async (scene) => {
  const { repo, issue } = scene;
  expect(await review(scene, issue)).toContain("Nothing to review: this is an issue");
  const pull = repo.openPullRequest({ files: change });
  pull.push(files);
  expect(await review(scene, pull)).toContain("Nothing to review: the pull request changes no file");
  pull.push({ "a.tgz": "\0" });
  expect(await review(scene, pull)).toContain("only binary or generated files changed (a.tgz)");
  expect(pull.reviews()).toEqual([]);
});

scenario("a review that a push overtook is dropped, and says so", { files }, async (scene) => {
  const pull = scene.repo.openPullRequest({ files: change, fork: true });
  scene.model.script(() => {
    pull.push({ "b.ts": "later\n" });
    return reports([finding(4, "Wrong.")]);
  });
  expect(await review(scene, pull)).toContain("A push overtook it");
  expect([pull.reviews(), scene.repo.checkRuns()]).toEqual([[], []]);
});

scenario("refused anchors and a refused check run lose no finding", { files }, async (scene) => {
  const pull = scene.repo.openPullRequest({ files: change });
  scene.github.failNext(CHECKS, 403);
  scene.github.failNext(REVIEWS, 422);
  scene.model.script(reports([finding(4, "Wrong.")]));
  expect(await review(scene, pull)).toContain("GitHub refused the check run");
  expect(pull.reviews()[0].body).toMatch(/`a\.ts:4`[\s\S]*Wrong\./);
  expect(pull.reviewComments()).toEqual([]);
});

scenario(
  "a review whose answer is lost is posted once, and one that is refused is not green",
  { files },
  async (scene) => {
    const { repo, github, model } = scene;
    const pull = repo.openPullRequest({ files: change });
    model.script(reports(), reports());
    github.failNext(REVIEWS, 502, { afterWrite: true });
    await review(scene, pull);
    github.failNext(REVIEWS, 403);
    expect(await review(scene, pull)).toContain("The review was not posted");
    expect(pull.reviews()).toHaveLength(1);
    expect(repo.checkRuns().map(({ conclusion }) => conclusion)).toEqual(["success", "neutral"]);
  },
);

scenario(
  "a repository's review command words the request, and cannot make it write",
  withConfig("command:\n  review: { template: 'Audit $ARGUMENTS.', agent: build }\n"),
  async (scene) => {
    scene.model.script(reports());
    await review(scene, scene.repo.openPullRequest({ files: change }), "the locks");
    expect(scene.model.requests[0].text).toContain("Audit the locks.");
    expect(scene.model.requests[0].toolNames).not.toContain("edit");
  },
);

scenario(
  "an automatic review keeps to its paths, drops an overtaken head, and comments only when it fails",
  withConfig("review: { auto: true, paths: ['**/*.ts'] }\n"),
  async ({ repo, model, settle }) => {
    const pull = repo.openPullRequest({ files: { "notes.md": "words\n" } });
    await settle();
    expect(repo.branches()).not.toContain("agent/transcripts");
    model.script(() => {
      pull.push({ "b.ts": "later\n" });
      return reports([finding(4, "Overtaken.")]);
    }, reports());
    pull.push(change);
    await settle();
    expect(pull.reviews()).toMatchObject([{ commit: pull.head, body: expect.stringContaining("No findings") }]);
    pull.push({ "notes.md": "more words\n" });
    await settle();
    expect([pull.replies(), model.requests.length]).toEqual([[], 2]);

    model.script(fails(400, "No such model."));
    pull.push({ "c.ts": "new\n" });
    await settle();
    expect(pull.replies()).toEqual([expect.stringMatching(/No such model.*Reply `\/agent review`/s)]);
    expect(repo.checkRuns().map(({ title }) => title)).toEqual(["No findings", "The review did not finish"]);
  },
);

scenario(
  "an automatic review asks nobody, and so holds up no request",
  withConfig("review: { auto: true }\nbudget: { steps: 2 }\npermission: { read: ask, budget: ask }\n"),
  async ({ repo, model, settle }) => {
    model.script(calls("read", { filePath: "a.ts" }), calls("read", { filePath: "untouched.ts" }));
    const pull = repo.openPullRequest({ files: change });
    await settle();
    expect(model.requests[1].text).toContain("An automatic review asks nobody.");
    expect(pull.replies()).toEqual([expect.stringContaining("Out of budget")]);
    expect(pull.reviewComments()).toEqual([]);
  },
);

scenario("a later review is not green over what it cannot see or never read", { files }, async (scene) => {
  const { repo, github, model } = scene;
  const pull = repo.openPullRequest({ files: change });
  model.script(reports([finding(4, "Wrong.")]), reports(), reports(), reports());
  await review(scene, pull);
  pull.push({ "b.ts": "later\n" });
  github.failNext("POST /graphql", 404, { times: 2 });
  expect(await review(scene, pull)).toContain("**Reviewed.**");
  expect(pull.reviews()[1].body).toContain("would not list the earlier findings");

  const large = repo.openPullRequest({ files: { "c.ts": "small\n", "large.ts": "a long line\n".repeat(20_000) } });
  await review(scene, large);
  large.push({ "d.ts": "later\n" });
  await review(scene, large);
  expect(repo.checkRuns().map(({ conclusion }) => conclusion)).toEqual(Array(4).fill("neutral"));
});

scenario("a pull request that diverged 30 commits ago shows only its own change", { files }, async (scene) => {
  const pull = scene.repo.openPullRequest({ files: change, fork: true });
  for (let count = 0; count < 30; count++) scene.repo.push({ "untouched.ts": `base ${count}\n` });
  scene.model.script(reports());
  await review(scene, pull);
  expect(scene.model.requests[0].text).toContain("+second fault");
  expect(scene.model.requests[0].text).not.toContain("untouched.ts");
});

scenario(
  "a request that waited behind an automatic review hears that the closing withdrew it",
  withConfig("review: { auto: true }\n"),
  async ({ repo, model, settle, until }) => {
    model.script(hangs());
    const pull = repo.openPullRequest({ files: change });
    await until(() => model.requests.length > 0);
    const waiting = pull.comment("/agent review the locks");
    await until(() => pull.reactions(waiting).length > 0);
    pull.close();
    await settle();
    expect(pull.replies()).toEqual([expect.stringContaining("request by maintainer was withdrawn")]);
  },
);
