// From a comment to the model's first request, with a cached `setup` and with none.
import { deployed, untilModelIsAsked } from "./deployment.ts";
import { type Measure, median, rounded } from "./figure.ts";
import { sourceFiles } from "./repository.ts";

const ROUNDS = 7;

/** Leaves what a project with 500 dependencies has: 10,000 files and 200 MB. */
const INSTALL = `for n in $(seq 500); do
  mkdir -p node_modules/$n && head -c 400000 /dev/urandom | split -b 20000 - node_modules/$n/
done`;

export const measure: Measure = async () => {
  const { COUNTERSIGN_TEST_IMAGE: image, DOCKER_HOST } = process.env;
  if (!image) throw new Error("Set COUNTERSIGN_TEST_IMAGE to an image that Docker has, or run `. .ci/services`.");

  return deployed({ COUNTERSIGN_SANDBOX: "docker", COUNTERSIGN_IMAGE: image, DOCKER_HOST }, async (deployment) => {
    const files = { ...sourceFiles(200), ".gitignore": "node_modules\n" };
    const workflow = `on: push
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: make test
`;
    const [plain, installed] = [
      files,
      { ...files, ".github/workflows/ci.yml": workflow, ".github/agent.yml": JSON.stringify({ setup: INSTALL }) },
    ].map((contents) => {
      const repository = deployment.github.createRepository({ files: contents });
      return () => untilModelIsAsked(deployment, repository.createIssue(), "/agent look around");
    }) as [() => Promise<number>, () => Promise<number>];

    await plain();
    const cold = await installed();
    const [without, warm]: [number[], number[]] = [[], []];
    while (warm.length < ROUNDS) {
      without.push(await plain());
      warm.push(await installed());
    }
    const notes = [
      `No setup: ${rounded(median(without))} ms`,
      `Warm: ${rounded(median(warm))} ms`,
      `Cold: ${rounded(cold)} ms`,
    ];
    const name = "Comment to first model request, with a cached setup against none";
    return [{ name, unit: "times", value: median(warm) / median(without), atMost: 1.5, notes }];
  });
};
