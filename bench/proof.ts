// From the model's last word to the pull request, beside one run of the checks.
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import type { FakeRepository } from "../src/demo/github/fake-repository.ts";
import { type ReplyStep, reports, writes } from "../src/demo/model/steps.ts";
import { atRest, type Deployment, deployed, finished, waitFor } from "./deployment.ts";
import { type Figure, type Measure, median, millisecondsOf, rounded } from "./figure.ts";
import { createCheckout, sourceFiles } from "./repository.ts";

const ROUNDS = 3;
const CHECK = "node --test";

const suite = (body: string): string =>
  `const { test } = require("node:test"), { equal } = require("node:assert"), sum = require("../sum.js");\n${body}\n`;

const FILES = {
  ...sourceFiles(200),
  ".github/agent.yml": `setup: []\nverify: [${CHECK}]\n`,
  "sum.js": "module.exports = (a, b) => a + b;\n",
  // A fixed amount of work for one core, so that checks which share a core take longer.
  "test/sum.test.js": suite(`for (let n = 0; n < 50; n++) test("adds " + n, () => {
    require("node:crypto").pbkdf2Sync("a", "b", 500_000, 32, "sha256");
    equal(sum(n, 1), n + 1);
  });`),
};
const FIX = writes("sum.js", "module.exports = (a, b) => +a + +b;\n");
const NEW_TEST = writes("test/numerals.test.js", suite(`test("adds numerals", () => equal(sum("1", "2"), 3));`));

/** In this order on one commit, so that only the first has to check the base. `trees` is how many are checked. */
const CASES = [
  { name: "a fix, on a new commit", steps: [FIX], trees: 2, fresh: true },
  { name: "a fix with a new test, on a commit that has been checked", steps: [FIX, NEW_TEST], trees: 3, fresh: false },
  { name: "a fix with a new test, on a new commit", steps: [FIX, NEW_TEST], trees: 4, fresh: true },
];

export const measure: Measure = (folder) =>
  deployed({ COUNTERSIGN_SANDBOX: "bwrap" }, async (deployment) => {
    const cwd = join(folder, "checkout");
    createCheckout(cwd, FILES);
    const repository = deployment.github.createRepository({ files: FILES });
    const once: number[] = [];
    const times = CASES.map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++) {
      once.push(await millisecondsOf(() => execa("sh", ["-c", CHECK], { cwd })));
      for (const [index, { steps, fresh }] of CASES.entries()) {
        if (fresh) repository.push({ "version.txt": `${round}.${index}\n` });
        times[index]?.push(await untilPullRequest(deployment, repository, steps));
      }
    }

    const cores = availableParallelism();
    return CASES.map(({ name, trees }, index): Figure => {
      const ms = median(times[index] ?? []);
      const notes = [`${rounded(ms)} ms against ${rounded(median(once))} ms, for ${trees} trees on ${cores} cores`];
      const value = ms / median(once);
      const atMost = cores >= trees ? 2 : undefined;
      return { name: `Last word to pull request, ${name}`, unit: "runs of the checks", value, atMost, notes };
    });
  });

async function untilPullRequest(
  deployment: Deployment,
  repository: FakeRepository,
  steps: ReplyStep[],
): Promise<number> {
  let saidAt = Number.NaN;
  deployment.model.script(...steps, () => {
    saidAt = performance.now();
    return reports("Add numerals as numbers");
  });
  const before = repository.pullRequests().length;
  const issue = repository.createIssue();
  issue.comment("/agent add numerals as numbers");
  await waitFor("a pull request", () => repository.pullRequests().length > before);
  const ms = performance.now() - saidAt;

  await finished(issue);
  if (!issue.replies().some((reply) => reply.includes("**Verified.**"))) throw new Error("The fix was not verified.");
  await atRest(deployment);
  deployment.model.verify();
  return ms;
}
