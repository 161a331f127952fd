import { z } from "zod";
import { type Tool, type ToolContext, ToolError } from "../../tools/tool.ts";
import { RESERVED_NAMES } from "../reserved.ts";
import type { InSession } from "./api.d.ts";
import type { Group, Manifest } from "./group.ts";

const NAME = /^[\w-]{1,64}$/;

interface ToolSetting {
  readonly group: Group;
  readonly writes: boolean;
  readonly about: InSession;
  warn(text: string): Promise<void>;
}

export async function toolsOf(path: string, { tools }: Manifest, setting: ToolSetting): Promise<Tool[]> {
  const usable: Tool[] = [];
  for (const described of tools) {
    const { name } = described;
    if (NAME.test(name) && !RESERVED_NAMES.includes(name.toLowerCase()))
      usable.push(customTool(path, described, setting));
    else
      await setting.warn(
        `The tool ${name} of ${path} is ignored. Give it a name of its own, of letters, digits and _.`,
      );
  }
  return usable;
}

function customTool(path: string, described: Manifest["tools"][number], { group, writes, about }: ToolSetting): Tool {
  const { name, description, schema } = described;
  const { properties, required, $defs } = schema;

  async function ask(request: "validate" | "execute", args: unknown, { signal }: ToolContext): Promise<unknown> {
    const { value, threw, broke } = await group.ask(request, { path, tool: name, args, context: about }, signal);
    if (broke) throw new ToolError(`The tool ${name} failed: ${broke}. Carry on without it.`);
    if (threw !== undefined) throw new ToolError(threw);
    return value;
  }

  return {
    name,
    description,
    // The tool's own schema judges its arguments in the runner: a pattern of the repository's could stall the worker.
    input: z.looseObject({}).meta({ properties, ...(required ? { required } : {}), ...($defs ? { $defs } : {}) }),
    permission: name,
    writes,
    keepsNulls: true,
    title: () => name,
    async needs(args, context) {
      await ask("validate", args, context);
      return [{ permission: name, subject: "*", always: "*" }];
    },
    run: async (args, context) => ({ output: String(await ask("execute", args, context)) }),
  };
}
