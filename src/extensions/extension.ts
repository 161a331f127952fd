import type { Config } from "../config/config.ts";
import type { AgentConfig } from "../config/definitions.ts";
import type { Policy } from "../permission/rule.ts";
import type { Web } from "../sandbox/egress/web.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Session } from "../session/session.ts";
import type { Tool, ToolContext } from "../tools/tool.ts";
import type { AgentHooks } from "./plugins/hooks.ts";

/** What an extension is opened with, each time a worker takes a run up. */
export interface Surroundings {
  readonly config: Config;
  /** The worker's own way out. */
  readonly web: Web;
  /** Aborts when the run is stopped or handed over. */
  readonly signal: AbortSignal;
  /** Puts a warning in the transcript and the receipt, once for each text. */
  warn(text: string): Promise<void>;
  /** Is waited for before an MCP server is asked for anything but its tools. */
  callingServer?(name: string): Promise<void>;
}

/** The agent that an extension serves. */
export interface User {
  /** For a read-only agent, the one in which the workspace cannot be changed, unless the engine is `none`. */
  readonly sandbox: Sandbox;
  readonly readOnly: boolean;
  readonly name?: string;
  readonly policy?: Pick<Policy, "deniesOutright">;
}

/** An agent that is about to start work. */
export interface Hired extends User {
  readonly session: Session;
  readonly run: string;
  readonly profile: AgentConfig;
  readonly primary: boolean;
  /** Strangers can set it to work, so nothing of the repository's may run for it. */
  readonly confined: boolean;
}

/** Something that configuration adds to a run. It starts nothing before `tools`, which is after `setup`. */
export interface Extension {
  /** Asked before each of an agent's steps. It returns the same objects until they change, and never rejects. */
  tools(user: User): Promise<readonly Tool[]>;
  /** Only one extension has it. */
  readonly watchEdit?: ToolContext["watchEdit"];
  /** Only one extension has it. */
  hooks?(agent: Hired): Promise<AgentHooks>;
  close(): Promise<void>;
}
