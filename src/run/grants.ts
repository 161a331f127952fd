import { type AccessOptions, registriesFor } from "../environment/registries.ts";
import type { Job } from "./job.ts";

/** A run on a person's own checkout has no repository, and no fork. */
export type GrantParts = Pick<Job, "config"> & Partial<Pick<Job, "repository" | "start">>;

/** What a run's sandboxes may read beyond public hosts. */
export type Grants = Pick<AccessOptions, "registries" | "github">;

export function grantsOf({ config, repository, start }: GrantParts): Grants {
  const reader = { fullName: repository?.fullName, private: !repository, stranger: Boolean(start?.fork) };
  return { registries: registriesFor(config.registries, reader) };
}

/** For the key of a cache, so that what one run fetched never reaches another that could not have fetched it. */
export function describeGrants({ registries, github }: Grants): string {
  const entries = registries.map(({ type, url, scope, token }) => [type, url, scope, token !== undefined]);
  return JSON.stringify([entries, github?.leave ?? []]);
}
