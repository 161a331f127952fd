import type { Config } from "../../config/config.ts";
import type { Piece } from "../plugins/hooks.ts";
import { scrub } from "./names.ts";

export const PROMPT_TOOL = "get_mcp_prompt";

/** A request that begins with `server:prompt`. The prompt is fetched by a call, which passes the permission check. */
export function promptRequest({ mcp }: Config, text: string): Piece[] | undefined {
  const [word = "", named = "", prompt] = /^\s*\/?([\w.-]+):([\w.-]+)(?!\S)/.exec(text) ?? [];
  const server = mcp?.servers.find(
    ({ name, enabled }) => enabled && scrub(name).toLowerCase() === scrub(named).toLowerCase(),
  );
  if (!server || !prompt) return undefined;
  const input = { server: server.name, prompt, arguments: text.slice(word.length).trim() };
  return [`${text}\n\nThat names a prompt of an MCP server, which says:\n\n`, { tool: PROMPT_TOOL, input }];
}
