import { join } from "node:path";
import { compactWhole } from "../../agent/compaction.ts";
import { hire } from "../../agent/hire.ts";
import { assemble } from "../assemble.ts";
import type { Duty } from "../duty.ts";
import { engage } from "../engage.ts";
import { StatusComment } from "../report/status-comment.ts";
import { agentSetup } from "../setup/agent.ts";
import { openWorkspace } from "../workspace.ts";

/** Covers the warm wait for more budget. */
const GRACE_MS = 2 * 3_600_000;

/** The operator's `compact`. It is a run, so that it has a budget, the plugins' hooks and a receipt. */
export const compactDuty: Duty = {
  async perform(job, { signal }, asker) {
    const { config, start } = job;
    const openModel = await engage(job, { type: "agent.chosen", agent: config.defaultAgent });
    const lifetimeMs = config.budget.minutes * 60_000 + GRACE_MS;
    const workspace = await openWorkspace(
      { ...job, start: { ...start, commit: start.policy } },
      { folder: join(job.folder, "workspace"), readOnly: true, lifetimeMs, signal, ...agentSetup(job) },
    );
    const crew = assemble({ ...job, openModel, asker, signal }, workspace);
    try {
      return await compactWhole(await hire(crew, { name: config.defaultAgent }));
    } finally {
      await crew.close();
    }
  },
  deliver: async () => undefined,
  reporter: (assignment) => new StatusComment(assignment),
};
