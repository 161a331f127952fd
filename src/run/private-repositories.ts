import { parseGitAddress } from "../git/address.ts";
import type { Repository } from "../github/types.ts";
import { compileWildcard } from "../permission/wildcard.ts";
import type { Job } from "./job.ts";

/** `refused` is a sentence for the model and the receipt. */
export type Access = { readonly token: () => Promise<string> } | { readonly refused: string };

type Reader = Pick<Job, "config" | "start" | "repository" | "readToken">;

/**
 * Gives a token that reads `fullName`, another repository on the same GitHub, if this run has leave to. A public
 * repository needs none, so try one that is refused without a token before giving up on it.
 */
export async function privateRepositoryAccess(job: Reader, fullName: string): Promise<Access> {
  const { config, start, repository, readToken } = job;
  const refuse = (why: string): Access => ({ refused: `If ${fullName} is private, ${why}` });
  const [owner = "", name = ""] = fullName.toLowerCase().split("/");
  const own = repository.fullName.toLowerCase();
  // What a run reads can end up in its comments and its transcript.
  if (!repository.private) return refuse("a run in a public repository cannot read it.");
  if (start.fork) return refuse("a run on a fork's code cannot read it.");
  // One operator may serve many owners.
  if (!own.startsWith(`${owner}/`)) return refuse("only runs in its owner's repositories can read it.");

  const leave = config.privateRepositories.find(
    (entry) =>
      compileWildcard(entry.name)(`${owner}/${name}`) &&
      (entry.repositories?.some((pattern) => compileWildcard(pattern)(own)) ?? true),
  );
  if (!leave) return refuse("the operator's or the owner's file must list it under `private_repositories`.");
  const given = leave.token;
  if (given) return { token: async () => given };
  if (!readToken) return refuse("its entry under `private_repositories` needs a `token`, since this is the Action.");
  const token = await readToken(name);
  return token ? { token } : refuse("the App must be installed on it too.");
}

/** The `owner/name` that a git address names, if it is on the same GitHub as `repository`. */
export function githubRepositoryAt(repository: Pick<Repository, "cloneUrl">, address: string): string | undefined {
  const url = parseGitAddress(address, repository.cloneUrl);
  if (url?.origin !== new URL(repository.cloneUrl).origin) return undefined;
  return /^\/([\w-]+\/[\w.-]+?)(?:\.git)?$/.exec(url.pathname)?.[1];
}
