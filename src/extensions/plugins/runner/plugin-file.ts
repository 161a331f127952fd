import { parse } from "node:path";
import { z } from "zod";
import type { PluginFile } from "../../../config/plugins.ts";
import type { Folders, Hooks, Plugin, ToolDefinition } from "../api.d.ts";
import type { Requests } from "../protocol.ts";
import { shellIn } from "./shell.ts";

export interface Loaded {
  readonly folders: Folders;
  readonly hooks: readonly Hooks[];
  readonly tools: ReadonlyMap<string, ToolDefinition>;
}

/** There is no server to call and no screen to show a toast on, but a plugin that only logs should still work. */
const client = { app: { log: async () => {} }, tui: { showToast: async () => {} } };

export async function loadFile(url: string, { kind, path, options = {} }: PluginFile, folder: string): Promise<Loaded> {
  const exported: Record<string, unknown> = await import(url);
  const folders = { directory: folder, worktree: folder };
  if (kind === "tool") {
    const { name } = parse(path);
    const tools = Object.entries(exported).flatMap(([key, value]) =>
      isTool(value) ? [[key === "default" ? name : `${name}_${key}`, value] as const] : [],
    );
    // A file that only helps the others exports nothing with a description.
    const unfinished = Object.keys(exported).find((key) => Object(exported[key]).description && !isTool(exported[key]));
    if (tools.length === 0 && unfinished) throw new Error(`Its export ${unfinished} needs a function named execute.`);
    return { folders, hooks: [], tools: new Map(tools) };
  }

  const plugins = new Set(Object.values(exported).map((value) => (value as { server?: Plugin })?.server ?? value));
  const input = { ...folders, project: { id: "global", worktree: folder }, client, $: shellIn(folder) };
  const hooks: Hooks[] = [];
  for (const plugin of plugins) if (typeof plugin === "function") hooks.push((await plugin(input, options)) ?? {});
  if (hooks.length === 0) throw new Error("It exports no function.");
  return { folders, hooks, tools: new Map(hooks.flatMap(({ tool = {} }) => Object.entries(tool))) };
}

export function describeFile({ hooks, tools }: Loaded): object {
  return {
    hooks: hooks.flatMap((each) => Object.keys(each)).filter((name) => name !== "tool"),
    tools: [...tools].map(([name, tool]) => ({
      name,
      description: tool.description ?? "",
      schema: z.toJSONSchema(schemaOf(tool), { io: "input", unrepresentable: "any" }),
    })),
  };
}

/** Gives every hook the one form in which it changes an output. */
export async function callHook(hooks: Hooks, { name, input, output }: Requests["hook"]): Promise<void> {
  const { provider } = input as { provider?: { id: string } };
  if (name === "config") return hooks.config?.(output as never);
  if (name === "auth") {
    // No login is stored here, which is what the first argument would give.
    const { auth } = hooks;
    if (auth && auth.provider === provider?.id) {
      Object.assign(output, await Reflect.apply(auth.loader, auth, [async () => undefined, provider]));
    }
  } else if (name === "provider") {
    const hook = hooks.provider;
    if (hook && hook.id === provider?.id) {
      Object.assign(output, await Reflect.apply(hook.models, hook, [{ ...provider, models: {} }, {}]));
    }
  } else {
    await hooks[name]?.(input as never, output as never);
  }
}

export function parseArguments(tool: ToolDefinition, args: unknown): Record<string, unknown> {
  const { data, error } = schemaOf(tool).safeParse(args);
  if (error) throw new Error(`The arguments are invalid. Correct them and call it again.\n${z.prettifyError(error)}`);
  return data;
}

/** Besides a zod schema for each argument, authors write a whole `z.object`, or a JSON Schema for each. */
function schemaOf({ args = {} }: ToolDefinition): z.ZodObject {
  if (args instanceof z.ZodObject) return args;
  const fields = Object.entries(args).map(([name, field]: [string, unknown]) => {
    if (field instanceof z.core.$ZodType) return [name, field];
    if (field?.constructor === Object) return [name, z.fromJSONSchema(field as z.core.JSONSchema.JSONSchema)];
    throw new Error(`The argument ${name} has no schema. Write one with tool.schema.`);
  });
  return z.object(Object.fromEntries(fields));
}

function isTool(value: unknown): value is ToolDefinition {
  return typeof (value as Partial<ToolDefinition> | undefined)?.execute === "function";
}
