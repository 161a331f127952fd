import type { GitHost } from "../environment/registries/git.ts";
import { type AccessOptions, registriesFor } from "../environment/registries.ts";
import { compileWildcard } from "../permission/wildcard.ts";
import type { Job } from "./job.ts";
import { privateRepositoryAccess } from "./private-repositories.ts";

/** A run on a person's own checkout has no repository, and no fork. */
export type GrantParts = Pick<Job, "config"> & Partial<Pick<Job, "repository" | "start" | "readToken">>;

/** What a run's sandboxes may read beyond public hosts. */
export type Grants = Pick<AccessOptions, "registries" | "github">;

export function grantsOf(parts: GrantParts): Grants {
  const { config, repository, start } = parts;
  const reader = { private: true, ...repository, stranger: Boolean(start?.fork) };
  return { registries: registriesFor(config.registries, reader), github: gitHostOf(parts) };
}

function gitHostOf({ config, repository, start, readToken }: GrantParts): GitHost | undefined {
  if (!repository || !start || !/^https?:/.test(repository.cloneUrl)) return undefined;
  const own = repository.fullName.toLowerCase();
  const entries = repository.private && !start.fork ? config.privateRepositories : [];
  return {
    origin: new URL(repository.cloneUrl).origin,
    leave: entries
      .filter(({ repositories }) => repositories?.some((pattern) => compileWildcard(pattern)(own)) ?? true)
      .map(({ name }) => name),
    access: (fullName) => privateRepositoryAccess({ config, repository, start, readToken }, fullName),
  };
}

/** For the key of a cache, so that what one run fetched never reaches another that could not have fetched it. */
export function describeGrants({ registries, github }: Grants): string {
  const entries = registries.map(({ type, url, scope, token }) => [type, url, scope, token !== undefined]);
  return JSON.stringify([entries, github?.leave ?? []]);
}
