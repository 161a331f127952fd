// From a comment to the model's first request, beside the least that a job in CI would have to do first.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { PLAIN_GIT } from "../src/demo/github/bare-repository.ts";
import { deployed, untilModelIsAsked } from "./deployment.ts";
import { type Measure, median, millisecondsOf, rounded } from "./figure.ts";
import { sourceFiles } from "./repository.ts";

const ROUNDS = 5;

export const measure: Measure = async (folder) => {
  const { COUNTERSIGN_TEST_IMAGE: image, DOCKER_HOST } = process.env;
  if (!image) throw new Error("Set COUNTERSIGN_TEST_IMAGE to an image that Docker has, or run `. .ci/services`.");

  return deployed({ COUNTERSIGN_SANDBOX: "docker", COUNTERSIGN_IMAGE: image, DOCKER_HOST }, async (deployment) => {
    const repository = deployment.github.createRepository({ files: sourceFiles(20_000) });
    const ask = () => untilModelIsAsked(deployment, repository.createIssue(), "/agent look around");
    const url = repository.cloneUrl.replace("//", `//x-access-token:${deployment.github.mintToken()}@`);
    const clone = ["clone", "--quiet", url];
    const start = ["run", "--rm", "--pull=never", "--network=none", image, "true"];

    const cold = await ask();
    const [ours, clones, starts]: [number[], number[], number[]] = [[], [], []];
    while (ours.length < ROUNDS) {
      const cwd = mkdtempSync(join(folder, "clone-"));
      clones.push(await millisecondsOf(() => execa("git", clone, { cwd, env: PLAIN_GIT, extendEnv: false })));
      starts.push(await millisecondsOf(() => execa("docker", start)));
      ours.push(await ask());
    }
    return [
      {
        name: "Comment to first model request, warm mirror, 20,000 files",
        unit: "ms",
        value: median(ours),
        atMost: median(clones) + median(starts),
        notes: [`git clone: ${rounded(median(clones))} ms`, `A container: ${rounded(median(starts))} ms`],
      },
      { name: "The same with no mirror yet, on a new worker", unit: "ms", value: cold },
    ];
  });
};
