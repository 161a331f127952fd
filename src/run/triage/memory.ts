import { unlessMissing } from "../../github/api/errors.ts";
import { DAY_MS, type Stamp } from "../../github/api/triage-stamp.ts";
import type { Run } from "../../session/run.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";

/** An issue has no head, and is triaged unasked only once. */
const ISSUE = "issue";

/** The commit that is triaged. A merged pull request's run starts from its base, which is not that. */
export function headOf({ thread: { pull }, start }: Pick<Job, "thread" | "start">): string {
  if (!pull) return ISSUE;
  return pull.merged ? pull.head.commit : start.commit;
}

/** Why an automatic triage should not begin, if it should not. */
export async function reasonToSkip(job: Job): Promise<string | undefined> {
  const { github, thread, config } = job;
  const { daily } = config.triage;
  if (!thread.open) return "It is closed.";
  if (!config.agents.has("triage")) return "The triage agent is disabled.";
  if ((await github.triage.stamp(thread.number)).heads.includes(headOf(job))) return "It has been triaged already.";
  const usedUp = await github.triage.isDayUsedUp(daily, Date.now()).catch(unlessMissing);
  if (usedUp === undefined)
    await notice(job, "This server lists no repository's comments, so triage.daily is not kept.");
  return usedUp ? `The limit of ${daily} automatic triages a day is reached.` : undefined;
}

/** Adds a run to a thread's stamp. Doing so twice changes nothing. One that failed has cost money all the same. */
export function restamp({ heads, runs }: Stamp, run: Run, head: string | undefined): Stamp {
  const began = Date.parse(run.entries[0]?.at ?? "");
  const counts = run.prepared && run.requests[0]?.condition;
  return {
    heads: head ? [...heads, head] : heads,
    runs: [...runs.filter((earlier) => earlier > began - DAY_MS), ...(counts ? [began] : [])],
  };
}
