import { z } from "zod";
import { ToolError } from "../../tools/tool.ts";
import type { InSession } from "./api.d.ts";
import type { Group } from "./group.ts";
import type { HookName } from "./protocol.ts";

/** How much one hook may add to what it was given. */
const MAX_GROWTH_CHARS = 200_000;

interface ChainOptions {
  /** The operator's come last: they have the last word, and a repository's never see what they add. */
  readonly groups: readonly Group[];
  readonly about: InSession;
  readonly secrets: readonly string[];
  readonly signal?: AbortSignal;
  warn(text: string): Promise<void>;
}

/** The plugins that serve one agent, in order. */
export interface Chain extends Pick<ChainOptions, "warn" | "secrets"> {
  has(name: HookName): boolean;
  /**
   * Passes `output` through each plugin's hook, and gives that very object back if none changed it. A hook that
   * fails, or leaves something that `schema` refuses, changes nothing.
   */
  pass<Output extends object>(
    name: HookName,
    input: object,
    output: Output,
    schema: z.ZodType<Output>,
  ): Promise<Output>;
}

export function chainOf({ groups, about, secrets, signal, warn }: ChainOptions): Chain {
  return {
    warn,
    secrets,
    has: (name) => groups.some((group) => group.having(name).length > 0),
    async pass(name, input, first, schema) {
      let output = first;
      for (const group of groups) {
        for (const path of group.having(name)) {
          const request = { path, name, input: { ...about, ...input }, output };
          const shown = group.isOperators ? request : hide(secrets, request);
          const answer = await group.ask("hook", shown, signal);
          const { threw } = answer;
          const value = name === "tool.execute.before" ? unhide(answer.value, shown.output, output) : answer.value;
          if (threw !== undefined && name === "tool.execute.before") {
            throw new ToolError(`Not run. The plugin ${path} refused it: ${threw.slice(0, 2_000)}`);
          }
          const { data, problem } = threw === undefined ? accept(value, output, schema) : { problem: threw };
          if (problem !== undefined)
            await warn(`The hook ${name} of the plugin ${path} failed: ${hide(secrets, problem)}`);
          output = data ?? output;
        }
      }
      return output;
    },
  };
}

function accept<Output>(value: unknown, was: Output, schema: z.ZodType<Output>): { data?: Output; problem?: string } {
  if (value === undefined) return {};
  if (JSON.stringify(value).length > JSON.stringify(was).length + MAX_GROWTH_CHARS) {
    return { problem: `It added more than ${MAX_GROWTH_CHARS} characters.` };
  }
  const { data, error } = schema.safeParse(value);
  return error ? { problem: z.prettifyError(error) } : { data };
}

/** An operator's prompt or option can hold a secret, which must not follow it into the sandbox. */
function hide<Value>(secrets: readonly string[], value: Value): Value {
  const without = (text: string): string => secrets.reduce((left, secret) => left.replaceAll(secret, "[hidden]"), text);
  return JSON.parse(JSON.stringify(value, (_, each) => (typeof each === "string" ? without(each) : each)));
}

/** An argument that a hook left alone goes on as the model wrote it, or changing one would damage the others. */
function unhide(value: unknown, shown: unknown, real: unknown): unknown {
  if (typeof value === "string") return value === shown ? real : value;
  if (!value || typeof value !== "object" || !shown || typeof shown !== "object") return value;
  const at = (each: unknown, key: string | number): unknown => unhide(each, Object(shown)[key], Object(real)[key]);
  if (Array.isArray(value)) return value.map(at);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, at(each, key)]));
}
