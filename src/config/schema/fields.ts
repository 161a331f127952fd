import { closest, distance } from "fastest-levenshtein";
import ms from "ms";
import { z } from "zod";
import type { Budget } from "../config.ts";
import { quote } from "../problems.ts";

/** A map with fixed keys. An unknown one is reported with a line for each, in the order of the issue's `keys`. */
export function section<Shape extends z.ZodRawShape>(shape: Shape, fix: string): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys" ? issue.keys.map((key) => describeUnknown(key, known)).join("\n") : fix,
  });
}

function describeUnknown(key: string, known: string[]): string {
  const nearest = closest(key.toLowerCase(), known);
  // A rule for `bash` that has slipped out of `permission` is no misspelling of `base`.
  const fix =
    key !== "bash" && distance(key.toLowerCase(), nearest) <= Math.ceil(nearest.length / 3)
      ? `Did you mean "${nearest}"?`
      : `Check its indentation, or use one of: ${known.join(", ")}.`;
  return `Unknown key ${quote(key)}. ${fix}`;
}

export function matching(pattern: RegExp, fix: string): z.ZodString {
  return z.string(fix).trim().regex(pattern, fix);
}

export function oneOf<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.trim().toLowerCase() : value),
    z.enum(words, `Write one of: ${words.join(", ")}.`),
  );
}

export function amount(kind: "number" | "whole number", max = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  const fix = `Write a ${kind} above 0, with no unit and no separators between thousands.`;
  const number = z.number(fix).positive(fix).max(max, `Write at most ${max}.`);
  return z.preprocess(numeric, kind === "number" ? number : number.refine(Number.isInteger, fix));
}

/** Gives milliseconds. Only 0 may go without a unit. */
export function duration(least: ms.StringValue, most: ms.StringValue): z.ZodType<number> {
  const fix = "Write a number and a unit, such as 30s, 2m, 12h or 7d.";
  return z.preprocess(
    (value) => {
      const text = String(value).trim();
      return text === "0" || /[a-z]$/i.test(text) ? ms(text as ms.StringValue) : Number.NaN;
    },
    z
      .number(fix)
      .min(ms(least), `Write at least ${least}.`)
      .max(ms(most), `Write at most ${most}.`)
      .meta({ shorthand: "duration" }),
  );
}

/** A list in which a lone item needs no brackets. */
export function listOf<Item>(
  item: z.ZodType<Item>,
  fix: string,
  least = 0,
  most = Number.MAX_SAFE_INTEGER,
): z.ZodType<Item[]> {
  return z.preprocess(
    (value) => (typeof value === "string" ? [value] : value),
    z
      .array(item, fix)
      .min(least, fix)
      .refine((items) => items.length <= most, `List at most ${most}.`)
      .meta({ shorthand: "item" }),
  );
}

/** A map in which a lone word stands for `{ "*": word }`. */
export function patternMap<Value>(value: z.ZodType<Value>, fix: string): z.ZodType<Record<string, Value>> {
  return z.preprocess(
    (written) => (typeof written === "string" ? { "*": written } : written),
    z.record(z.string(), value, fix).meta({ shorthand: "action" }),
  );
}

export const flag = z.preprocess(
  (value) => (typeof value === "string" ? (z.stringbool().safeParse(value.trim()).data ?? value) : value),
  z.boolean("Write true or false."),
);

const QUANTITY_FIX = "Write a number, 0 or more.";
export const quantity = z.preprocess(numeric, z.number(QUANTITY_FIX).min(0, QUANTITY_FIX));
export const count = quantity.refine(Number.isInteger, "Write a whole number.");

/** A section for which `true` and `false` stand for whole maps. */
export function switchable<Value>(map: z.ZodType<Value>, { on, off }: { on: Value; off: Value }): z.ZodType<Value> {
  return z.preprocess(
    (written) => {
      const { success, data } = flag.safeParse(written);
      if (!success) return written;
      return data ? on : off;
    },
    map.meta({ shorthand: "switch" }),
  );
}

export const shellCommands = listOf(
  matching(/\S/, "Write a command, in quotes if it contains a colon and a space."),
  "Write a command or a list of commands, such as [npm ci].",
);

type Scalar = string | number | boolean;

export function scalar(fix: string): z.ZodType<Scalar> {
  return z.union([z.string(), z.number(), z.boolean()], fix);
}

/** A program and its arguments. Without quotes, a line of text can only mean its words. */
export function commandLine(fix: string): z.ZodType<string | Scalar[]> {
  return z.union([z.array(scalar(fix)).min(1, fix), matching(/^[^"'\\|&;<>]+$/, fix)], fix);
}

export function wordsOf(command: string | Scalar[]): string[] {
  return typeof command === "string" ? command.split(/\s+/) : command.map(String);
}

export const variables = z
  .record(z.string(), scalar("Write text."), "Write a map from variables' names to values.")
  .nullish();

/** A week, which also keeps the deadline within what a timer can hold. */
const MAX_MINUTES = 7 * 24 * 60;

export function budgetOf(what: "run" | "triage"): z.ZodType<{ [Key in keyof Budget]?: number | null }> {
  return section(
    {
      usd: amount("number").nullish().describe(`The most that one ${what} may cost, in US dollars.`),
      steps: amount("whole number").nullish().describe(`The most model calls in one ${what}.`),
      minutes: amount("number", MAX_MINUTES).nullish().describe(`The longest that one ${what} may take.`),
      tokens: amount("whole number")
        .nullish()
        .describe(`The most tokens in one ${what}. It takes the place of \`usd\` when the model's price is unknown.`),
    },
    "Write a map, such as { usd: 5, steps: 200 }.",
  );
}

function numeric(value: unknown): unknown {
  return typeof value === "string" && /^\d+(?:\.\d+)?$/.test(value.trim()) ? Number(value) : value;
}
