import { expect, test } from "vitest";
import { soundsLikeAnswer } from "../../src/github/events/informal.ts";

test.each([
  "yes, go ahead",
  "Yes that migration is fine",
  "**Approved**",
  "approve it please",
  "Please go ahead and run it",
  "OK!",
  "ok do it",
  "no, use the other host",
  "Don’t.",
  "👍🏽",
  "> May I run this command?\r\n\r\nSure\r\n",
])("%j sounds like an answer", (text) => expect(soundsLikeAnswer(text)).toBe(true));

test.each([
  "",
  "yesterday's build broke, fix it",
  "no tests cover this, add some",
  "continue the refactoring",
  "allow empty names",
  "> yes\n\nWho wrote that?",
  "Fix the greeting\nyes",
])("%j does not", (text) => expect(soundsLikeAnswer(text)).toBe(false));
