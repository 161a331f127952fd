import { indexedFiles } from "../config/files/indexed.ts";
import { loadConfig } from "../config/load.ts";
import { bareEnvironment, resolveEnvironment } from "../environment/resolve.ts";
import type { Mirror } from "../git/types.ts";
import type { Repository, Thread } from "../github/types.ts";
import type { Start } from "../session/events.ts";
import type { Assignment, Job } from "./job.ts";
import { homeBranch, tipOf } from "./publish/branches.ts";
import { ownerLayer } from "./settings/owner-layer.ts";

/** Fetches the repository, settles which commit the run works on, and reads its configuration. */
export async function prepare(assignment: Assignment): Promise<Job> {
  const { github, run, request } = assignment;
  // Read beside the fetch. A failure is thrown below, so that no git process is left running.
  const reading = ownerLayer(assignment, run.start);
  reading.catch(() => {});
  const [repository, thread] = await Promise.all([github.repository(), github.thread(request.thread)]);
  const mirror = await assignment.openMirror(repository);

  const chosen = run.start ?? (await chooseStart(assignment, repository, thread, mirror));
  const { layer: owner, version } = await reading;
  const start = { ...chosen, ...(version && { owner: version }), commit: run.inheritedFrom ?? chosen.commit };
  await mirror.ensure([start.policy, start.commit, ...(run.merge ? [run.merge.commit] : [])]);

  // A pull request's author controls its head, and could loosen the policy there.
  const files = indexedFiles(mirror.files(start.policy));
  const { config, warnings } = await loadConfig({
    operator: assignment.operator,
    overrides: assignment.overrides,
    owner,
    files,
  });
  for (const text of warnings) await notice(assignment, text);
  const ownersHome = repository.fullName.toLowerCase().endsWith("/.github");
  const builds = run.task?.intent !== "triage" && run.task?.intent !== "compact";
  const environment = builds ? await resolveEnvironment(config, files) : bareEnvironment(config);
  return { ...assignment, repository, thread, mirror, start, config: { ...config, ownersHome }, environment };
}

/** Has the receipt mention something, once, however often the run is taken up. */
export async function notice({ run, session }: Pick<Assignment, "run" | "session">, text: string): Promise<void> {
  if (run.all("notice").every((known) => known.text !== text)) await session.record({ type: "notice", text });
}

async function chooseStart(
  { github, session, run }: Assignment,
  { defaultBranch }: Repository,
  thread: Thread,
  mirror: Mirror,
): Promise<Start> {
  const policy = await tipOf(mirror, defaultBranch);
  if (!policy) throw new Error(`The default branch, ${defaultBranch}, has no commits yet. Push one, then retry.`);
  const onBranch = async (branch: string): Promise<Start | undefined> => {
    const commit = await tipOf(mirror, branch);
    return commit ? { policy, commit, branch } : undefined;
  };
  const onDefault: Start = { policy, commit: policy, branch: defaultBranch };
  const { pull } = thread;

  const step = run.task?.step;
  if (step?.commit) return { policy, commit: step.commit, branch: step.branch ?? defaultBranch };

  if (!pull) {
    const branch = session.branch ?? homeBranch(thread);
    // Until it has a branch, a fork goes on from where it left the original, whose branch it must not take for its own.
    const first = { ...onDefault, ...(!session.branch && session.forked?.start) };
    return ((await github.findPullRequest(branch)) && (await onBranch(branch))) || first;
  }
  if (pull.merged) return (await onBranch(pull.base.branch)) ?? onDefault;
  const own = thread.open && !pull.fork ? await onBranch(pull.head.branch) : undefined;
  if (own) return own;

  const ref = `refs/pull/${thread.number}/head`;
  const commit = (await mirror.fetch([ref])).get(ref);
  if (!commit) throw new Error("GitHub no longer has this pull request's commits.");
  return pull.fork ? { policy, commit, fork: true } : { policy, commit };
}
