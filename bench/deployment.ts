import type { FakeThread } from "../src/demo/github/fake-thread.ts";
import { says } from "../src/demo/model/steps.ts";
import { startDeployment } from "../test/soak/deployment.ts";
import { isReceipt } from "../test/soak/people.ts";
import { until } from "../test/soak/until.ts";

const PATIENCE_MS = 10 * 60_000;

export type Deployment = Awaited<ReturnType<typeof startDeployment>>;

/** One web process and one worker, on a Redis and a PostgreSQL of their own, for as long as `work` takes. */
export async function deployed<T>(env: NodeJS.ProcessEnv, work: (deployment: Deployment) => Promise<T>): Promise<T> {
  const deployment = await startDeployment({ workers: 1, fsync: true, env });
  try {
    return await work(deployment);
  } finally {
    await deployment.close();
  }
}

export async function waitFor(what: string, condition: () => unknown): Promise<void> {
  if (!(await until(condition, AbortSignal.timeout(PATIENCE_MS)))) throw new Error(`Gave up waiting for ${what}.`);
}

/** Waits for the receipt, and throws unless the run succeeded. */
export async function finished(issue: FakeThread): Promise<void> {
  await waitFor("a receipt", () => issue.replies().some(isReceipt));
  const receipt = issue.replies().find(isReceipt);
  if (!/^(?:✅|💬)/u.test(receipt ?? "")) throw new Error(`The run did not succeed:\n${receipt}`);
}

/** Waits until the worker has put every run down and cleared up after it. */
export function atRest({ workers, sandboxes }: Deployment): Promise<void> {
  const idle = (): boolean => workers.every(({ takings }) => takings.every(({ open }) => !open));
  return waitFor("the worker to come to rest", () => idle() && sandboxes().folders.length === 0);
}

/** The milliseconds from a comment to the model's next request. The model then ends the run. */
export async function untilModelIsAsked(deployment: Deployment, issue: FakeThread, comment: string): Promise<number> {
  let askedAt = Number.NaN;
  deployment.model.script(() => {
    askedAt = performance.now();
    return says("There is nothing to change.");
  });
  const began = performance.now();
  issue.comment(comment);
  await finished(issue);
  await atRest(deployment);
  deployment.model.verify();
  return askedAt - began;
}
