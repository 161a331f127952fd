import { join } from "node:path";
import { loadPacks } from "../agent/checkpoints.ts";
import type { Stage } from "../git/types.ts";
import { inert } from "../github/markdown.ts";
import { pullRequestBody } from "../github/receipt.ts";
import { isRefusal } from "../github/refusal.ts";
import { commitMessage, type Description, describeChange } from "./commit-message.ts";
import type { Job } from "./job.ts";
import { notice } from "./prepare.ts";
import { pushChange } from "./push.ts";
import { publicRun } from "./status-comment.ts";
import { transcriptUrl } from "./transcripts.ts";

/** Publishes what the run changed. Resolves to a patch when the change could not, or should not, be pushed. */
export async function deliver(job: Job): Promise<Uint8Array | undefined> {
  const { run, session } = job;
  const { change, ended } = run;
  if (!change || !ended) return undefined;

  const stage = await importChange(job);
  if (!stage) return undefined;
  const summary = ended.outcome.kind === "finished" ? ended.outcome.summary : "";
  const description = describeChange(job.redactor.text(summary), job.thread.title);

  if (!run.pushed && !run.patch) {
    const message = commitMessage(description, {
      requesters: run.requests.map(({ author }) => author),
      host: new URL(job.repository.url).hostname,
      transcript: transcriptUrl(job),
    });
    const reason = reasonToWithhold(job) ?? (await pushChange(job, stage, { ...change, message, date: ended.at }));
    if (reason)
      await session.record({ type: "patch.kept", reason, changes: await stage.changes(change.from, change.to) });
  }
  if (run.patch) return stage.patch(change.from, change.to);
  await openPullRequest(job, description);
  return undefined;
}

async function importChange(job: Job): Promise<Stage | undefined> {
  const stage = await job.mirror.stage(join(job.folder, "stage"));
  const packs = await loadPacks(job.session, job.run);
  try {
    for (const pack of packs) await stage.importPack(pack);
    return stage;
  } catch (error) {
    await notice(job, `The changes were not published, since git refused their objects: ${(error as Error).message}`);
    return undefined;
  }
}

function reasonToWithhold({ run, start }: Job): string | undefined {
  if (run.ended?.outcome.kind !== "finished") return "The work is unfinished.";
  // On a branch here, workflows would run a stranger's code with this repository's secrets.
  if (start.fork) return "A fork's code is never pushed to this repository.";
  return undefined;
}

async function openPullRequest(job: Job, { subject }: Description): Promise<void> {
  const { run, github, lease, session, repository, thread } = job;
  if (!run.pushed?.base || run.pull) return;
  const { branch: head, base } = run.pushed;
  const body = pullRequestBody(publicRun(job), thread, transcriptUrl(job));
  try {
    const pull = await github.ensurePullRequest({ head, base, title: inert(subject), body, draft: false });
    await lease.follow(pull.number);
    await session.record({ type: "pull.opened", ...pull });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const compare = `${repository.url}/compare/${encodeURIComponent(base)}...${encodeURIComponent(head)}`;
    await notice(job, `GitHub refused the pull request (${(error as Error).message}). Open it at ${compare}`);
  }
}
