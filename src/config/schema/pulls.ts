import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { amount, budgetOf, count, flag, listOf, matching, section, switchable } from "./fields.ts";

export const PULL_DEFAULTS = {
  proof: {
    repairs: 2,
    tests: [
      "**/{test,tests,__tests__,spec,specs,testdata,e2e}/**",
      "**/*.{test,spec}.*",
      "**/*_{test,spec}.*",
      "**/test_*.py",
      "**/{test,tests}.{js,cjs,mjs,ts,py,rs,sh}",
      "**/*.test-d.ts",
      "**/conftest.py",
      "**/*{Test,Tests}.{java,kt,cs,php,swift}",
      "!**/src/main/**",
    ],
  },
  triage: { pulls: true, issues: false, daily: 50, budget: { usd: 0.25, steps: 15, minutes: 5, tokens: 500_000 } },
  review: { auto: false, authors: ["write"] },
  repair: { auto: false, attempts: 2 },
  commit: { sign: false, signoff: false },
} as const;

const LABEL_FIX = "Write a label's name, in quotes if it is a number, or a list of them.";
export const labels = listOf(matching(/\S/, LABEL_FIX), LABEL_FIX);

const GLOB_FIX = "Write a glob in quotes, or a list of them.";
export const globs = listOf(matching(/^(?!!$).{1,500}$/, GLOB_FIX), GLOB_FIX, 0, LIMITS.paths);

const AUTHOR_FIX = 'Write a role (write, maintain or admin), "@user", "name[bot]" or anyone, or a list of them.';
const author = matching(/^(?:anyone|write|maintain|admin|@[\w-]+|@?[\w-]+\[bot\])$/i, AUTHOR_FIX).toLowerCase();

/** The keys that govern work on pull requests. */
export const pullSettings = {
  proof: section(
    {
      repairs: count.nullish().describe("How often the model may try again when `verify` fails."),
      tests: globs.nullish().describe("Globs that mark test files."),
    },
    "Write a map, such as { repairs: 2 }.",
  ).nullish(),
  triage: switchable(
    section(
      {
        pulls: flag
          .nullish()
          .describe("Whether a pull request is triaged when it is opened, reopened or marked ready."),
        issues: flag.nullish().describe("Whether an issue is triaged when it is opened."),
        labels: labels.nullish().describe("The labels that triage may apply. It only suggests others."),
        daily: count.nullish().describe("The most automatic triages of one repository in a day."),
        budget: budgetOf("triage").nullish(),
      },
      "Write false, or a map such as { issues: true }.",
    ),
    { on: { pulls: true }, off: { pulls: false, issues: false } },
  ).nullish(),
  review: section(
    {
      auto: flag
        .nullish()
        .describe("Whether a pull request is reviewed unasked, when it is ready and after each push."),
      authors: listOf(author, AUTHOR_FIX, 1)
        .nullish()
        .describe(
          'Whose pull requests: `write`, `maintain`, `admin`, `"@user"`, `"name[bot]"` or `anyone`, or a list of them.',
        ),
      paths: globs.nullish().describe("Globs of the files to review. One that starts with `!` excludes."),
    },
    "Write a map, such as { auto: true }.",
  ).nullish(),
  repair: section(
    {
      auto: flag.nullish().describe("Whether the agent repairs its own pull requests unasked when their checks fail."),
      attempts: amount("whole number")
        .nullish()
        .describe("The most such repairs since a person last asked for work there."),
    },
    "Write a map, such as { auto: true }.",
  ).nullish(),
  commit: section(
    {
      sign: flag.nullish().describe("Whether commits are made through GitHub's API, which signs them."),
      template: z
        .string("Write the message as text.")
        .trim()
        .min(1, "Write the message as text.")
        .nullish()
        .describe("The form of a commit's message."),
      signoff: flag.nullish().describe("Whether commits carry a `Signed-off-by` line."),
    },
    "Write a map, such as { sign: true }.",
  ).nullish(),
};
