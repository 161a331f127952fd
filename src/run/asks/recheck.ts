// A journal that is kept in the repository proves no approval: one counts only while GitHub bears it out.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { indexedFiles } from "../../config/files/indexed.ts";
import { loadConfig } from "../../config/load.ts";
import { ConfigError } from "../../config/problems.ts";
import type { Mirror } from "../../git/types.ts";
import { DEFAULT_SLUG, parseCommand } from "../../github/events/command.ts";
import type { Original } from "../../github/types.ts";
import { covers } from "../../permission/grants.ts";
import { type AskState, isApproval } from "../../session/ask.ts";
import type { Session } from "../../session/session.ts";
import { removeFolder } from "../folder.ts";
import type { Desk } from "../job.ts";
import { tipOf } from "../publish/branches.ts";
import { ownerLayer } from "../settings/owner-layer.ts";

const STRAY_POLICY = "the run's rules came from a commit that is not in the default branch's history";

/** Revokes the approvals that no longer hold. Resolves to the reason, if the open run must not go on at all. */
export async function recheck(desk: Desk): Promise<string | undefined> {
  const { session, github } = desk;
  const { run } = session;
  const approvals = approvalsInForce(session);
  const policy = run && (!run.closed || run.undelivered) ? run.start?.policy : undefined;
  if (approvals.length === 0 && !policy) return undefined;

  const repository = await github.repository();
  const mirror = await desk.openMirror(repository);
  const tip = await tipOf(mirror, repository.defaultBranch);
  const stray = policy !== undefined && !(tip && (await contains(desk, mirror, tip, policy)));
  const approvers = tip && approvals.length > 0 ? await approversAt(desk, mirror, tip) : undefined;

  const revoke = async ({ ask, answer }: AskState, flaw: string | undefined): Promise<void> => {
    if (!flaw) return;
    const reason = `The approval of ask ${ask.id} by ${answer?.by ?? "nobody"} was revoked, because ${flaw}.`;
    await session.record({ type: "ask.revoked", ask: ask.id, reason });
  };
  for (const state of approvals.filter(({ answer }) => !answer?.releasedBy)) {
    await revoke(state, stray && run?.asks.has(state.ask.id) ? STRAY_POLICY : await flawOf(desk, state, approvers));
  }
  for (const state of approvals.filter(({ answer }) => answer?.releasedBy)) {
    await revoke(state, isReleased(session, state) ? undefined : "the `always` that released it does not hold");
  }
  return stray && !run?.closed ? `It cannot go on, because ${STRAY_POLICY}. Ask again.` : undefined;
}

/** The session's grants, and the approvals of a run that is open, or whose changes a later one has or can inherit. */
function approvalsInForce({ granting, run, previous, kept }: Session): AskState[] {
  const runs = [(!run?.closed || run.undelivered) && run, !run?.closed && run?.inheritedFrom && previous, kept];
  const asks = runs.flatMap((each) => (each ? [...each.asks.values()] : []));
  return [...new Set([...granting.values(), ...asks])].filter(({ answer }) => isApproval(answer));
}

async function flawOf(
  { github }: Desk,
  state: AskState,
  approvers: readonly string[] | undefined,
): Promise<string | undefined> {
  const { request, by } = state.answer ?? {};
  const reply = request && (await github.original(request.thread, request.origin));
  if (!reply) return "its reply is gone";
  if (reply.edited) return "its reply was edited";
  // A login can change hands, and an account its login.
  if (reply.author?.id !== request.author.id || by !== request.author.login) return "its reply is someone else's";
  if (!givesAnswer(reply, state)) return "its reply does not give that answer";
  if (!approvers) return "the configuration, which names the approvers, cannot be read";
  return (await github.isApprover(reply.author.login, approvers)) ? undefined : "they may no longer answer asks";
}

function givesAnswer({ body, root, createdAt }: Original, { ask, answer, comment }: AskState): boolean {
  const inItsThread = comment?.kind === "review-comment" && root === comment.id;
  const said = parseCommand(body, { slug: DEFAULT_SLUG, reply: root !== undefined });
  if (said.intent === "ignore" || said.intent !== answer?.verdict) return false;
  if (said.ask) return said.ask === ask.id;
  return inItsThread || (!said.bare && comment !== undefined && Date.parse(createdAt) >= Date.parse(comment.createdAt));
}

function isReleased({ granting, grants }: Session, { ask, answer }: AskState): boolean {
  if (answer?.verdict !== "approve" || !granting.has(answer.releasedBy ?? "")) return false;
  return ask.items.length > 0 && ask.items.every((item) => grants.some((grant) => covers(grant, item)));
}

async function approversAt(desk: Desk, mirror: Mirror, commit: string): Promise<readonly string[] | undefined> {
  try {
    const { layer: owner } = await ownerLayer(desk);
    const { config } = await loadConfig({ operator: desk.operator, owner, files: indexedFiles(mirror.files(commit)) });
    return config.approvers;
  } catch (error) {
    if (error instanceof ConfigError) return undefined;
    throw error;
  }
}

async function contains({ data, log }: Desk, mirror: Mirror, tip: string, commit: string): Promise<boolean> {
  if (tip === commit) return true;
  const folder = join(data, "runs", `history-${randomUUID()}`);
  try {
    return await (await mirror.stage(folder)).contains(tip, commit);
  } finally {
    await removeFolder({ folder, log });
  }
}
