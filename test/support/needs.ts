import { describe } from "vitest";

/**
 * A suite that needs more than Node and git. Where that is missing it is skipped, with the reason in its name.
 * In CI it always runs, so that a missing engine or server is a failure.
 */
export function describeWith(what: string, present: boolean, name: string, suite: () => void) {
  describe.skipIf(!present && process.env.CI !== "true")(`${name} (needs ${what})`, suite);
}
