import { CallToolResultSchema, type Tool as ServedTool } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { abridge } from "../../session/shorten.ts";
import { describeTool } from "../../tools/registry.ts";
import { type Tool, ToolError } from "../../tools/tool.ts";
import type { ServerTool } from "../code-mode/catalogue.ts";
import type { Connection } from "./connection.ts";
import { present } from "./content.ts";
import { toolName } from "./names.ts";

const MAX_DESCRIPTION_CHARS = 4_000;
const MAX_SCHEMA_CHARS = 50_000;
const MAY_CHANGE = "The server does not mark this tool as read-only, so it may change something there.";

/** A server's tools as our own. In a script they are `unlisted`, and give structured results where they have them. */
export async function toolsOf(
  connection: Connection,
  served: readonly ServedTool[],
  scripted: boolean,
): Promise<ServerTool[]> {
  const tools: ServerTool[] = [];
  for (const each of served.filter(({ execution }) => execution?.taskSupport !== "required")) {
    const tool = toolOf(connection, each, scripted);
    if (isDescribable(tool)) tools.push({ server: connection.server.name, name: each.name, tool });
    else await connection.warn(`has a tool, ${tool.name}, whose schema is too large or broken. It is left out.`);
  }
  return tools;
}

function toolOf(connection: Connection, served: ServedTool, scripted: boolean): Tool {
  const name = toolName(connection.server.name, served.name);
  const { properties = {}, required, $defs, definitions } = served.inputSchema;
  const schema = Object.entries({ properties, required, $defs, definitions }).filter(([, value]) => value);
  const writes = served.annotations?.readOnlyHint !== true;
  // What a local server changes stays in the sandbox.
  const guard = writes && "url" in connection.server && { guarded: MAY_CHANGE };
  return {
    name,
    description: abridge(served.description ?? served.title ?? served.name, MAX_DESCRIPTION_CHARS),
    // The server judges the arguments: a pattern of its own could stall the worker.
    input: z.looseObject({}).meta(Object.fromEntries(schema)),
    permission: name,
    writes,
    connects: "command" in connection.server,
    keepsNulls: true,
    ...(scripted && { unlisted: true }),
    title: () => name,
    needs: async () => [{ permission: name, subject: "*", always: "*", ...guard }],
    async run(input, context) {
      const params = { name: served.name, arguments: input as Record<string, unknown> };
      const result = await connection.request({ method: "tools/call", params }, CallToolResultSchema, context);
      const { content, structuredContent, isError } = result;
      const others = content.filter(({ type }) => type !== "text");
      const blocks =
        structuredContent && (others.length === content.length || (scripted && !isError))
          ? [{ type: "text" as const, text: JSON.stringify(structuredContent) }, ...others]
          : content;
      const presented = await present(blocks, context.signal);
      if (isError) throw new ToolError(presented.output);
      return presented;
    },
  };
}

function isDescribable(tool: Tool): boolean {
  try {
    return JSON.stringify(describeTool(tool).inputSchema).length <= MAX_SCHEMA_CHARS;
  } catch {
    return false;
  }
}
