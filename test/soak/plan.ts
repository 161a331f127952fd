import { createHash } from "node:crypto";

/**
 * Where a request can be caught at work, in order: three model calls, the command while it runs, and three writes
 * that GitHub has done but not yet answered.
 */
export const MOMENTS = ["edit", "propose", "ask", "command", "report", "push", "pull"];

/** Each fault that strikes at a moment: how many requests there are to one of it, and the moments that it may have. */
const FAULTS = {
  "worker killed": [10, MOMENTS],
  "worker paused past its lease": [14, MOMENTS],
  "Redis restarted": [33, MOMENTS],
  "Redis flushed": [33, MOMENTS],
  "PostgreSQL restarted": [33, MOMENTS],
  "delivery repeated": [4, MOMENTS.slice(0, -2)],
  "502 after a comment": [10, ["edit", "propose"]],
  "502 after an edit": [10, ["edit", "report"]],
  "502 after a push": [10, ["report", "push"]],
  "502 after a pull request": [10, ["report"]],
  "model stream cut": [5, ["edit", "propose", "report"]],
} as const;

export const REORDERED = "deliveries reordered";
export const KINDS = [...Object.keys(FAULTS), REORDERED];

/** Who answers what, and which fault strikes where. The seed fixes that, though not how the processes interleave. */
export function makePlan(seed: string, count: number) {
  let draws = 0;
  const below = (limit) => createHash("sha256").update(`${seed}/${draws++}`).digest().readUInt32BE() % limit;
  const offset = below(6);
  const requests = Array.from({ length: count }, (_, id) => ({
    id,
    verdict: (id + offset) % 3 === 0 ? "deny" : "approve",
    reordered: below(3) === 0 || id === 0,
  }));
  // The last requests are left for the faults that found no work to hit.
  const targets = count - Math.min(4, Math.floor(count / 2));
  const faults = Object.entries(FAULTS).flatMap(([kind, [rarity, moments]]) =>
    Array.from({ length: Math.ceil(count / rarity) }, () => ({
      kind,
      request: below(targets),
      moment: moments[below(moments.length)],
      /** Chooses between the two ways in which some faults can go. */
      variant: below(2) === 0,
    })),
  );
  return { requests, faults };
}
