import type { McpConfig, McpServer } from "../../config/schema/mcp.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { describeTool } from "../../tools/registry.ts";
import type { Tool } from "../../tools/tool.ts";
import type { ServerTool } from "../code-mode/catalogue.ts";
import { executeTool } from "../code-mode/execute.ts";
import type { Extension, Surroundings, User } from "../extension.ts";
import { RESERVED_NAMES } from "../reserved.ts";
import { Connection } from "./connection.ts";
import { localLink } from "./local.ts";
import { promptTool } from "./prompts.ts";
import { remoteLink } from "./remote.ts";
import { resourceTools } from "./resources.ts";
import { toolsOf } from "./tools.ts";

/** Past these a provider refuses the request, or the descriptions crowd out the work. */
const MAX_LISTED = { tools: 100, chars: 150_000 };

/** The MCP servers of one run. */
export class Servers implements Extension {
  readonly #around: Surroundings;
  readonly #mcp: McpConfig;
  readonly #env: NodeJS.ProcessEnv;
  /** A local server runs once in each sandbox. The remote ones are under `undefined`. */
  readonly #places = new Map<Sandbox | undefined, Map<McpServer, Connection>>();
  /** By agent: its tools, and what they were made from. */
  readonly #offers = new Map<string | undefined, { from: readonly unknown[]; tools: Promise<Tool[]> }>();

  constructor(around: Surroundings, mcp: McpConfig, env: NodeJS.ProcessEnv) {
    this.#around = around;
    this.#mcp = mcp;
    this.#env = env;
  }

  async tools(user: User): Promise<readonly Tool[]> {
    const all = this.#mcp.servers
      .filter((server) => server.enabled && serves(server, user))
      .map((server) => this.connection(server, () => user.sandbox));
    const lists = await Promise.all(all.map((connection) => connection.tools()));
    const live = all.filter(({ failure }) => !failure);
    const from = [user.policy, user.readOnly, ...live, ...lists.filter((list) => list.length > 0)];
    const before = this.#offers.get(user.name);
    if (before?.from.length === from.length && before.from.every((it, index) => it === from[index]))
      return before.tools;
    const tools = this.#offer(live, user);
    this.#offers.set(user.name, { from, tools });
    return tools;
  }

  /** It starts nothing until it is used. */
  connection(server: McpServer, sandboxOf: () => Sandbox): Connection {
    const { config, web, signal, warn, callingServer } = this.#around;
    const isRemote = "url" in server;
    const place = isRemote ? undefined : sandboxOf();
    const known = this.#places.get(place) ?? new Map<McpServer, Connection>();
    const connection =
      known.get(server) ??
      new Connection(server, isRemote ? remoteLink(server, web, this.#env) : localLink(server, sandboxOf()), {
        secrets: isRemote ? config.secrets : [],
        signal,
        warn,
        callingServer,
      });
    this.#places.set(place, known.set(server, connection));
    return connection;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#places.values()].flatMap((known) => [...known.values()].map((each) => each.close())));
  }

  async #offer(connections: readonly Connection[], user: User): Promise<Tool[]> {
    const shared = [
      ...resourceTools(connections.filter(({ capabilities }) => capabilities.resources)),
      promptTool(connections),
    ];
    const allowed = (tools: readonly ServerTool[]): ServerTool[] =>
      tools.filter(({ tool }) => !user.policy?.deniesOutright(tool.permission));

    if (!this.#mcp.codeMode) {
      const own = await usable(connections, user, shared, false);
      if (fitsRequest(allowed(own))) return [...shared, ...own.map(({ tool }) => tool)];
      await this.#around.warn("The MCP servers have too many tools to list, so code mode is on. Deny some, or set it.");
    }
    const own = await usable(connections, user, shared, true);
    const callable = allowed(own);
    return [...shared, ...own.map(({ tool }) => tool), ...(callable.length > 0 ? [executeTool(callable)] : [])];
  }
}

function serves(server: McpServer, { name, readOnly, sandbox }: User): boolean {
  // A review reads a stranger's words and answers in public, so it gets nothing that the operator's credentials open.
  if ("url" in server) return name !== "review";
  return !readOnly || sandbox.engine !== "none";
}

async function usable(
  connections: readonly Connection[],
  { readOnly }: User,
  others: readonly Tool[],
  scripted: boolean,
): Promise<ServerTool[]> {
  const taken = new Set([...RESERVED_NAMES, ...others.map(({ name }) => name)]);
  const kept: ServerTool[] = [];
  for (const connection of connections) {
    // No sandbox holds a remote server to reading, so its own word has to.
    const onlyReads = readOnly && "url" in connection.server;
    for (const each of await toolsOf(connection, await connection.tools(), scripted)) {
      const { name, writes } = each.tool;
      if (taken.has(name.toLowerCase())) await connection.warn(`has a tool whose name is taken: ${name} is left out.`);
      else if (!(onlyReads && writes)) kept.push(each);
      taken.add(name.toLowerCase());
    }
  }
  return kept;
}

function fitsRequest(tools: readonly ServerTool[]): boolean {
  if (tools.length > MAX_LISTED.tools) return false;
  return JSON.stringify(tools.map(({ tool }) => describeTool(tool))).length <= MAX_LISTED.chars;
}
