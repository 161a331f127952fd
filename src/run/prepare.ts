import { indexedFiles } from "../config/files/indexed.ts";
import { loadConfig } from "../config/load.ts";
import { serversFor } from "../config/schema/mcp.ts";
import { bareEnvironment, resolveEnvironment } from "../environment/resolve.ts";
import type { GitHub } from "../github/types.ts";
import type { Start } from "../session/events.ts";
import type { Request } from "../session/request.ts";
import { chosenBase, mayBeBase, notABase } from "./base-branch.ts";
import { asSeen } from "./briefing/as-seen.ts";
import type { Assignment, Job } from "./job.ts";
import { AGENT_REF, agentBranch, homeName, tipOf } from "./publish/branches.ts";
import { NO_WORKFLOWS } from "./publish/workflows.ts";
import { ownerLayer } from "./settings/owner-layer.ts";

type Fetched = Assignment & Pick<Job, "repository" | "thread" | "seenBy" | "mirror">;

/** Fetches the repository, settles which commit the run works on, and reads its configuration. */
export async function prepare(assignment: Assignment): Promise<Job> {
  const { run, request } = assignment;
  const seenBy = (joining?: Request): GitHub => asSeen(assignment, (text) => notice(assignment, text), joining);
  const github = seenBy();
  // Read beside the fetch. A failure is thrown below, so that no git process is left running.
  const reading = ownerLayer(assignment, run.start);
  reading.catch(() => {});
  const [repository, thread] = await Promise.all([github.repository(), github.thread(request.thread)]);
  const mirror = await assignment.openMirror(repository);

  const builds = run.task?.intent !== "triage" && run.task?.intent !== "compact";
  const listing = builds && !run.ended ? mirror.refs.list() : undefined;
  const listed = Promise.allSettled([listing]);
  try {
    const job = await settle({ ...assignment, github, seenBy, repository, thread, mirror }, reading, builds);
    return { ...job, refs: await listing };
  } finally {
    await listed;
  }
}

async function settle(assignment: Fetched, reading: ReturnType<typeof ownerLayer>, builds: boolean): Promise<Job> {
  const { run, repository, mirror, github } = assignment;
  const { defaultBranch } = repository;
  const tips = run.start ? undefined : await mirror.fetch([`refs/heads/${defaultBranch}`, AGENT_REF]);
  const names = tips?.has(AGENT_REF) ? ({ flat: true } as const) : {};
  const policy = run.start?.policy ?? tips?.get(`refs/heads/${defaultBranch}`);
  if (!policy) throw new Error(`The default branch, ${defaultBranch}, has no commits yet. Push one, then retry.`);
  const { layer: owner, version } = await reading;
  await mirror.ensure([policy]);

  // A pull request's author controls its head, and could loosen the policy there.
  const files = indexedFiles(mirror.files(policy));
  const { config, warnings } = await loadConfig({
    operator: assignment.operator,
    overrides: assignment.overrides,
    owner,
    files,
  });
  for (const text of warnings) await notice(assignment, text);
  const ownersHome = repository.fullName.toLowerCase().endsWith("/.github");

  const chosen = run.start ?? (await chooseStart(assignment, policy, chosenBase(assignment, config.base), names));
  const start = { ...chosen, ...names, ...(version && { owner: version }), commit: run.inheritedFrom ?? chosen.commit };
  await mirror.ensure([start.commit, ...(run.merge ? [run.merge.commit] : [])]);
  const environment = builds ? await resolveEnvironment(config, files) : bareEnvironment(config);
  // A fork's change is never pushed.
  const futile = start.fork || (await github.mayPushWorkflows()) ? [] : [NO_WORKFLOWS];
  const mcp = serversFor(config.mcp, repository);
  return { ...assignment, start, config: { ...config, mcp, ownersHome, futile }, environment };
}

/** Has the receipt mention something, once, however often the run is taken up. */
export async function notice({ run, session }: Pick<Assignment, "run" | "session">, text: string): Promise<void> {
  if (run.all("notice").every((known) => known.text !== text)) await session.record({ type: "notice", text });
}

async function chooseStart(
  assignment: Fetched,
  policy: string,
  base: string | undefined,
  names: Pick<Start, "flat">,
): Promise<Start> {
  const { github, session, run, repository, thread, mirror } = assignment;
  const { defaultBranch } = repository;
  const onBranch = async (branch: string): Promise<Start | undefined> => {
    const commit = await tipOf(mirror, branch);
    return commit ? { policy, commit, branch } : undefined;
  };
  const onDefault: Start = { policy, commit: policy, branch: defaultBranch };
  const { pull } = thread;

  const step = run.task?.step;
  if (step?.commit) return { policy, commit: step.commit, branch: step.branch ?? defaultBranch };

  if (!pull) {
    const branch = session.branch ?? agentBranch(names, homeName(thread));
    const begun = (await github.findPullRequest(branch)) && (await onBranch(branch));
    if (begun) return { ...begun, ...(session.base && { base: session.base }) };
    const first = base === undefined ? onDefault : mayBeBase(base) && (await onBranch(base));
    if (!first) throw new Error(`${notABase(base ?? "")} Name one with --base, or in the key base.`);
    // Until it has a branch, a fork goes on from where it left the original, whose branch it must not take for its own.
    return { ...first, ...(base && { base }), ...(!session.branch && session.forked?.start) };
  }
  if (pull.merged) return (await onBranch(pull.base.branch)) ?? onDefault;
  const own = thread.open && !pull.fork ? await onBranch(pull.head.branch) : undefined;
  if (own) return own;

  const ref = `refs/pull/${thread.number}/head`;
  const commit = (await mirror.fetch([ref])).get(ref);
  if (!commit) throw new Error("GitHub no longer has this pull request's commits.");
  return pull.fork ? { policy, commit, fork: true } : { policy, commit };
}
