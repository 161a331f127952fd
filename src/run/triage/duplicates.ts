import type { Crew } from "../../agent/agent.ts";
import { hire } from "../../agent/hire.ts";
import { work } from "../../agent/loop.ts";
import type { Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { githubTools } from "../tools/github.ts";
import { duplicatesBrief, type Subject } from "./briefs.ts";
import { written } from "./change.ts";
import { duplicatesReport, reportDuplicates } from "./reports.ts";
import { among, findCandidates } from "./similar.ts";

const AGENT = "duplicate-pr";

/** The open pull requests that do the same as this one. Only where some look alike is a model asked. */
export async function findDuplicates(job: Job, crew: Crew, subject: Subject): Promise<number[]> {
  const { github, session, run, thread, config } = job;
  if (!config.agents.has(AGENT)) return [];
  const paths = written(subject.files ?? []).map(({ path }) => path);
  const candidates = await findCandidates(github, thread, paths);
  if (candidates.length === 0) return [];

  const child = `duplicates_${run.id}`;
  if (!session.children.has(child)) {
    await session.record(
      { type: "task.given", occasion: "", to: child, agent: AGENT, description: "Look for duplicates" },
      { type: "message", child, text: duplicatesBrief(job, subject, candidates) },
    );
  }
  const outsideTools = [...githubTools(github), reportDuplicates];
  const outcome = await work(await hire({ ...crew, outsideTools }, { name: AGENT, child }));
  if (outcome?.kind === "finished") return among(candidates, duplicatesReport.parse(outcome.result).duplicates);
  const why = outcome?.kind === "out-of-budget" ? "ran out of budget" : "failed";
  await notice(job, `The search for duplicates ${why}.`);
  return [];
}
