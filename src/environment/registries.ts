// What a sandbox may read through the worker: the operator's registries, git dependencies, and late fetches.
import type { Files } from "../config/config.ts";
import type { Registry, RegistryType } from "../config/schema/registries.ts";
import { compileWildcard } from "../permission/wildcard.ts";
import { hostList, isLoopback } from "../sandbox/egress/addresses.ts";
import { type Ask, type ReadOnlyAccess, targetOf } from "../sandbox/egress/read-only.ts";
import type { Client, Forward, ToolSettings } from "../sandbox/protocol/wire.ts";
import { cargo } from "./registries/cargo.ts";
import type { Ecosystem, Pointing, Project } from "./registries/ecosystem.ts";
import { type GitHost, gitRoute, gitSettings } from "./registries/git.ts";
import { go } from "./registries/go.ts";
import { lateFetchRoute } from "./registries/late-fetches.ts";
import { maven } from "./registries/maven.ts";
import { npm } from "./registries/npm.ts";
import { python } from "./registries/python.ts";
import { registryRoute } from "./registries/route.ts";

const ECOSYSTEMS: Record<RegistryType, Ecosystem> = { npm, pypi: python, go, cargo, maven };

/** How far down, and in how many files, a project's lockfiles and settings are looked for. */
const SEARCH = { depth: 3, files: 20 };

/** Whose code runs in a sandbox. */
export interface Reader {
  /** Absent for a folder on the operator's own machine. */
  readonly fullName?: string;
  readonly private: boolean;
  /** Set from the start of a run that will lay out a fork's files, since they could read what `setup` fetched. */
  readonly stranger: boolean;
}

/** The entries that a run gets. Of several for one type and scope, it is the first that serves its repository. */
export function registriesFor(registries: readonly Registry[], reader: Reader): Registry[] {
  const served = registries.filter(({ token, repositories }) => {
    if (token && reader.stranger) return false;
    return repositories ? listsRepository(repositories, reader.fullName) : !token || reader.private;
  });
  return served.filter((one) => one === served.find(({ type, scope }) => type === one.type && scope === one.scope));
}

export function listsRepository(patterns: readonly string[], fullName: string | undefined): boolean {
  return fullName === undefined || patterns.some((pattern) => compileWildcard(pattern)(fullName.toLowerCase()));
}

export interface AccessOptions {
  /** As `registriesFor` gives them. */
  readonly registries: readonly Registry[];
  /** The default branch. */
  readonly files: Files;
  /** The repository's own, which come after ours. */
  readonly variables: Readonly<Record<string, string>>;
  readonly github?: GitHost;
  /** The operator's `egress.private`. */
  readonly private?: readonly string[];
  readonly policy: Record<"admits" | "denies" | "closedAfterSetup", (host: string) => boolean>;
}

export async function readOnlyAccess(options: AccessOptions, ask: Ask): Promise<ReadOnlyAccess> {
  const { registries, files, github, policy } = options;
  const project = { texts: textsIn(files), ask };
  const pointings = await Promise.all(
    Object.entries(ECOSYSTEMS).map(([type, point]): Pointing | Promise<Pointing> => {
      const own = registries.filter((registry) => registry.type === type);
      const scoped = own.flatMap(({ scope, ...rest }) => (scope ? [{ ...rest, scope }] : []));
      return own.length > 0 ? point({ mirror: own.find(({ scope }) => !scope), scoped }, project) : {};
    }),
  );
  const parts: ToolSettings[] = [...pointings, gitSettings(github), { variables: privateModules(options) }];
  // Entries can share an address, and then the narrower one's credential is the one to send.
  const narrowest = registries.toSorted((a, b) => Number(!a.scope) - Number(!b.scope) || b.url.length - a.url.length);
  // A sandbox gets no port for a GitHub that the gate would refuse as a private address.
  const toGitHub = forwardOf(github?.origin, "git").filter(({ host }) => hostList(options.private ?? [])(host));
  return {
    routes: [
      ...narrowest.map((registry) => registryRoute(registry)),
      ...pointings.flatMap(({ aliases }) => aliases ?? []),
      ...(github ? [gitRoute(github, (host) => policy.admits(host))] : []),
      lateFetchRoute((host) => policy.closedAfterSetup(host)),
    ],
    tools: {
      files: Object.assign({}, ...parts.map((part) => part.files)),
      variables: Object.assign({}, ...parts.map((part) => part.variables)),
      gitOrigins: parts.flatMap(({ gitOrigins }) => gitOrigins ?? []),
      forwards: [...registries.flatMap(({ url }) => forwardOf(url, "other")), ...toGitHub],
    },
    denies: (host) => policy.denies(host),
  };
}

/** Go would ask the public proxy and the public database of checksums about these, and believe the latter. */
function privateModules({ registries, github, variables }: AccessOptions): Record<string, string> {
  const modules = registries.filter(({ type }) => type === "go");
  const repositories = github?.leave.map((name) => `${new URL(github.origin).hostname}/${name}`) ?? [];
  const unlisted = [...modules.flatMap(({ scope }) => scope ?? []), ...repositories];
  if (unlisted.length === 0) return {};
  // GOPRIVATE would also keep Go away from the operator's registry.
  if (modules.length === 0) return { GOPRIVATE: unlisted.join(",") };
  return { GONOSUMDB: [...unlisted, variables.GOPRIVATE].filter(Boolean).join(",") };
}

function forwardOf(url: string | undefined, client: Client): Forward[] {
  if (url === undefined) return [];
  const { hostname } = new URL(url);
  return isLoopback(hostname) ? [{ host: hostname, port: targetOf(new URL(url)).port, client }] : [];
}

function textsIn(files: Files): Project["texts"] {
  let listing: Promise<string[]> | undefined;
  return async (paths) => {
    listing ??= files.list("", SEARCH.depth);
    const found = (await listing).filter((path) => paths.test(path)).sort((a, b) => a.length - b.length);
    // A lockfile that is too large to read must not cost the sandbox.
    const reads = await Promise.allSettled(found.slice(0, SEARCH.files).map((path) => files.read(path)));
    return reads.flatMap((read) => (read.status === "fulfilled" ? new TextDecoder().decode(read.value) : []));
  };
}
