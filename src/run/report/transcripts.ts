import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { KeptTranscript } from "../../github/words/receipt.ts";
import { NO_THREAD } from "../../session/request.ts";
import type { Reader } from "../../transcript/disclosure.ts";
import { renderJsonLines } from "../../transcript/json-lines.ts";
import { renderMarkdown } from "../../transcript/markdown/render.ts";
import type { Assignment, Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { tipOf, transcriptBranch } from "../publish/branches.ts";
import { rethrowOutage } from "../setback.ts";
import { shownEntries } from "./shown.ts";

/** Every run of a repository pushes to the one branch, so losing a race is ordinary. */
const ATTEMPTS = 12;
const MAX_DIFF_BYTES = 60_000;

/** Where the run's transcript will be, unless it stays on the server. */
export function transcriptUrl(job: Job, extension = "md"): string | undefined {
  if (job.config.transcript === "store") return undefined;
  return `${job.repository.url}/blob/${transcriptBranch(job.start)}/${stem(job)}.${extension}`;
}

/** Without a `job` the configuration is unknown and might say `store`, so nothing is published. */
export async function keepTranscript(
  assignment: Assignment,
  job: Job | undefined,
  patch: Uint8Array | undefined,
): Promise<KeptTranscript> {
  if (job?.config.transcript === "branch") {
    try {
      await publish(job, filesOf(job, "git", patch, await pushedDiff(job)));
      // By way of git, since a private repository's raw files cannot be downloaded without a token.
      const command = `git fetch ${job.repository.cloneUrl} ${transcriptBranch(job.start)} &&\n  git show FETCH_HEAD:${stem(job)}.patch | git apply --index`;
      return {
        url: transcriptUrl(job),
        patchUrl: patch && transcriptUrl(job, "patch"),
        patchCommand: patch && command,
      };
    } catch (error) {
      job.lease.signal.throwIfAborted();
      rethrowOutage(job, error);
      await notice(job, `The transcript could not be pushed. ${(error as Error).message}`);
    }
  }

  const { owner, name } = assignment.lease.repository;
  const folder = join("transcripts", owner, name);
  for (const [path, content] of filesOf(assignment, "operator", patch)) {
    const file = join(assignment.data, folder, path);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, content);
  }
  return { path: join(folder, `${stem(assignment)}.md`) };
}

function stem({ request, run }: Assignment): string {
  return `${request.thread === NO_THREAD ? "workflow" : request.thread}/${run.id}`;
}

/** An outline has no step's diff, so it shows the one that was pushed. */
async function pushedDiff(job: Job): Promise<string | undefined> {
  const { mirror, run, redactor } = job;
  if (!run.pushed || !shownEntries(job, "git")[0]?.outlined) return undefined;
  await mirror.ensure([run.pushed.commit]);
  return redactor.text(await mirror.diff(run.pushed.parent, run.pushed.commit, MAX_DIFF_BYTES));
}

function filesOf(
  assignment: Assignment,
  reader: Reader,
  patch: Uint8Array | undefined,
  diff?: string,
): Map<string, Uint8Array | string> {
  const entries = shownEntries(assignment, reader);
  const files = new Map<string, Uint8Array | string>([
    [`${stem(assignment)}.md`, renderMarkdown(entries, diff)],
    [`${stem(assignment)}.jsonl`, renderJsonLines(entries)],
  ]);
  return patch ? files.set(`${stem(assignment)}.patch`, patch) : files;
}

async function publish(job: Job, files: ReadonlyMap<string, Uint8Array | string>): Promise<void> {
  const stage = await job.mirror.stage(join(job.folder, "transcripts"));
  const { login: name, email } = await job.github.self();
  const message = `Add the transcript of run ${job.run.id}\n`;

  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const tip = await tipOf(job.mirror, transcriptBranch(job.start));
    const tree = await stage.withFiles(tip, files);
    // An earlier attempt has pushed them. The journal has grown since only by whatever cut that one short.
    if (tip && (await stage.changes(tip, tree)).every(({ status }) => status !== "added")) return;
    const author = { name, email, date: new Date() };
    const commit = await stage.commit({ tree, parents: tip ? [tip] : [], message, author });
    const push = await stage.push(commit, transcriptBranch(job.start));
    if (push.kind === "pushed") return;
    if (push.kind === "refused") throw new Error(`GitHub refused it: ${push.reason}`);
  }
  throw new Error(`${transcriptBranch(job.start)} kept moving.`);
}
