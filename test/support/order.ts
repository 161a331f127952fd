import { BaseSequencer } from "vitest/node";

/** Each takes a minute or more. Vitest goes by a file's size, and would leave some to run alone at the end. */
const LONG =
  /test\/(?:action\/act|package\/(?:image|install)|crash\/(?:every-[\w-]+|lasting)|environment\/(?:languages|package-managers)|soak\/soak|scenarios\/(?:parking|jobs|real-parts))\.test/;

export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const usual = await super.sort(files);
    return usual.toSorted((a, b) => LONG.test(b.moduleId) - LONG.test(a.moduleId));
  }
}
