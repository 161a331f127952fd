import { z } from "zod";
import type { CallPart, Json } from "../session/messages.ts";
import { applyPatch } from "./apply-patch.ts";
import { bash } from "./bash.ts";
import { edit } from "./edit.ts";
import { glob } from "./glob.ts";
import { grep } from "./grep.ts";
import { callHost } from "./host.ts";
import { beginning, fits, roomIn } from "./limits.ts";
import { question } from "./question.ts";
import { read } from "./read.ts";
import { type Tool, type ToolContext, ToolError, type ToolOutput } from "./tool.ts";
import { write } from "./write.ts";

export const builtinTools: readonly Tool[] = [read, write, edit, applyPatch, bash, glob, grep, question];

/** The tools that work on the workspace, as a model is offered them. */
export function workspaceTools(modelId: string): readonly Tool[] {
  const trainedOnPatches = /gpt-/i.test(modelId) && !/gpt-4|oss/i.test(modelId);
  return [read, ...(trainedOnPatches ? [applyPatch] : [write, edit]), bash, glob, grep];
}

interface Description {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: { [key: string]: Json };
}

const descriptions = new WeakMap<Tool, Description>();

/** What the model is told of a tool. It is sent at every step, so whatever teaches nothing is left out. */
export function describeTool(tool: Tool): Description {
  const description = descriptions.get(tool) ?? describeAfresh(tool);
  descriptions.set(tool, description);
  return description;
}

function describeAfresh(tool: Tool): Description {
  const { $schema: _, ...schema } = z.toJSONSchema(tool.input, {
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minLength === 1) delete jsonSchema.minLength;
    },
  });
  return { name: tool.name, description: tool.description.trim(), inputSchema: schema as { [key: string]: Json } };
}

/** Finds the tool and checks its arguments, or throws a `ToolError` that says how to call it. */
export function parseCall(tools: readonly Tool[], call: CallPart): { tool: Tool; input: unknown } {
  const tool =
    tools.find(({ name }) => name === call.tool) ??
    tools.find(({ name }) => name.toLowerCase() === call.tool.toLowerCase());
  if (!tool) {
    const names = tools.map(({ name }) => name).join(", ");
    throw new ToolError(`There is no tool ${JSON.stringify(call.tool)}. Use one of: ${names}.`);
  }
  const parsed = tool.input.safeParse(parseArguments(tool, call.input));
  if (!parsed.success) {
    const problems = beginning(z.prettifyError(parsed.error), roomIn());
    throw new ToolError(`The arguments for ${tool.name} are invalid. Correct them and call it again.\n${problems}`);
  }
  return { tool, input: parsed.data };
}

function parseArguments(tool: Tool, json: string): unknown {
  try {
    // Models write `null` for an argument that they mean to leave out, and nothing at all for no arguments.
    return JSON.parse(json.trim() || "{}", (_key, value) => (tool.keepsNulls ? value : (value ?? undefined)));
  } catch (cause) {
    const reason = (cause as Error).message;
    throw new ToolError(`The arguments for ${tool.name} are not valid JSON (${reason}). Send one whole object.`, {
      cause,
    });
  }
}

/** Runs a call whose needs are allowed, and keeps its output or its error within the limits of one result. */
export async function runTool(tool: Tool, input: unknown, context: ToolContext): Promise<ToolOutput> {
  let result: ToolOutput;
  try {
    result = await tool.run(input, context);
  } catch (error) {
    if (!(error instanceof ToolError) || fits(error.message, context.limits)) throw error;
    throw new ToolError(await shorten(error.message, context), { cause: error });
  }
  return fits(result.output, context.limits) ? result : { ...result, output: await shorten(result.output, context) };
}

async function shorten(text: string, context: ToolContext): Promise<string> {
  const { path } = await callHost(context, "file.save", { text });
  return `${beginning(text, roomIn(context.limits))}\n[Only the beginning is shown. Use read or grep on ${path} for the rest.]`;
}
