import { z } from "zod";
import { compileWildcard } from "../../permission/wildcard.ts";
import { isMapping, type Located } from "../formats/located.ts";
import type { Findings } from "../laptop/findings.ts";
import { type Problem, quote } from "../problems.ts";
import { unshared } from "../secrets.ts";
import { amount, commandLine, duration, flag, matching, oneOf, scalar, section, variables, wordsOf } from "./fields.ts";
import { repositoryPatterns } from "./registries.ts";

const MAX_SERVERS = 50;
const MAX_TIMEOUT_MS = 3_600_000;

interface Common {
  readonly name: string;
  readonly enabled: boolean;
  readonly timeoutMs?: number;
  /** Patterns of `owner/name`, in lower case. */
  readonly repositories?: readonly string[];
}

/** It runs in the sandbox. */
export interface LocalServer extends Common {
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd?: string;
}

/** The operator's. The worker calls it. */
export interface RemoteServer extends Common {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly oauth: false | { clientId?: string; clientSecret?: string; scope?: string; callbackPort?: number };
}

export type McpServer = LocalServer | RemoteServer;

export interface McpConfig {
  readonly servers: readonly McpServer[];
  readonly codeMode: boolean;
}

const COMMAND_FIX = "Write the program and its arguments as a list, such as [node, tools/server.js].";
const URL_FIX = "Write an address that starts with https://, and put any password in headers.";
const TIMEOUT_FIX = "Write milliseconds, or a number and a unit such as 90s, up to 1h.";
const OAUTH_FIX = "Write false, or a map of clientId, clientSecret, scope and callbackPort.";

const word = matching(/\S/, "Write text.").nullish();

const oauth = section(
  { clientId: word, clientSecret: word, scope: word, callbackPort: amount("whole number", 65_535).nullish() },
  OAUTH_FIX,
);

const entry = section(
  {
    type: oneOf(["local", "remote"]).nullish(),
    command: commandLine(COMMAND_FIX).nullish(),
    args: z.array(scalar("Write text."), "Write a list.").nullish(),
    environment: variables,
    env: variables,
    cwd: word,
    url: z
      .url({ protocol: /^https?$/, error: URL_FIX })
      .refine((url) => !/^[^/]*\/\/[^/?#]*@/.test(url), URL_FIX)
      .nullish(),
    headers: z
      .record(z.string().regex(/^[\w-]+$/), scalar("Write text."), "Write a map from header names to values.")
      .nullish(),
    oauth: z.union([flag, oauth], OAUTH_FIX).nullish(),
    repositories: repositoryPatterns.nullish(),
    enabled: flag.nullish(),
    timeout: z.union([amount("whole number", MAX_TIMEOUT_MS), duration("1ms", "1h")], TIMEOUT_FIX).nullish(),
  },
  "Write a map, such as { command: [node, tools/server.js] }.",
).refine(
  ({ command, url, enabled, timeout, repositories }) =>
    command || url ? !(command && url) : (enabled ?? timeout ?? repositories) != null,
  "Give it either a command or a url.",
);

type Entry = z.output<typeof entry>;
type Entries = Record<string, Entry | null>;

export const mcpSettings = {
  mcp: z
    .record(z.string(), entry.nullable(), "Write a map from names to servers.")
    .refine((servers) => Object.keys(servers).length <= MAX_SERVERS, `List at most ${MAX_SERVERS}.`)
    .nullish()
    .describe("[MCP servers](mcp.md), by name. Only the operator can give one a `url`."),
  code_mode: flag
    .nullish()
    .describe("Whether the model calls MCP tools [from scripts](mcp.md#code-mode), instead of one by one."),
};

const NOT_YOURS = "Only the operator can declare a remote server, in the file that COUNTERSIGN_CONFIG names.";

/** The remote servers in a file that is not the operator's. */
export function misplacedServers(file: string, root: Located): Problem[] {
  return serversIn(root)
    .filter(([, node]) => node.children.has("url"))
    .map(([name, { line }]) => ({ file, line, message: `The MCP server ${quote(name)} has a url. ${NOT_YOURS}` }));
}

/** What the operator's file, as written, would hand to a program in the sandbox, apart from the `shared` variables. */
export function leakedReferences(file: string, written: Located, shared: readonly string[]): Problem[] {
  return serversIn(written)
    .filter(([, node]) => node.children.has("command"))
    .flatMap(([name, node]) =>
      unshared(node, shared).map((reference) => ({
        file,
        line: node.line,
        message:
          `The MCP server ${quote(name)} runs in the sandbox, so it cannot be given ${quote(reference)}. ` +
          "Run it elsewhere and give its url. If the value is no secret, write it out or list the variable under env.",
      })),
    );
}

/** The `mcp` of an `opencode.json`. A server that cannot be used is dropped with a warning. */
export function salvageServers(root: Located, found: Findings): Entries {
  const all = root.children.get("mcp");
  if (all && all.value !== null && !isMapping(all)) {
    found.warn(all.line, '"mcp" is ignored. Write a map from names to servers.');
    return {};
  }
  const kept = serversIn(root).flatMap(([name, node], index): [string, Entry][] => {
    const ignore = (fix: string): [] => {
      found.warn(node.line, `The MCP server ${quote(name)} is ignored. ${fix}`);
      return [];
    };
    if (index >= MAX_SERVERS) return ignore(`List at most ${MAX_SERVERS}.`);
    if (node.children.has("url")) return ignore(NOT_YOURS);
    const known = [...node.children].filter(([key, { line }]) => {
      if (Object.hasOwn(entry.shape, key)) return true;
      found.warn(line, `${quote(`mcp.${name}.${key}`)} is ignored.`);
      return false;
    });
    const { data, error } = entry.safeParse(Object.fromEntries(known.map(([key, { value }]) => [key, value])));
    return data ? [[name, data]] : ignore(error.issues[0]?.message ?? "");
  });
  return Object.fromEntries(kept);
}

/** A server with a command or a url replaces the earlier one whole. Any other entry only switches it, or times it. */
export function joinServers(layers: readonly (Entries | null | undefined)[]): Entries {
  const joined = new Map<string, Entry>();
  for (const [name, later] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    if (!later) continue;
    const earlier = later.command || later.url ? undefined : joined.get(name);
    // The operator's credentials are not a repository's to switch on.
    const enabled = earlier?.url && earlier.enabled === false ? false : (later.enabled ?? earlier?.enabled);
    joined.set(name, { ...(earlier ?? later), enabled, timeout: later.timeout ?? earlier?.timeout });
  }
  return Object.fromEntries(joined);
}

/** Gives nothing where no server is declared. */
export function mcpOf(settings: { mcp?: Entries | null; code_mode?: boolean | null }): McpConfig | undefined {
  const servers = Object.entries(settings.mcp ?? {}).flatMap(([name, fields]) => serverOf(name, fields ?? {}));
  return servers.length > 0 ? { servers, codeMode: settings.code_mode ?? false } : undefined;
}

/** The servers that are meant for a repository. A remote one that lists none is meant for private ones. */
export function serversFor(
  mcp: McpConfig | undefined,
  repository: { readonly fullName?: string; readonly private: boolean },
): McpConfig | undefined {
  const name = repository.fullName?.toLowerCase();
  const servers = mcp?.servers.filter((server) => {
    if (!server.repositories) return repository.private || !("url" in server);
    return name === undefined || server.repositories.some((pattern) => compileWildcard(pattern)(name));
  });
  return mcp && servers?.length ? { ...mcp, servers } : undefined;
}

/** What may be a credential among the remote servers' settings. Masking a value such as `issues` would spoil all text. */
export function mcpSecrets(entries: Entries | null | undefined): string[] {
  return Object.values(entries ?? {}).flatMap((server) => {
    if (!server?.url) return [];
    const sent = [...Object.entries(texts(server.headers)), ...new URL(server.url).searchParams].flatMap(
      ([name, written]) => {
        const value = written.replace(/^[a-z]+ +(?=\S+$)/i, "");
        const named = /auth|key|token|secret|pass|cookie|credential|sig/i.test(name);
        return named || /^(?=.*\d)(?=.*[a-z])\S{12,}$/i.test(value) ? [value] : [];
      },
    );
    const clientSecret = typeof server.oauth === "object" && server.oauth?.clientSecret;
    return [...sent, clientSecret || ""].filter(Boolean);
  });
}

function serverOf(name: string, fields: Entry): McpServer[] {
  const { command, args, environment, env, cwd, url, headers, oauth, enabled, timeout } = fields;
  const common = {
    name,
    enabled: enabled ?? true,
    timeoutMs: timeout ?? undefined,
    repositories: fields.repositories ?? undefined,
  };
  if (url) {
    const given = Object.entries(typeof oauth === "object" ? (oauth ?? {}) : {}).filter(([, value]) => value != null);
    return [{ ...common, url, headers: texts(headers), oauth: oauth !== false && Object.fromEntries(given) }];
  }
  if (!command) return [];
  const words = [...wordsOf(command), ...wordsOf(args ?? [])];
  return [{ ...common, command: words, env: texts({ ...environment, ...env }), cwd: cwd ?? undefined }];
}

function texts(values: Record<string, unknown> | null | undefined): Record<string, string> {
  return Object.fromEntries(Object.entries(values ?? {}).map(([key, value]) => [key, String(value).trim()]));
}

function serversIn(root: Located): [string, Located][] {
  return [...(root.children.get("mcp")?.children ?? [])];
}
