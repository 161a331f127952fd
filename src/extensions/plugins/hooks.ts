import type { AgentConfig } from "../../config/definitions.ts";
import type { Model } from "../../model/model.ts";
import type { Need } from "../../permission/rule.ts";
import type { CallPart } from "../../session/messages.ts";
import type { Tool } from "../../tools/tool.ts";

/** Text, or a call whose output takes its place. */
export type Piece = string | { readonly tool: string; readonly input: object };

/** Where plugins have a say in one agent's work. A plugin's fault is a warning, and never a rejection of these. */
export interface AgentHooks {
  /** The agent's settings, after the `config` hooks. */
  readonly profile: AgentConfig;
  /** The model for the agent's steps. */
  stepping(model: Model): Promise<Model>;
  /** A model for single calls, as for a summary. */
  aside(model: Model): Promise<Model>;
  smallModel(beside: Model): Promise<string | undefined>;
  request(pieces: readonly Piece[], command?: { command: string; arguments: string }): Promise<Piece[]>;
  /** The call's arguments as JSON, if a plugin changed them. Rejects with a `ToolError` if one refuses the call. */
  before(tool: Tool, call: CallPart): Promise<string | undefined>;
  /** The tool, with its output passed through the plugins. */
  watched(tool: Tool, call: CallPart): Tool;
  /** Whether a plugin denies what people would otherwise be asked about. */
  objects(call: CallPart, need: Need): Promise<boolean>;
  /** The instructions for a summary. */
  compacting(instructions: string): Promise<string>;
  goesOnAfterSummary(): Promise<boolean>;
}
