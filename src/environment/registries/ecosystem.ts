import type { Registry } from "../../config/schema/registries.ts";
import type { Ask, ReadOnlyRoute } from "../../sandbox/egress/read-only.ts";
import type { ToolSettings } from "../../sandbox/protocol/wire.ts";

/** The registries of one type that a run gets. */
export interface Served {
  /** The one that stands in for the public registry. */
  readonly mirror?: Registry;
  readonly scoped: readonly (Registry & { readonly scope: string })[];
}

export interface Project {
  /** The default branch's files whose paths match. */
  texts(paths: RegExp): Promise<string[]>;
  readonly ask: Ask;
}

/** `aliases` serve a registry under addresses other than its own. */
export type Pointing = ToolSettings & { readonly aliases?: readonly ReadOnlyRoute[] };

/**
 * Points one ecosystem's package managers at its registries. Whatever a lockfile can record is a registry's real
 * address, or one that the lockfile has already, and never the gate's.
 */
export type Ecosystem = (served: Served, project: Project) => Promise<Pointing>;

/** Asks a package manager where its public registry is. */
export async function publicAddress({ ask }: Project, command: string): Promise<string | undefined> {
  const url = (await ask(command))?.replace(/\/?$/, "/");
  return url && /^https:\/\/[\w.-]+\/[\w/]*$/.test(url) && URL.canParse(url) ? url : undefined;
}

export function hostsWithoutTls({ mirror, scoped }: Served): string[] {
  const urls = [...scoped, ...(mirror ? [mirror] : [])].map(({ url }) => new URL(url));
  return [...new Set(urls.filter(({ protocol }) => protocol === "http:").map(({ hostname }) => hostname))];
}
