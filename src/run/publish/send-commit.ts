import type { Push, Stage } from "../../git/types.ts";
import { isRefusal } from "../../github/api/errors.ts";
import type { GitData } from "../../github/api/git-data.ts";
import { rateLimitIn } from "../../github/api/rate-limit.ts";
import { isStoreFailure } from "../../session/store-failure.ts";
import type { Desk } from "../job.ts";
import { isWorkflow } from "./workflows.ts";

export const CANNOT_SIGN = "The commit could not be signed, so it was not pushed.";
const WANTS_SIGNATURE = /must have (verified|valid) signatures/i;
const UNVERIFIED =
  "GitHub left it unverified, as it does for a personal access token. Use an App's token, or GITHUB_TOKEN.";
const OTHER_TREE = "GitHub built a tree that differs from ours. Its API cannot take a file name that is not UTF-8.";

interface Draft {
  readonly tree: string;
  readonly parents: readonly [string, ...string[]];
  readonly message: string;
  readonly date: Date;
}

interface Sending {
  readonly branch: { readonly name: string; readonly isNew: boolean };
  /** Without it, the commit is signed only when the branch insists. */
  readonly sign: boolean;
  /** Awaited before the branch is moved to a commit. */
  written?(commit: string): Promise<void>;
}

type Unsigned = { readonly kind: "unsigned"; readonly reason: string };
type Sent = Unsigned | ((Push | { readonly kind: "unknown"; readonly error: Error }) & { readonly commit: string });

/** Puts one commit of ours on a branch: by a push or, to have it signed, through GitHub's API. */
export async function sendCommit(
  { github, lease }: Pick<Desk, "github" | "lease">,
  stage: Stage,
  draft: Draft,
  { branch, sign, written }: Sending,
): Promise<Sent> {
  const send = async (commit: string, move: () => Promise<Push>): Promise<Sent> => {
    await written?.(commit);
    lease.signal.throwIfAborted();
    try {
      return { commit, ...(await move()) };
    } catch (error) {
      if (rateLimitIn(error) || isStoreFailure(error)) throw error;
      return { commit, kind: "unknown", error: error as Error };
    }
  };
  const { login: name, email } = await github.self();
  const ours = await stage.commit({ ...draft, author: { name, email, date: draft.date } });
  if (!sign) {
    const sent = await send(ours, () => stage.push(ours, branch.name));
    if (sent.kind !== "refused" || !WANTS_SIGNATURE.test(sent.reason)) return sent;
  }
  const signed = await signedCopy(github.gitData, stage, ours, draft);
  const sent =
    typeof signed === "string" ? await send(signed, () => github.gitData.moveBranch(branch, signed)) : signed;
  if (!("reason" in sent) || !/not accessible|not found/i.test(sent.reason)) return sent;
  // Unlike a refused push, the API does not say which permission it misses.
  const edits = await stage.edits(draft.parents[0], draft.tree);
  const workflows = edits.some(({ path }) => isWorkflow(path));
  return workflows ? { ...sent, reason: `${sent.reason}. Changing a workflow needs the workflows permission.` } : sent;
}

/** Has GitHub build the commit from its objects. Equal hashes prove equal names, modes and contents. */
async function signedCopy(api: GitData, stage: Stage, commit: string, draft: Draft): Promise<string | Unsigned> {
  try {
    for await (const object of stage.newObjects(commit)) {
      const id = await (object.type === "blob" ? api.createBlob(object.content) : api.createTree(object.entries));
      if (id !== object.id) return { kind: "unsigned", reason: OTHER_TREE };
    }
    const { id, tree, verified } = await api.createCommit(draft);
    if (tree !== draft.tree) return { kind: "unsigned", reason: OTHER_TREE };
    return verified ? id : { kind: "unsigned", reason: UNVERIFIED };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { kind: "unsigned", reason: `GitHub refused it: ${(error as Error).message}` };
  }
}
