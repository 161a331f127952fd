import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import type { Config } from "./config.ts";
import { quote } from "./problems.ts";

export const DEFAULT_IMAGE = "node:24-bookworm";

export const DEFAULTS = {
  image: DEFAULT_IMAGE,
  setup: [],
  budget: { usd: 5, steps: 200, minutes: 45, tokens: 5_000_000 },
  transcript: "branch",
} as const satisfies Partial<Config>;

/** Accepted with a warning, whatever their value. */
export const RESERVED_KEYS: readonly string[] = ["verify", "approvers", "asks", "triage", "review"];

/** A week, which also keeps the deadline within what a timer can hold. */
const MAX_MINUTES = 7 * 24 * 60;

/** A map with fixed keys. An unknown one is reported with a line for each, in the order of the issue's `keys`. */
function section<Shape extends z.ZodRawShape>(shape: Shape, fix: string): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys" ? issue.keys.map((key) => describeUnknown(key, known)).join("\n") : fix,
  });
}

function describeUnknown(key: string, known: string[]): string {
  const nearest = closest(key.toLowerCase(), known);
  const fix =
    distance(key.toLowerCase(), nearest) <= Math.ceil(nearest.length / 3)
      ? `Did you mean "${nearest}"?`
      : `Check its indentation, or use one of: ${known.join(", ")}.`;
  return `Unknown key ${quote(key)}. ${fix}`;
}

function matching(pattern: RegExp, fix: string): z.ZodString {
  return z.string(fix).trim().regex(pattern, fix);
}

function oneOf<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.trim().toLowerCase() : value),
    z.enum(words, `Write one of: ${words.join(", ")}.`),
  );
}

function amount(kind: "number" | "whole number", max = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  const fix = `Write a ${kind} above 0, with no unit and no separators between thousands.`;
  const number = z.number(fix).positive(fix).max(max, `Write at most ${max}.`);
  return z.preprocess(
    (value) => (typeof value === "string" && /^\d+(?:\.\d+)?$/.test(value.trim()) ? Number(value) : value),
    kind === "number" ? number : number.refine(Number.isInteger, fix),
  );
}

/** A map in which a lone word stands for `{ "*": word }`. */
function patternMap<Value>(value: z.ZodType<Value>, fix: string): z.ZodType<Record<string, Value>> {
  return z.preprocess(
    (written) => (typeof written === "string" ? { "*": written } : written),
    z.record(z.string(), value, fix),
  );
}

export const actionSchema = oneOf(["allow", "ask", "deny"]);

const command = matching(/\S/, "Write a command, in quotes if it contains a colon and a space.");

/** One layer's settings. A key with no value, as when its lines are commented out, is the same as no key. */
export const settingsSchema = section(
  {
    model: matching(/^[\w.-]+\/\S+$/, "Write provider/model, such as openai/gpt-5.")
      .nullish()
      .describe("The model, as `provider/model`."),
    // The name goes on an engine's command line, where a leading dash would make it an option.
    image: matching(/^[a-z0-9][\w.:/@-]*$/i, `Write an image's name, such as ${DEFAULT_IMAGE}.`)
      .nullish()
      .describe("The sandbox's container image. It needs `sh` and `git`."),
    setup: z
      .preprocess(
        (value) => (typeof value === "string" ? [value] : value),
        z.array(command, "Write a command or a list of commands, such as [npm ci]."),
      )
      .nullish()
      .describe("A command, or a list of them, to run in the sandbox before the agent starts."),
    budget: section(
      {
        usd: amount("number").nullish().describe("The most that one run may cost, in US dollars."),
        steps: amount("whole number").nullish().describe("The most model calls in one run."),
        minutes: amount("number", MAX_MINUTES).nullish().describe("The longest that one run may take."),
        tokens: amount("whole number")
          .nullish()
          .describe("The most tokens in one run. It takes the place of `usd` when the model's price is unknown."),
      },
      "Write a map, such as { usd: 5, steps: 200 }.",
    ).nullish(),
    permission: patternMap(
      patternMap(actionSchema, 'Write an action, or a map such as { "npm publish *": deny }.').nullable(),
      "Write an action, or a map such as { bash: ask }.",
    )
      .nullish()
      .describe("Rules that allow, ask about or deny what the agent does."),
    transcript: oneOf(["branch", "store"])
      .nullish()
      .describe("Where transcripts go: `branch` pushes them to `agent/transcripts`, `store` keeps them on the server."),
    ...Object.fromEntries(RESERVED_KEYS.map((key) => [key, z.unknown().optional()])),
  },
  "Write each setting as key: value, such as setup: npm ci.",
);

export type Settings = z.output<typeof settingsSchema>;
