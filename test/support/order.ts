import { BaseSequencer } from "vitest/node";

/** Each takes a minute or more. Vitest goes by a file's size, and would leave some to run alone at the end. */
const LONG = /test\/(?:action\/act|package\/(?:image|install)|crash\/every-point|soak\/soak|scenarios\/parking)\.test/;

export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const usual = await super.sort(files);
    return usual.toSorted((a, b) => LONG.test(b.moduleId) - LONG.test(a.moduleId));
  }
}
