import type { Extension, Surroundings } from "./extension.ts";
import { openLanguages } from "./language/open.ts";
import { openMcp } from "./mcp/open.ts";
import { openPlugins } from "./plugins/open.ts";

/** Each gives nothing where it is not configured, and loads its libraries only where it is. */
const OPENERS: readonly ((surroundings: Surroundings) => Extension | undefined)[] = [
  openLanguages,
  openPlugins,
  openMcp,
];

export function openExtensions(surroundings: Surroundings): Extension[] {
  return OPENERS.flatMap((open) => open(surroundings) ?? []);
}
