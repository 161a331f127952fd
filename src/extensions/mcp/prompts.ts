import { GetPromptResultSchema, ListPromptsResultSchema, type Prompt } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { dealArguments } from "../../config/template.ts";
import { defineTool, type Tool, ToolError } from "../../tools/tool.ts";
import { PROMPT_TOOL } from "./command.ts";
import type { Connection } from "./connection.ts";
import { present } from "./content.ts";
import { scrub } from "./names.ts";
import { pick, readNeed } from "./resources.ts";

export async function promptsOf(connection: Connection, signal: AbortSignal): Promise<Prompt[]> {
  if (!connection.capabilities.prompts) return [];
  return connection.list("prompts/list", ListPromptsResultSchema, (page) => page.prompts, { signal });
}

/** What a person types to use it. */
export function usageOf(server: string, { name, arguments: wanted = [] }: Prompt): string {
  const words = wanted.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`));
  return [`${scrub(server)}:${scrub(name)}`, ...words].join(" ");
}

export function promptTool(connections: readonly Connection[]): Tool {
  return defineTool({
    name: PROMPT_TOOL,
    description: "Fetch a prompt of an MCP server.",
    input: z.object({ server: z.string(), prompt: z.string(), arguments: z.string().default("") }),
    permission: "read",
    writes: false,
    unlisted: true,
    title: ({ server, prompt }) => `${server}:${prompt}`,
    needs: async ({ server, prompt }) => [readNeed(pick(connections, server), `prompt:${keyOf(prompt)}`)],
    async run({ server, prompt, arguments: typed }, context) {
      const connection = pick(connections, server);
      const prompts = await promptsOf(connection, context.signal);
      const found = prompts.find(({ name }) => keyOf(name) === keyOf(prompt));
      if (!found) {
        const known = prompts.map((each) => usageOf(server, each)).join(", ") || "none";
        throw new ToolError(`There is no prompt ${server}:${prompt}. The server has: ${known}.`);
      }
      const params = { name: found.name, arguments: argumentsOf(server, found, typed) };
      const { messages } = await connection.request({ method: "prompts/get", params }, GetPromptResultSchema, context);
      return present(
        messages.map(({ content }) => content),
        context.signal,
      );
    },
  });
}

function keyOf(name: string): string {
  return scrub(name).toLowerCase();
}

/** The words are dealt out as they are to a command's `$1`, `$2` and so on. */
function argumentsOf(server: string, prompt: Prompt, typed: string): Record<string, string> {
  const wanted = prompt.arguments ?? [];
  const values = dealArguments(typed, wanted.length);
  if (wanted.some(({ required }, index) => required && !values[index]))
    throw new ToolError(`The prompt lacks an argument. It is used so: ${usageOf(server, prompt)}`);
  return Object.fromEntries(wanted.flatMap(({ name }, index) => (values[index] ? [[name, values[index]]] : [])));
}
