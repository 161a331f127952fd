import type { Resources } from "../sandbox.ts";

const GIB = 2 ** 30;

/** A sandbox that is started outside a run has limits too. */
export function resourcesOf({ resources }: { readonly resources?: Resources }): Required<Resources> {
  return { memory: 4 * GIB, cpus: 2, disk: 20 * GIB, processes: 2048, ...resources };
}
