import { judge } from "../../agent/ask.ts";
import { hostNeed } from "../../agent/doorman.ts";
import { parseGitAddress } from "../../git/address.ts";
import { normalHost } from "../../sandbox/egress/addresses.ts";
import type { Start } from "../../session/events.ts";
import { primaryPolicy } from "../assemble.ts";
import type { Job } from "../job.ts";
import { privateRepositoryAccess } from "../private-repositories.ts";
import { restrict } from "../restrict.ts";
import { rethrowOutage } from "../setback.ts";
import { type Source, Sources, TRUSTED, type Trust } from "./sources.ts";
import { fetchSubmodule } from "./submodules.ts";

export const MAX_SUBMODULE_DEPTH = 8;
const FETCH_MS = 10 * 60_000;

export interface CloneParts
  extends Pick<Job, "mirror" | "start" | "config" | "session" | "run" | "engine" | "log" | "readToken" | "refs">,
    Partial<Pick<Job, "repository" | "thread" | "lease">> {
  /** Takes the place of `repository` where the mirror was made from a person's checkout. */
  readonly checkout?: { readonly folder: string; readonly origin: string | undefined };
}

/** The sources of a run's submodules and LFS content. Their time starts now. */
export function sourcesOf(parts: CloneParts, signal: AbortSignal): Sources {
  const { mirror, config, session, run, repository, checkout } = parts;
  const policy = primaryPolicy(parts);
  return new Sources({
    mirror,
    origin: repository?.cloneUrl ?? (checkout?.origin && parseGitAddress(checkout.origin)?.href),
    github: repository && {
      async access(name) {
        const access = await privateRepositoryAccess({ ...parts, repository }, name);
        if ("token" in access) await restrict(parts, "repository");
        return access;
      },
    },
    private: config.egress.private,
    judge: (host) => judge({ policy, session, run }, hostNeed(host)).action,
    signal: AbortSignal.any([signal, AbortSignal.timeout(FETCH_MS)]),
  });
}

/** The agent never pushes to the default branch or to a base, so only people with write access wrote these. */
export function trustedCommits({ policy, commit, branch, base, fork }: Start): string[] {
  return base !== undefined && branch === base && !fork ? [policy, commit] : [policy];
}

/** For a tree that a fork or the model may have written: the hosts that the trusted commits and `setup` use. */
export function likeDefaultBranch(parts: CloneParts, sources: Sources): Trust {
  const { start, run } = parts;
  async function usesHost(source: Source, commit: string, wanted: string, depth: number): Promise<boolean> {
    const { submodules, lfsConfig } = await source.mirror.externals(commit);
    const addresses = [
      ...submodules.map(({ url }) => url),
      lfsConfig.get("lfs.url"),
      lfsConfig.get("remote.origin.lfsurl"),
    ];
    const hostOf = (address = ""): string | undefined =>
      normalHost(parseGitAddress(address, source.url)?.hostname ?? "");
    if (addresses.some((address) => hostOf(address) === wanted)) return true;
    for (const submodule of depth < MAX_SUBMODULE_DEPTH ? submodules.filter(({ inactive }) => !inactive) : []) {
      const inner = await fetchSubmodule(sources, submodule, { parent: source.url, trust: TRUSTED }).catch((error) =>
        rethrowOutage(parts, error),
      );
      if (inner && (await usesHost(inner, submodule.commit, wanted, depth + 1))) return true;
    }
    return false;
  }

  async function usedByWriters(host: string): Promise<boolean> {
    for (const commit of trustedCommits(start)) if (await usesHost(sources.own, commit, host, 1)) return true;
    return false;
  }

  const answers = new Map<string, Promise<boolean>>();
  return async (host) => {
    if (run.all("setup.reached").some(({ hosts }) => hosts.includes(host))) return true;
    const answer = answers.get(host) ?? usedByWriters(host);
    answers.set(host, answer);
    return answer;
  };
}
