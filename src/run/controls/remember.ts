import { rm } from "node:fs/promises";
import type { Config } from "../../config/config.ts";
import { indexedFiles } from "../../config/files/indexed.ts";
import { inheritedRules, REPOSITORY_FILES } from "../../config/load.ts";
import { ConfigError } from "../../config/problems.ts";
import { addRules, renderRules } from "../../config/rules/remember.ts";
import type { Mirror } from "../../git/types.ts";
import { isRefusal } from "../../github/api/errors.ts";
import { rememberBody, rememberReplies, rememberTitle } from "../../github/words/remember.ts";
import type { Grant } from "../../session/ask.ts";
import type { Request } from "../../session/request.ts";
import { workFolder } from "../folder.ts";
import type { Desk } from "../job.ts";
import { findBranch, tipOf } from "../publish/branches.ts";
import { commitMessage } from "../publish/commit-message.ts";
import { CANNOT_SIGN, sendCommit } from "../publish/send-commit.ts";
import { currentConfig } from "../settings/current-config.ts";
import { ownerLayer } from "../settings/owner-layer.ts";

const MAX_DIFF_BYTES = 1024 * 1024;

/** The configuration file as it should be, on top of the commit `parent`. */
interface Proposal {
  readonly mirror: Mirror;
  readonly parent: string;
  readonly path: string;
  readonly text: string;
  readonly message: string;
  readonly sign: boolean;
}

/**
 * Opens a pull request that makes the session's grants permanent, and resolves to the reply. Nothing is journalled:
 * after a crash, the branch is recognised by what it holds.
 */
export async function remember(desk: Desk, request: Request): Promise<string> {
  const { github, session, redactor, operator } = desk;
  // A pattern is made from the model's command, and one that holds a secret must not reach a commit.
  const grants = session.grants.filter(({ pattern }) => redactor.text(pattern) === pattern);
  if (grants.length === 0) return rememberReplies.nothing();

  const repository = await github.repository();
  const base = repository.defaultBranch;
  const mirror = await desk.openMirror(repository);
  const parent = await tipOf(mirror, base);
  if (!parent) return rememberReplies.noCommits(base);

  const { path, before } = await currentFile(mirror, parent);
  let text = before;
  const added: Grant[] = [];
  let config: Config;
  try {
    const { layer: owner } = await ownerLayer(desk);
    const inherited = await inheritedRules({ operator, owner, files: indexedFiles(mirror.files(parent)) });
    for (const grant of grants) {
      const longer = addRules(text, [grant], inherited);
      if (longer !== text) added.push(grant);
      text = longer;
    }
    config = await currentConfig(desk, mirror, parent);
  } catch (error) {
    if (error instanceof ConfigError) return rememberReplies.unreadable(redactor.text(error.message));
    throw error;
  }
  if (added.length === 0) return rememberReplies.alreadyThere(path);

  const title = rememberTitle(request.thread);
  const credits = { requests: [request], host: new URL(repository.url).hostname, self: await github.self() };
  const message = commitMessage({ subject: title, body: "" }, credits, config.commit);
  const proposal = { mirror, parent, path, text, message, sign: config.commit.sign };
  const pushed = await ensureBranch(desk, `remember-${request.thread}`, proposal);
  if ("refusal" in pushed) return rememberReplies.pushRefused(pushed.refusal, path, renderRules(added));

  try {
    const body = rememberBody(added, request.thread, request.author.login);
    const pull = await github.ensurePullRequest({ head: pushed.branch, base, title, body, draft: false });
    return rememberReplies.opened(pull.number);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return rememberReplies.pullRefused((error as Error).message, pushed.branch);
  }
}

async function currentFile(mirror: Mirror, commit: string): Promise<{ path: string; before: string }> {
  for (const path of REPOSITORY_FILES) {
    const before = await readText(mirror, commit, path);
    if (before !== undefined) return { path, before };
  }
  return { path: REPOSITORY_FILES[0], before: "" };
}

/** The first of our branches for `name` that holds the proposal already, or is free to take it. */
async function ensureBranch(
  desk: Desk,
  name: string,
  proposal: Proposal,
): Promise<{ branch: string } | { refusal: string }> {
  const { mirror, parent, path, text, message, sign } = proposal;
  const folder = workFolder(desk, `remember-${encodeURIComponent(desk.lease.session)}`);
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  await remove();
  try {
    const stage = await mirror.stage(folder);
    const tree = await stage.withFiles(parent, new Map([[path, text]]));
    const draft = { tree, parents: [parent] as const, message, date: new Date() };

    const { branch, exists } = await findBranch(mirror, name, (tip) => holds(tip, proposal));
    if (exists) return { branch };
    const push = await sendCommit(desk, stage, draft, { branch: { name: branch, isNew: true }, sign });
    if (push.kind === "unknown") throw push.error;
    if (push.kind === "unsigned") return { refusal: `${CANNOT_SIGN} ${push.reason}` };
    if (push.kind === "pushed") return { branch };
    if (push.kind === "refused") return { refusal: push.reason };
    throw new Error(`${branch} was made by someone else meanwhile. The next attempt will look at it.`);
  } finally {
    await remove();
  }
}

/** Whether a branch has this change and no other, which our description would otherwise vouch for. */
async function holds(tip: string, { mirror, parent, path, text }: Proposal): Promise<boolean> {
  await mirror.ensure([tip]);
  if ((await readText(mirror, tip, path)) !== text) return false;
  const headers = (await mirror.diff(parent, tip, MAX_DIFF_BYTES)).match(/^(?:diff --git|Files left out) .*/gm);
  return headers?.join() === `diff --git a/${path} b/${path}`;
}

async function readText(mirror: Mirror, commit: string, path: string): Promise<string | undefined> {
  const bytes = await mirror.files(commit).read(path);
  return bytes && Buffer.from(bytes).toString();
}
