import {
  ListResourcesResultSchema,
  ListResourceTemplatesResultSchema,
  ReadResourceResultSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { Need } from "../../permission/rule.ts";
import { defineTool, type Tool, type ToolContext, ToolError } from "../../tools/tool.ts";
import type { Connection } from "./connection.ts";
import { present } from "./content.ts";

interface Listed {
  readonly uri?: string;
  readonly uriTemplate?: string;
  readonly name: string;
  readonly description?: string;
  readonly mimeType?: string;
}

export function readNeed({ server }: Connection, what: string): Need {
  const subject = `mcp:${server.name}:${what}`;
  return { permission: "read", subject, always: subject };
}

export function pick(connections: readonly Connection[], name: string): Connection {
  const found = connections.find(({ server }) => server.name === name);
  if (found) return found;
  const names = connections.map(({ server }) => server.name).join(", ") || "none";
  throw new ToolError(`The MCP server ${JSON.stringify(name)} is not available for this. These are: ${names}.`);
}

/** The three tools for the resources of these servers. */
export function resourceTools(connections: readonly Connection[]): Tool[] {
  if (connections.length === 0) return [];
  const names = connections.map(({ server }) => server.name).join(", ");
  const chosen = (name?: string): readonly Connection[] => (name ? [pick(connections, name)] : connections);

  const lister = (
    name: string,
    description: string,
    list: (connection: Connection, context: ToolContext) => Promise<Listed[]>,
  ): Tool =>
    defineTool({
      name,
      description,
      input: z.object({ server: z.string().optional().describe("All of them, if left out") }),
      permission: "read",
      writes: false,
      title: ({ server }) => `${name} ${server ?? ""}`.trim(),
      needs: async ({ server }) => chosen(server).map((connection) => readNeed(connection, "")),
      async run({ server }, context) {
        const lists = chosen(server).map(async (connection) => {
          try {
            return (await list(connection, context)).map(({ uri, uriTemplate, name, description, mimeType }) =>
              JSON.stringify({ server: connection.server.name, uri, uriTemplate, name, description, mimeType }),
            );
          } catch (error) {
            if (server || !(error instanceof ToolError)) throw error;
            return [`[${connection.server.name}: ${error.message}]`];
          }
        });
        const text = (await Promise.all(lists)).flat().join("\n") || "There are none.";
        return present([{ type: "text", text }], context.signal);
      },
    });

  return [
    lister("list_mcp_resources", `List the resources of the MCP servers ${names}.`, (connection, context) =>
      connection.list("resources/list", ListResourcesResultSchema, (page) => page.resources, context),
    ),
    lister("list_mcp_resource_templates", "List the URI templates of further MCP resources.", (connection, context) =>
      connection.list(
        "resources/templates/list",
        ListResourceTemplatesResultSchema,
        (page) => page.resourceTemplates,
        context,
      ),
    ),
    defineTool({
      name: "read_mcp_resource",
      description: "Read a resource of an MCP server.",
      input: z.object({ server: z.string(), uri: z.string().min(1) }),
      permission: "read",
      writes: false,
      title: ({ server, uri }) => `${server}: ${uri}`,
      needs: async ({ server, uri }) => [readNeed(pick(connections, server), uri)],
      async run({ server, uri }, context) {
        const request = { method: "resources/read", params: { uri } } as const;
        const { contents } = await pick(connections, server).request(request, ReadResourceResultSchema, context);
        return present(
          contents.map((resource) => ({ type: "resource", resource })),
          context.signal,
        );
      },
    }),
  ];
}
