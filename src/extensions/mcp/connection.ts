import { StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type ClientRequest,
  ListToolsResultSchema,
  McpError,
  type Tool as ServedTool,
  type ServerCapabilities,
} from "@modelcontextprotocol/sdk/types.js";
import type { z } from "zod";
import type { McpServer } from "../../config/schema/mcp.ts";
import { type ToolContext, ToolError } from "../../tools/tool.ts";
import type { Surroundings } from "../extension.ts";
import { type Link, ServerError } from "./link.ts";
import { explain, isRefusal, Peer } from "./peer.ts";

const PATIENCE_MS = { start: 30_000, call: 60_000, withProgress: 600_000 };
const MAX_PAGES = 50;
const MAX_LISTED = 1_000;
const MIN_SECRET_LENGTH = 6;

type Listing = "tools/list" | "prompts/list" | "resources/list" | "resources/templates/list";
type Caller = Pick<ToolContext, "signal"> & Partial<Pick<ToolContext, "progress">>;

export interface Setting extends Pick<Surroundings, "signal" | "warn" | "callingServer"> {
  /** The operator's, to be masked in all that the server says. */
  readonly secrets: readonly string[];
}

/** A server for the length of a run. One that is lost is started again when it is next called. */
export class Connection {
  readonly server: McpServer;
  capabilities: ServerCapabilities = {};
  /** Why its first start failed. It is then not tried again. */
  failure: ServerError | undefined;
  readonly #link: Link;
  readonly #setting: Setting;
  #peer: Peer | undefined;
  #started: Promise<Peer> | undefined;
  #tools: Promise<readonly ServedTool[]> = Promise.resolve([]);
  #closed = false;

  constructor(server: McpServer, link: Link, setting: Setting) {
    this.server = server;
    this.#link = link;
    this.#setting = setting;
  }

  /** The same list until the server announces a change. It never rejects. */
  async tools(): Promise<readonly ServedTool[]> {
    const peer = await (this.#started ?? this.#ready()).catch(() => undefined);
    if (peer?.stale && !peer.loss && this.capabilities.tools) {
      peer.stale = false;
      const before = this.#tools;
      this.#tools = this.list("tools/list", ListToolsResultSchema, ({ tools }) => tools, this.#setting).catch(
        async (error) => {
          if (isRefusal(error.cause)) await this.warn(`did not list its tools. ${error.message}`);
          return before;
        },
      );
    }
    return this.failure ? [] : this.#tools;
  }

  /** Rejects with a `ToolError`, unless the caller's signal aborts. */
  async request<Result>(request: ClientRequest, schema: z.ZodType<Result>, caller: Caller): Promise<Result> {
    const timeout = this.server.timeoutMs ?? PATIENCE_MS[request.method.endsWith("/list") ? "start" : "call"];
    const options = {
      // The library never takes its listener off a signal.
      signal: AbortSignal.any([caller.signal]),
      timeout,
      ...(caller.progress && {
        resetTimeoutOnProgress: true,
        maxTotalTimeout: Math.max(timeout, PATIENCE_MS.withProgress),
        onprogress: ({ message }: { message?: string }) => message && caller.progress?.(`${this.#mask(message)}\n`),
      }),
    };
    if (request.method !== "tools/list") await this.#setting.callingServer?.(this.server.name);
    const peer = await this.#ready().catch((error) => Promise.reject(this.#toolError(error)));
    try {
      const result = await peer.ask(() => peer.client.request(request, schema, options));
      return JSON.parse(JSON.stringify(result, (_, value) => (typeof value === "string" ? this.#mask(value) : value)));
    } catch (cause) {
      caller.signal.throwIfAborted();
      if (isRefusal(cause)) throw new ToolError(this.#mask(cause.message), { cause });
      const error = explain(cause, timeout);
      // A slow call has been cancelled, and the server may well manage the next.
      if (cause instanceof McpError) await this.warn(`failed. ${error.message}`);
      else peer.lose(error);
      throw this.#toolError(error);
    }
  }

  async list<Page extends { nextCursor?: string }, Item>(
    method: Listing,
    schema: z.ZodType<Page>,
    itemsOf: (page: Page) => Item[],
    { signal }: Caller,
  ): Promise<Item[]> {
    let items: Item[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages < MAX_PAGES && items.length <= MAX_LISTED; pages++) {
      const page = await this.request({ method, params: { cursor } }, schema, { signal });
      items = items.concat(itemsOf(page));
      cursor = page.nextCursor;
      if (!cursor) break;
    }
    if (cursor || items.length > MAX_LISTED) await this.warn(`lists too much. The rest of ${method} is left out.`);
    return items.slice(0, MAX_LISTED);
  }

  async warn(what: string): Promise<void> {
    if (this.#closed || this.#setting.signal.aborted) return;
    await this.#setting.warn(this.#mask(`The MCP server ${this.server.name} ${what}`));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#peer?.close();
  }

  #ready(): Promise<Peer> {
    const restart = (): Promise<Peer> => (this.failure ? Promise.reject(this.failure) : this.#start(false));
    this.#started = this.#started?.then((peer) => (peer.loss ? restart() : peer), restart) ?? this.#start(true);
    return this.#started;
  }

  async #start(first: boolean): Promise<Peer> {
    const { signal } = this.#setting;
    const timeout = this.server.timeoutMs ?? PATIENCE_MS.start;
    const stop = (): void => void this.#peer?.close();
    let problem: unknown = new ServerError("The run has ended.");
    signal.addEventListener("abort", stop);
    for (const open of this.#link.transports) {
      if (this.#closed || signal.aborted) break;
      let connected = false;
      const peer = new Peer(open, ({ message }) => connected && void this.warn(`failed. ${message}`));
      this.#peer = peer;
      try {
        await peer.connect(timeout);
        connected = true;
        this.capabilities = peer.client.getServerCapabilities() ?? {};
        signal.removeEventListener("abort", stop);
        return peer;
      } catch (error) {
        problem = error;
        void peer.close();
        if (!(error instanceof StreamableHTTPError)) break;
      }
    }
    signal.removeEventListener("abort", stop);
    const { message, status } = explain(problem, timeout);
    const failure = new ServerError(this.#mask(message), status);
    if (first) this.failure = failure;
    await this.warn(`${first ? "is left out" : "failed"}. ${message}`);
    throw failure;
  }

  #toolError({ message }: Error): ToolError {
    return new ToolError(this.#mask(`The MCP server ${this.server.name} failed. ${message}`));
  }

  /** Half a surrogate pair would make a provider refuse every later request. */
  #mask(text: string): string {
    return [...this.#setting.secrets, ...this.#link.secrets()]
      .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
      .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text.replace(/\p{Cs}/gu, "\uFFFD"));
  }
}
