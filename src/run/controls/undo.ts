import { rm } from "node:fs/promises";
import { policyOf } from "../../agent/natures.ts";
import type { Config } from "../../config/config.ts";
import { ConfigError } from "../../config/problems.ts";
import type { Mirror } from "../../git/types.ts";
import { plain } from "../../github/text/markdown.ts";
import type { Repository } from "../../github/types.ts";
import { blocks } from "../../github/words/phrases.ts";
import { undoReplies } from "../../github/words/undo.ts";
import type { SessionEvent } from "../../session/events.ts";
import type { Request } from "../../session/request.ts";
import type { Reversible } from "../../session/reversals.ts";
import { ALREADY_THERE } from "../../session/verdict.ts";
import { workFolder } from "../folder.ts";
import type { Desk } from "../job.ts";
import { tipOf } from "../publish/branches.ts";
import { commitMessage } from "../publish/commit-message.ts";
import { refreshPullRequest } from "../publish/pull-request.ts";
import { follow, type Shipment } from "../publish/push.ts";
import type { Route } from "../publish/routes.ts";
import { currentConfig } from "../settings/current-config.ts";

type Action = "undo" | "redo";

interface Reversal extends Desk {
  readonly action: Action;
  readonly request: Request;
  readonly target: Reversible;
  readonly repository: Repository;
  readonly mirror: Mirror;
}

/** Why nothing is pushed, in words for the requester. */
class Obstacle extends Error {}

/**
 * Adds a commit that reverts the top of the session's undo or redo stack, and resolves to the reply.
 * Repeated for the same request, as it is after a crash, it adds no second one.
 */
export async function reverse(desk: Desk, request: Request, action: Action): Promise<string> {
  const { reversals } = desk.session;
  const target = reversals[action].at(-1);
  if (target && reversals.latest?.key !== request.key) {
    const repository = await desk.github.repository();
    const mirror = await desk.openMirror(repository);
    const folder = workFolder(desk, `undo-${encodeURIComponent(desk.lease.session)}`);
    const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
    await remove();
    try {
      await revert({ ...desk, action, request, target, repository, mirror }, folder);
    } catch (error) {
      if (!(error instanceof Obstacle || error instanceof ConfigError)) throw error;
      return undoReplies.prevented(action, target, desk.redactor.text(error.message));
    } finally {
      await remove();
    }
  }
  const { latest } = reversals;
  if (latest?.key !== request.key) return undoReplies.nothing(action);
  const problem =
    latest.pushed && (await refreshPullRequest({ ...desk, repository: await desk.github.repository() }, latest.pushed));
  return blocks(undoReplies.done(action, latest.target, latest.commit), problem && plain(desk.redactor.text(problem)));
}

async function revert(reversal: Reversal, folder: string): Promise<void> {
  const { session, mirror, request, target, repository } = reversal;
  const { commit: from, parent: to, branch } = target.last;
  const { key } = request;
  if (target.last.merged) {
    throw new Obstacle(
      "It is a merge. With it reverted, the pull request would take back the base branch's changes. Reset the branch yourself, or ask me for the change as a new task.",
    );
  }
  const [stage, tip] = await Promise.all([mirror.stage(folder), tipOf(mirror, branch)]);
  if (!tip) throw new Obstacle("The branch has been deleted. If it was merged, ask me for the change as a new task.");
  if (!(await stage.contains(tip, from))) {
    throw new Obstacle("The branch's history has been rewritten since. Ask me for the change as a new task.");
  }

  const trusted = await tipOf(mirror, repository.defaultBranch);
  if (!trusted) throw new Obstacle("The default branch, which holds the rules, is gone.");
  const config = await currentConfig(reversal, mirror, trusted);

  const paths = new Set((await stage.changes(from, to)).map(({ path }) => path));
  const finish = (commit?: string): Promise<void> => session.record(...closingEvents(reversal, paths, commit));
  const shipment: Shipment = {
    mirror,
    stage,
    change: { from, to, paths, message: await messageOf(reversal, config), date: new Date() },
    sign: config.commit.sign,
    attempts: () => session.reversals.written.filter((attempt) => attempt.key === key),
    written: ({ commit, parent, tree }) =>
      session.record({ type: "reversal.written", key, commit, parent, tree, branch }),
    landed: ({ commit }) => finish(commit),
  };
  const obstacle = await follow(reversal, shipment, () => plan(reversal, config, paths));
  // Someone did it by hand. It leaves the stack, or it would block those below it for good.
  if (obstacle === ALREADY_THERE) await finish();
  else if (obstacle) throw new Obstacle(obstacle);
}

async function plan(reversal: Reversal, config: Config, paths: ReadonlySet<string>): Promise<Route> {
  const { github, mirror, repository } = reversal;
  const { branch } = reversal.target.last;
  if (branch === repository.defaultBranch) throw new Obstacle("That is the default branch, which I never push to.");
  const parent = await tipOf(mirror, branch);
  if (!parent || !(await github.findPullRequest(branch))) {
    throw new Obstacle("Its pull request is merged or closed. Reopen it, or ask me for the change as a new task.");
  }

  const policy = policyOf(config, config.defaultAgent, { sandboxed: true });
  const denied = [...paths].find((subject) => policy.judge({ permission: "edit", subject }).action === "deny");
  if (denied) throw new Obstacle(`The rules deny editing ${denied}.`);
  return { branch, parent };
}

async function messageOf({ action, target, request, repository, github }: Reversal, config: Config): Promise<string> {
  const subject = `${action === "undo" ? "Undo" : "Redo"} ${target.original.slice(0, 7)}`;
  const credits = { requests: [request], host: new URL(repository.url).hostname, self: await github.self() };
  return commitMessage({ subject, body: `This reverts commit ${target.last.commit}.` }, credits, config.commit);
}

function closingEvents(
  { action, target, request }: Reversal,
  paths: ReadonlySet<string>,
  commit?: string,
): SessionEvent[] {
  const named = [...paths].slice(0, 50).map((path) => JSON.stringify(path));
  const files = `${named.join(", ")}${paths.size > named.length ? ` and ${paths.size - named.length} more` : ""}`;
  const state = action === "undo" ? "are no longer on the branch" : "are on the branch again";
  const text = `${request.author.login} used /agent ${action} on your commit ${target.original.slice(0, 7)}. Its changes to ${files} ${state}.`;
  return [
    { type: "reversal.done", key: request.key, action, commit },
    { type: "message", text, synthetic: true },
  ];
}
