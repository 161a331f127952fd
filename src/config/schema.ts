import { closest, distance } from "fastest-levenshtein";
import ms from "ms";
import { z } from "zod";
import { quote } from "./problems.ts";

export const DEFAULT_IMAGE = "node:24-bookworm";

export const DEFAULTS = {
  image: DEFAULT_IMAGE,
  setup: [],
  budget: { usd: 5, steps: 200, minutes: 45, tokens: 5_000_000 },
  approvers: ["write"],
  asks: { park_after: "2m", expire_after: "7d" },
  publish: { max_mb: 25, max_files: 3000 },
  transcript: "branch",
} as const;

/** Accepted with a warning, whatever their value. */
export const RESERVED_KEYS: readonly string[] = ["verify", "triage", "review"];

/** These bind repositories, so no repository may set them. */
export const OPERATOR_KEYS: readonly string[] = ["egress", "limits"];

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

/** Gives milliseconds. Only 0 may go without a unit. */
function duration(least: ms.StringValue, most: ms.StringValue): z.ZodType<number> {
  const fix = "Write a number and a unit, such as 30s, 2m, 12h or 7d.";
  return z.preprocess(
    (value) => {
      const text = String(value).trim();
      return text === "0" || /[a-z]$/i.test(text) ? ms(text as ms.StringValue) : Number.NaN;
    },
    z.number(fix).min(ms(least), `Write at least ${least}.`).max(ms(most), `Write at most ${most}.`),
  );
}

/** A list in which a lone item needs no brackets. */
function listOf<Item>(item: z.ZodType<Item>, fix: string, least = 0): z.ZodType<Item[]> {
  return z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(item, fix).min(least, fix));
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

const APPROVER_FIX = 'Write a role (write, maintain or admin), "@user" or "@org/team", or a list of them.';
const approver = matching(/^(?:write|maintain|admin|@[\w-]+(?:\/[\w.-]+)?)$/i, APPROVER_FIX).toLowerCase();

const DESTINATION_FIX =
  "Write a host name, an address or a range such as 10.0.0.0/8, with no scheme, port or wildcard.";
// A name's last label starts with a letter, so a mistyped address is not taken for one.
const hostName = z.hostname().regex(/(?:^|\.)[a-z][^.]*$/);
const hostOrRange = z.union([hostName, z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);
const destination = z
  .string(DESTINATION_FIX)
  .trim()
  .toLowerCase()
  .refine((text) => hostOrRange.safeParse(text).success, DESTINATION_FIX);

const BUDGET_FIX = "Write a map, such as { usd: 5, steps: 200 }.";
const budget = {
  usd: amount("number").nullish().describe("The most that one run may cost, in US dollars."),
  steps: amount("whole number").nullish().describe("The most model calls in one run."),
  minutes: amount("number", MAX_MINUTES).nullish().describe("The longest that one run may take."),
  tokens: amount("whole number")
    .nullish()
    .describe("The most tokens in one run. It takes the place of `usd` when the model's price is unknown."),
};

const rules = patternMap(
  patternMap(actionSchema, 'Write an action, or a map such as { "npm publish *": deny }.').nullable(),
  "Write an action, or a map such as { bash: ask }.",
);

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
    setup: listOf(command, "Write a command or a list of commands, such as [npm ci].")
      .nullish()
      .describe("A command, or a list of them, to run in the sandbox before the agent starts."),
    budget: section(budget, BUDGET_FIX).nullish(),
    permission: rules.nullish().describe("Rules that allow, ask about or deny what the agent does."),
    approvers: listOf(approver, APPROVER_FIX, 1)
      .nullish()
      .describe('Who may answer an ask: `write`, `maintain`, `admin`, `"@user"` or `"@org/team"`, or a list of them.'),
    asks: section(
      {
        park_after: duration("0", "30m")
          .nullish()
          .describe("How long a run keeps its sandbox while it waits for an answer."),
        expire_after: duration("1ms", "365d").nullish().describe("How long an ask waits before it counts as denied."),
      },
      "Write a map, such as { park_after: 2m, expire_after: 7d }.",
    ).nullish(),
    publish: section(
      {
        max_mb: amount("number").nullish().describe("The largest change that a run may push, in MiB."),
        max_files: amount("whole number").nullish().describe("The most files that a pushed change may touch."),
      },
      "Write a map, such as { max_mb: 25, max_files: 3000 }.",
    ).nullish(),
    egress: section(
      {
        private: listOf(destination, DESTINATION_FIX)
          .nullish()
          .describe("Operator only. Private hosts, addresses and CIDR ranges that a `network` rule may open."),
      },
      "Write a map, such as { private: [10.0.0.0/8] }.",
    ).nullish(),
    limits: section(
      {
        permission: rules.nullish().describe("Operator only. Rules that no repository or approval can loosen."),
        budget: section(budget, BUDGET_FIX).nullish().describe("Operator only. Caps on the keys of `budget`."),
      },
      "Write a map, such as { budget: { usd: 20 } }.",
    ).nullish(),
    transcript: oneOf(["branch", "store"])
      .nullish()
      .describe("Where transcripts go: `branch` pushes them to `agent/transcripts`, `store` keeps them on the server."),
    ...Object.fromEntries(RESERVED_KEYS.map((key) => [key, z.unknown().optional()])),
  },
  "Write each setting as key: value, such as setup: npm ci.",
);

export type Settings = z.output<typeof settingsSchema>;
