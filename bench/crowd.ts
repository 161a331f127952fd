// Many runs at once on one worker, beside one run alone.
import { setTimeout as sleep } from "node:timers/promises";
import { reports } from "../src/demo/model/steps.ts";
import { atRest, type Deployment, deployed, finished } from "./deployment.ts";
import { type Measure, millisecondsOf, rounded } from "./figure.ts";
import { cpuOf, cpuOfMachine, memoryOf } from "./machine.ts";
import { pathOf, roundOn, sourceFiles } from "./repository.ts";

const RUNS = 50;
const MODEL_MS = 1_000;
const EDITED = Array.from({ length: 10 }, (_, file) => file);
const SCRIPT = EDITED.flatMap(roundOn);

export const measure: Measure = () =>
  deployed({ COUNTERSIGN_CONCURRENCY: `${RUNS}` }, async (deployment) => {
    const pid = deployment.workers[0]?.pid();
    deployment.model.always(({ messages }) => () => {
      const step = SCRIPT[messages.filter(({ role }) => role === "assistant").length];
      return sleep(MODEL_MS, step ?? reports("Raise the limits"));
    });
    // The first run loads code that the others find loaded.
    await together(deployment, "first", 1);
    const alone = await together(deployment, "alone", 1);
    const before = memoryOf(pid, "VmRSS");
    const crowd = await together(deployment, "crowd", RUNS);
    const peak = memoryOf(pid, "VmHWM");
    return [
      {
        name: `${RUNS} runs of ${SCRIPT.length} steps at once, against one`,
        unit: "times",
        value: crowd.seconds / alone.seconds,
        atMost: 1.5,
        notes: [
          `One run: ${rounded(alone.seconds)} s; the last of ${RUNS}: ${rounded(crowd.seconds)} s`,
          `Processor time for each: ${rounded(crowd.machine / RUNS)} s, the worker's own ${rounded(crowd.worker / RUNS)} s`,
        ],
      },
      {
        name: "Worker memory for each run",
        unit: "MiB",
        value: (peak - before) / RUNS,
        atMost: 10,
        notes: [`At rest: ${rounded(before)} MiB; peak: ${rounded(peak)} MiB`],
      },
    ];
  });

/** Seconds from the comments to the last receipt, and of processor time. Each owner is an installation. */
async function together(deployment: Deployment, name: string, count: number) {
  const { github, workers } = deployment;
  const files = sourceFiles(200);
  const repositories = Array.from({ length: count }, (_, n) =>
    github.createRepository({ owner: `${name}-${n}`, files }),
  );
  const issues = repositories.map((repository) => repository.createIssue());
  await github.webhooks.drained();

  const used = () => ({ machine: cpuOfMachine(), worker: cpuOf(workers[0]?.pid()) });
  const before = used();
  const ms = await millisecondsOf(async () => {
    for (const issue of issues) issue.comment("/agent raise the limits");
    for (const issue of issues) await finished(issue);
  });
  const after = used();

  await atRest(deployment);
  for (const repository of repositories) {
    const [pull] = repository.pullRequests();
    const raised = EDITED.every((file) => pull?.file(pathOf(file))?.includes(`limit${file} = 200;`));
    if (!raised) throw new Error(`${repository.fullName} has no pull request with every edit.`);
  }
  return { seconds: ms / 1000, machine: after.machine - before.machine, worker: after.worker - before.worker };
}
