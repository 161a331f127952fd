// What thousands of branches and tags add to the time from a comment to the model's first request.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PLAIN_GIT } from "../src/demo/github/bare-repository.ts";
import type { FakeRepository } from "../src/demo/github/fake-repository.ts";
import { deployed, untilModelIsAsked } from "./deployment.ts";
import { type Measure, median, rounded } from "./figure.ts";
import { sourceFiles } from "./repository.ts";

const ROUNDS = 7;
const EACH = 2_500;

export const measure: Measure = () =>
  deployed({ COUNTERSIGN_SANDBOX: "none" }, async (deployment) => {
    const create = (): FakeRepository => deployment.github.createRepository({ files: sourceFiles(200) });
    const [few, many] = [create(), create()];
    addRefs(many);
    const ask = (repository: FakeRepository): Promise<number> =>
      untilModelIsAsked(deployment, repository.createIssue(), "/agent look around");

    await ask(create());
    const [coldFew, coldMany] = [await ask(few), await ask(many)];
    const [withFew, withMany]: [number[], number[]] = [[], []];
    while (withMany.length < ROUNDS) {
      withFew.push(await ask(few));
      withMany.push(await ask(many));
    }
    return [
      {
        name: `Comment to first model request, warm mirror, ${EACH} branches and ${EACH} tags`,
        unit: "ms",
        value: median(withMany),
        atMost: 1.5 * median(withFew),
        notes: [`With one branch: ${rounded(median(withFew))} ms`],
      },
      {
        name: "The same with no mirror yet",
        unit: "ms",
        value: coldMany,
        notes: [`With one branch: ${rounded(coldFew)} ms`],
      },
    ];
  });

/** Each branch has a commit of its own, and each tag is annotated. */
function addRefs(repository: FakeRepository): void {
  const who = "maintainer <maintainer@example.com> now";
  const tip = repository.git("rev-parse", "main").trim();
  const input = Array.from({ length: EACH }, (_, n) => {
    const commit = `commit refs/heads/topic-${n}\ncommitter ${who}\ndata 0\nfrom ${tip}\nM 100644 inline note\ndata <<END\n${n}\nEND\n`;
    return `${commit}tag v${n}\nfrom refs/heads/topic-${n}\ntagger ${who}\ndata 0\n`;
  }).join("");
  const folder = repository.git("rev-parse", "--absolute-git-dir").trim();
  execFileSync("git", ["--git-dir", folder, "fast-import", "--quiet", "--date-format=now"], { input, env: PLAIN_GIT });
  // As on GitHub. The stand-in looks for its own branches among the loose ones.
  repository.git("pack-refs", "--all");
  writeFileSync(join(folder, "refs/heads/main"), `${tip}\n`);
}
