import type { Ask, ReadOnlyAccess } from "./egress/read-only.ts";
import type { Web } from "./egress/web.ts";
import type { Images } from "./images.ts";
import type { Method, Params, Result } from "./protocol/methods.ts";
import type { Variables } from "./protocol/wire.ts";

export const ENGINE_NAMES = ["docker", "podman", "bwrap", "none"] as const;
export type EngineName = (typeof ENGINE_NAMES)[number];

export interface Engine {
  readonly name: EngineName;
  /** Returns at once. Calls wait until the tool host is up, and reject with the cause if it never is. */
  start(spec: SandboxSpec): Sandbox;
  /** The worker's own way out, under the same proxy settings and address guard. `listed` is as `Egress.private`. */
  web(listed: readonly string[]): Web;
  /** Every sandbox's container, by name, whoever started it. Absent where a sandbox cannot outlive its worker. */
  readonly containers?: { list(): Promise<string[]>; remove(name: string): Promise<void> };
  /**
   * Names the programs that a started sandbox has, and changes when they do. Absent where one sandbox's files would be
   * of no use in another, since their paths differ.
   */
  identify?(image: string): Promise<string>;
  /** Absent where programs come from the worker's machine. Such an engine runs no services either. */
  readonly images?: Images;
}

export interface SandboxSpec {
  /** The folder to work in, on the worker's machine. */
  readonly workspace: string;
  /** Set when the folder is a person's own checkout, whose ownership must not change. */
  readonly inPlace?: boolean;
  /**
   * Mounts the workspace read-only, except under the engine `none`, and leaves the folder as it is. Another sandbox
   * may have it meanwhile: given the same `inPlace`, both run as the same user.
   */
  readonly readOnly?: boolean;
  /** Folders that the sandbox may read, at the same paths: the git objects that the workspace borrows. */
  readonly borrowed: readonly string[];
  /** What is laid over parts of the workspace, outermost first. The engine `none` has no mounts. */
  readonly mounts?: readonly Mount[];
  readonly image: string;
  /** Names the run on the container, so that an orphan can be traced. */
  readonly label: string;
  /** Ends the container's name. */
  readonly mark?: string;
  /** The sandbox ends by itself after this long, even if its worker has died. */
  readonly lifetimeMs: number;
  /** Without it there is no way out. */
  readonly egress?: Egress;
  /** For commands, language servers and MCP servers. */
  readonly variables?: Variables;
  /** By host name. They share the sandbox's localhost, have no other network, and go with it. */
  readonly services?: Readonly<Record<string, ServiceSpec>>;
  readonly resources?: Resources;
}

export interface Mount {
  /** Relative to the workspace. */
  readonly path: string;
  /** A file or folder on the worker's machine. */
  readonly source: string;
  readonly writable: boolean;
}

export interface ServiceSpec {
  readonly image: string;
  readonly variables: Readonly<Record<string, string>>;
  /** A command, run in the service's container, that passes once it answers. Without one, its ports are waited for. */
  readonly ready?: string;
  /** Takes the place of the image's own command. */
  readonly command?: readonly string[];
  /** As `5433:5432`: the port on the sandbox's localhost that leads to a port of the service. */
  readonly ports?: readonly string[];
  /** Commands run even if it never gets ready. */
  readonly optional?: boolean;
}

/** Sizes are in bytes. */
export interface Resources {
  readonly memory: number;
  readonly cpus: number;
  readonly disk: number;
  /** Threads count too. */
  readonly processes?: number;
}

export interface Egress {
  /** Asked for every connection, with the host in lower case, without port, brackets or closing dot. */
  admits(host: string): boolean;
  /** Host names, addresses and CIDR ranges that the operator lets sandboxes reach although they are private. */
  readonly private: readonly string[];
  /** What the worker fetches for the sandbox, from hosts that need not be open to it. Called as each one starts. */
  readOnly?(ask: Ask): Promise<ReadOnlyAccess>;
}

export interface Sandbox {
  readonly engine: EngineName;
  /** The workspace, as programs inside see it. */
  readonly root: string;
  /** Aborting `signal` stops the work inside, child processes included. */
  call<M extends Method>(method: M, params: Params[M], options?: CallOptions): Promise<Result<M>>;
  /** Ends the connections that are open, for when `setup` has finished and its wider access ends. */
  disconnect(): void;
  /** Ends every process and removes the container. Repeating it is harmless. */
  close(): Promise<void>;
}

export interface CallOptions {
  readonly signal?: AbortSignal;
  /** Receives a running command's output. */
  onOutput?(text: string): void;
}

/** The sandbox did not start, or is gone. Any other rejection of a call concerns that call alone. */
export class SandboxError extends Error {
  override readonly name = "SandboxError";
}
