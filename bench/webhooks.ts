// How soon a webhook is answered at a steady rate, beside a Probot that stores nothing.
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { request } from "undici";
import type { Delivery } from "../src/demo/github/webhooks.ts";
import { WEBHOOK_PATH } from "../src/server/webhooks.ts";
import { startProgram } from "../test/soak/programs.ts";
import { type Deployment, deployed, waitFor } from "./deployment.ts";
import { type Measure, median, percentile, rounded } from "./figure.ts";

const BARE_PROBOT = fileURLToPath(new URL("./bare-probot.mjs", import.meta.url));
const PER_SECOND = 200;
const ROUND = 5 * PER_SECOND;
/** After one more, which warms both servers up. */
const ROUNDS = 4;
const REPOSITORIES = 20;

export const measure: Measure = (folder) =>
  deployed({}, async ({ github, web, workers: [worker] }) => {
    // Workers have machines of their own, so this one takes no processor time until the answers are timed.
    await worker?.kill();
    github.webhooks.receiver = undefined;
    const repositories = Array.from({ length: REPOSITORIES }, (_, n) =>
      github.createRepository({ owner: `team-${n}` }),
    );
    const perRepository = { length: ((ROUNDS + 1) * ROUND) / REPOSITORIES };
    const issues = Array.from(perRepository, () => repositories.map((each) => each.createIssue())).flat();
    for (const issue of issues) issue.comment("/agent status");
    const deliveries = github.webhooks.deliveries.filter(({ event }) => event === "issue_comment");

    const bare = startBareProbot(github, folder);
    const [ours, theirs]: [number[], number[]] = [[], []];
    try {
      const [, bareUrl = ""] = await bare.ready;
      for (let round = 0; round <= ROUNDS; round++) {
        const batch = deliveries.slice(round * ROUND, (round + 1) * ROUND);
        const times = { theirs: await send(batch, bareUrl), ours: await send(batch, web.url) };
        if (round === 0) continue;
        ours.push(...times.ours);
        theirs.push(...times.theirs);
      }
    } finally {
      await bare.end();
    }

    await worker?.start();
    await waitFor("the queue to empty", async () =>
      (
        await (await fetch(`${web.url}/metrics`, { headers: { authorization: "Bearer dummy-metrics-token" } })).text()
      ).includes('countersign_queue_depth{queue="events"} 0\n'),
    );
    const spread = (times: number[]) => `median ${rounded(median(times))} ms, p99 ${rounded(percentile(times, 99))} ms`;
    return [
      {
        name: `Webhooks without exactly one reply, of ${issues.length}`,
        unit: "",
        value: issues.filter((issue) => issue.replies().length !== 1).length,
        atMost: 0,
      },
      {
        name: `p99 of the answer at ${PER_SECOND} a second, against a bare Probot`,
        unit: "times",
        value: percentile(ours, 99) / percentile(theirs, 99),
        atMost: 5,
        notes: [`Countersign: ${spread(ours)}`, `Probot: ${spread(theirs)}`],
      },
    ];
  });

function startBareProbot({ app, url }: Deployment["github"], cwd: string): ReturnType<typeof startProgram> {
  const env = {
    APP_ID: `${app.id}`,
    PRIVATE_KEY: app.privateKey,
    WEBHOOK_SECRET: app.webhookSecret,
    GITHUB_API_URL: url,
  };
  return startProgram([process.execPath, BARE_PROBOT], { cwd, env, ready: /listening on (\S+)/ });
}

/** Each goes out on time, whether or not those before it were answered. Gives the milliseconds to each answer. */
async function send(deliveries: readonly Delivery[], origin: string): Promise<number[]> {
  async function post({ headers, body }: Delivery): Promise<number> {
    const sentAt = performance.now();
    const answer = await request(origin + WEBHOOK_PATH, { method: "POST", headers, body });
    const text = await answer.body.text();
    if (answer.statusCode !== 200) throw new Error(`${origin} answered ${answer.statusCode}: ${text}`);
    return performance.now() - sentAt;
  }
  return Promise.all(deliveries.map((each, index) => sleep((index * 1000) / PER_SECOND, each).then(post)));
}
