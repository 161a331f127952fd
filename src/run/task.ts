import { type Asking, ask, judge } from "../agent/ask.ts";
import { primaryPolicy } from "./assemble.ts";
import { conduct } from "./conduct.ts";
import { deliver } from "./deliver.ts";
import type { Duty } from "./duty.ts";
import { gateChange } from "./publish-gate.ts";
import { StatusComment } from "./status-comment.ts";

/** A task or a plan: work in the repository, whose changes become a commit. */
export const taskDuty: Duty = {
  async perform(job, inbox, asker) {
    const outcome = await conduct(job, inbox, asker);
    if (outcome.kind !== "finished") return outcome;

    const asking: Asking = { ...job, asker, policy: primaryPolicy(job), signal: inbox.signal };
    await gateChange(job, {
      judge: (need) => judge(asking, need),
      ask: (needs, shown) => ask(asking, { occasion: "publish", kind: "publish", needs, shown }),
    });
    return outcome;
  },

  async deliver(job) {
    // Unfinished work is gated too, though nobody is asked about it.
    const policy = primaryPolicy(job);
    if (!job.run.gated) await gateChange(job, { judge: (need) => judge({ ...job, policy }, need) });
    return deliver(job);
  },

  reporter: (assignment) => new StatusComment(assignment),
};
