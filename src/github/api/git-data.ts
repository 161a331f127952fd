import type { Connection } from "./connection.ts";
import { isRefusal, statusOf } from "./errors.ts";
import { REPEATABLE } from "./http.ts";

/** GitHub's API for git objects. An object that no branch holds is harmless, so making one can be repeated. */
export interface GitData {
  createBlob(content: Uint8Array): Promise<string>;
  /** From all of a folder's direct entries. */
  createTree(entries: readonly Entry[]): Promise<string>;
  /** GitHub signs it where the token is a bot's. Each call may give another hash. */
  createCommit(commit: { tree: string; parents: readonly string[]; message: string }): Promise<MadeCommit>;
  /** Only ever forward. Rejects when the result is uncertain. */
  moveBranch(branch: { name: string; isNew: boolean }, commit: string): Promise<BranchMove>;
}

interface Entry {
  readonly name: string;
  readonly mode: "100644" | "100755" | "040000" | "160000" | "120000";
  readonly type: "blob" | "tree" | "commit";
  readonly id: string;
}

interface MadeCommit {
  readonly id: string;
  readonly tree: string;
  readonly verified: boolean;
}

type BranchMove = { readonly kind: "pushed" | "moved" } | { readonly kind: "refused"; readonly reason: string };

const LOST_RACE = /not a fast.forward|Reference (already exists|does not exist)/i;

export function gitData({ octokit, at }: Connection): GitData {
  const { git } = octokit.rest;
  return {
    async createBlob(bytes) {
      const content = Buffer.from(bytes).toString("base64");
      return (await git.createBlob({ ...at, ...REPEATABLE, content, encoding: "base64" })).data.sha;
    },
    async createTree(entries) {
      const tree = entries.map(({ name, mode, type, id }) => ({ path: name, mode, type, sha: id }));
      return (await git.createTree({ ...at, ...REPEATABLE, tree })).data.sha;
    },
    async createCommit({ tree, parents, message }) {
      // With an author, a committer or a signature, GitHub would not sign it.
      const { data } = await git.createCommit({ ...at, ...REPEATABLE, tree, parents: [...parents], message });
      return { id: data.sha, tree: data.tree.sha, verified: data.verification.verified };
    },
    async moveBranch({ name, isNew }, sha) {
      try {
        if (isNew) await git.createRef({ ...at, ref: `refs/heads/${name}`, sha });
        else await git.updateRef({ ...at, ref: `heads/${name}`, sha, force: false });
        return { kind: "pushed" };
      } catch (error) {
        if (!isRefusal(error) && statusOf(error) !== 409) throw error;
        const reason = (error as Error).message;
        return LOST_RACE.test(reason) ? { kind: "moved" } : { kind: "refused", reason };
      }
    },
  };
}
