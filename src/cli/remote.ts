import { ApiError, type Client, createClient } from "../client/index.ts";
import { UsageError } from "./exit.ts";

/** A server, and the session on it that the command line names, if any. */
export interface Remote {
  readonly client: Client;
  readonly url: string;
  readonly session: string | undefined;
}

export function isAddress(text: string): boolean {
  return /^\s*https?:\/\//i.test(text);
}

/** `session` is an id on `server`, or the address of a session's page, which names both. */
export function openRemote(session: string | undefined, server: string | undefined, env: NodeJS.ProcessEnv): Remote {
  const paged = session !== undefined && isAddress(session);
  if (paged && server) throw new UsageError("Give either the address of a session's page, or an id and --server.");
  const text = (paged ? session : server)?.trim() ?? "";
  const address = isAddress(text) ? URL.parse(text) : null;
  if (!address) throw new UsageError("Set --server to the server's address, such as https://agent.example.com.");
  const [, base = "", inPath] = /^(.*?)(?:\/sessions\/([^/]+))?\/*$/.exec(address.pathname) ?? [];
  const id = (!paged && session?.trim()) || inPath;
  if (id !== undefined && !/^[\w-]+$/.test(id)) throw new UsageError(`${id} is not the id of a server's session.`);

  const token = env.COUNTERSIGN_API_TOKEN?.trim();
  if (!token) throw new UsageError("Set COUNTERSIGN_API_TOKEN to the server's token.");
  // The error that `fetch` has for such a header repeats it.
  if (/[^ -~]/.test(token)) throw new UsageError("COUNTERSIGN_API_TOKEN must be one line of ASCII.");
  const url = address.origin + base;
  return { client: createClient({ url, token }), url, session: id };
}

/** Says what to change when a call to the server has failed. */
export function explainRemote({ url, session }: Remote, cause: unknown): never {
  if (cause instanceof ApiError && cause.status === 401) {
    throw new UsageError(`${url} refused COUNTERSIGN_API_TOKEN. Set it to the one that the server has.`, { cause });
  }
  if (cause instanceof ApiError && cause.status === 404) {
    const missing = session ? `no session ${session}. \`countersign attach --server ${url}\` lists them` : "no API";
    throw new UsageError(`${url} has ${missing}.`, { cause });
  }
  if (cause instanceof SyntaxError) throw new UsageError(`${url} does not answer as Countersign does.`, { cause });
  if (cause instanceof TypeError && cause.cause instanceof Error) {
    const { code, message }: NodeJS.ErrnoException = cause.cause;
    throw new Error(`Cannot reach ${url} (${code ?? message}). Check the address, and that the server runs.`, {
      cause,
    });
  }
  throw cause;
}
