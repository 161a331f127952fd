// The contract between the gate and those who give a sandbox something to read without opening a host to it.
import type { Client, ToolSettings } from "../protocol/wire.ts";
import { normalHost } from "./addresses.ts";
import type { Target } from "./upstream.ts";

/** Gives the last line that a command prints in a new sandbox, or nothing if it fails. It has no network yet. */
export type Ask = (command: string) => Promise<string | undefined>;

export interface ReadOnlyAccess {
  readonly routes: readonly ReadOnlyRoute[];
  /** What points the sandbox's programs at the routes. */
  readonly tools: ToolSettings;
  /** Whether a rule denies the host. The worker then fetches nothing from it, whatever a route or a redirect says. */
  denies(host: string): boolean;
}

export interface ReadOnlyRoute {
  /** The only kind of program that it serves. Others then need not trust the gate's authority. */
  readonly client?: Client;
  /** Whether the gate reads this connection's requests, and so ends TLS itself, in place of opening a tunnel. */
  covers(target: Target): boolean;
  /** What the worker fetches for a request, or `undefined` for one that this route knows nothing of. */
  resolve(method: string, url: URL): Source | Refusal | undefined | Promise<Source | Refusal | undefined>;
}

export interface Source {
  readonly url: URL;
  /** Set when the operator named this origin, which is leave to reach it although it is private. */
  readonly named?: boolean;
  /** The value of the Authorization header. It goes with the first request, and with no redirect. */
  readonly authorization?: string;
  /** Text to find in the answer, and text to put in its place. */
  readonly replace?: readonly [string, string];
  /** Takes the whole answer, with the address that gave it. Returns the text to send, or what to fetch in its place. */
  read?(text: string, url: URL): string | Promise<Source | Refusal>;
  /** Where the sandbox should ask for a redirect's target, if the route serves that too. */
  locate?(target: URL): URL | undefined;
  /** A sentence on what may be behind an answer of 401, 403 or 404. */
  hint?(status: number): string | undefined;
}

/** The gate's own answer to a request. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function targetOf({ hostname, port, protocol }: URL): Target {
  return { host: normalHost(hostname) ?? "", port: Number(port || (protocol === "https:" ? 443 : 80)) };
}

export function isAt(url: URL, { host, port }: Target): boolean {
  const own = targetOf(url);
  return own.host === host && own.port === port;
}
