import { copyFileSync, mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { startDeployment } from "./deployment.ts";
import { gather } from "./evidence.ts";
import { faults } from "./faults.ts";
import { isOk, people } from "./people.ts";
import { makePlan } from "./plan.ts";
import { nextMove, startWitness } from "./project.ts";
import { until } from "./until.ts";
import { countFaults, interruptions, judge } from "./verdict.ts";

/** When nothing has happened on GitHub for this long, whatever is unfinished is judged as it stands. */
const STALL_MS = 150_000;

const SETTINGS = {
  COUNTERSIGN_CONCURRENCY: "2",
  COUNTERSIGN_LEASE_SECONDS: "5",
  COUNTERSIGN_REDELIVER_SECONDS: "2",
  COUNTERSIGN_SWEEP_SECONDS: "2",
};

interface Options {
  readonly seed: string;
  readonly requests: number;
  /** How many requests are unfinished at a time. */
  readonly atOnce: number;
  readonly signal: AbortSignal;
  /** A folder to copy the processes' logs to. */
  readonly logs?: string;
  readonly onProgress?: (finished: number) => void;
}

/** Makes the requests of a deployment of its own while the seed's faults strike, and judges what is left. */
export async function soak(options: Options) {
  const deployment = await startDeployment({
    workers: 3,
    env: SETTINGS,
    config: { egress: { private: ["127.0.0.1"] } },
  });
  const over = new AbortController();
  try {
    return await drive(deployment, options, over);
  } finally {
    over.abort();
    try {
      if (options.logs) mkdirSync(options.logs, { recursive: true });
      for (const { log } of options.logs ? deployment.services : [])
        copyFileSync(log, join(options.logs, basename(log)));
    } finally {
      await deployment.close();
    }
  }
}

async function drive(deployment, { seed, requests: planned, atOnce, onProgress, ...options }: Options, over) {
  const { github, model, workers, services } = deployment;
  const began = performance.now();
  const signal = AbortSignal.any([options.signal, over.signal]);
  const plan = makePlan(seed, planned);
  const [tally, effects] = [[], []];
  let sawSandbox = false;

  const witness = await startWitness((id) => {
    const request = crowd.requests[id];
    const approves = ({ author, body }) => author === "maintainer" && body.startsWith("/agent approve");
    effects.push({ id, approved: request.issue.comments().some(approves) });
    sawSandbox ||= Object.values(deployment.sandboxes()).every((found) => found.length > 0);
    return mischief.reach(request, "command");
  });
  const stall = setTimeout(() => over.abort(), STALL_MS);
  over.signal.addEventListener("abort", () => {
    clearTimeout(stall);
    witness.close();
  });
  const crowd = people(github, plan, witness.url, tally);
  const mischief = faults({ deployment, people: crowd, plan, tally, signal });
  model.always(() => (asked) => {
    const { id, moment, move } = nextMove(asked);
    return mischief.reach(crowd.requests[id], moment, move);
  });
  github.onChange((change) => {
    if (!signal.aborted) stall.refresh();
    const [moment, number] = momentOf(change);
    const request = crowd.requests.find(
      ({ repo, issue }) => repo.id === change.repository.id && issue.number === number,
    );
    if (request) void mischief.reach(request, moment);
  });

  let reported = 0;
  await until(() => {
    crowd.answerAsks();
    const unfinished = crowd.unfinished().length;
    const finished = crowd.requests.length - unfinished;
    for (; reported < finished; reported++) onProgress?.(reported + 1);
    if (unfinished < atOnce) crowd.request();
    return finished === planned || mischief.errors.length > 0;
  }, signal);
  if (mischief.errors.length > 0) throw mischief.errors[0];

  // A worker that wakes late, or a delivery that is still to be repeated, must have had its chance to do harm.
  const isQuiet = async () =>
    mischief.mended() &&
    crowd.requests.every(({ deliveries }) => deliveries.every(({ statuses }) => statuses.some(isOk))) &&
    workers.every(({ takings }) => takings.every(({ open }) => !open)) &&
    (await queuesAreEmpty(deployment)) &&
    Object.values(deployment.sandboxes()).flat().length === 0;
  const settled = await until(isQuiet, signal);

  const sandboxes = deployment.sandboxes();
  const requests = gather(crowd, effects);
  const counts = countFaults(tally);
  return {
    seconds: Math.round((performance.now() - began) / 1000),
    faults: counts,
    findings: judge({ planned, requests, sandboxes }),
    denied: requests.filter(({ verdict }) => verdict === "deny").length,
    effects: effects.length,
    interrupted: requests.filter(interruptions).length,
    refusedDeliveries: github.webhooks.attempts.filter(({ status }) => !isOk(status)).length,
    /** What else fails the run: its zeros would prove too little, or a process went wrong. */
    flaws: [
      ...counts.filter(({ hit }) => hit === 0).map(({ kind }) => `Never hit work in progress: ${kind}`),
      ...(sawSandbox ? [] : ["No sandbox was seen while a command ran"]),
      ...(settled ? [] : ["The deployment never came to rest"]),
      ...services.flatMap(({ crashes }) => crashes.map((words) => `A process ended by itself:\n${words}`)),
      ...mischief.errors.map(String),
    ],
  };
}

/** The moment that a write of the product's marks, and the number of its issue. */
function momentOf({ event, action, thread, post, branch }) {
  const issueOf = (name) => Number(name?.match(/^agent\/issue-(\d+)/)?.[1]);
  if (event === "push") return ["push", issueOf(branch)];
  if (event === "pull_request" && action === "opened") return ["pull", issueOf(thread.pull.head.branch)];
  if (action === "created" && post?.body.includes("<!-- countersign:ask-")) return ["ask", thread.number];
  return [];
}

async function queuesAreEmpty({ github, web }) {
  await github.webhooks.drained();
  const metrics = await (
    await fetch(`${web.url}/metrics`, { headers: { authorization: "Bearer dummy-metrics-token" } })
  ).text();
  return metrics.match(/^countersign_queue_depth\{.*\} 0$/gm)?.length === 2;
}
