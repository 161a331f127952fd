import type { Extension, Surroundings } from "./extension.ts";

/** Each gives nothing where it is not configured, and loads its libraries only where it is. */
const OPENERS: readonly ((surroundings: Surroundings) => Extension | undefined)[] = [];

export function openExtensions(surroundings: Surroundings): Extension[] {
  return OPENERS.flatMap((open) => open(surroundings) ?? []);
}
