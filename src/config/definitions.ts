import type { Rule } from "../permission/rule.ts";

/** A built-in agent with what the configuration changes of it, or a custom one. */
export interface AgentConfig {
  readonly name: string;
  readonly description: string;
  readonly mode: "primary" | "subagent" | "all";
  /** Not offered to people or to other agents. */
  readonly hidden: boolean;
  /** Takes the place of the built-in prompt. */
  readonly prompt?: string;
  readonly model?: string;
  readonly variant?: string;
  readonly temperature?: number;
  readonly topP?: number;
  readonly options?: { readonly [key: string]: unknown };
  /** The most model calls for one task. */
  readonly steps?: number;
  /** Its own configured rules, which follow those of the layers. */
  readonly permission: readonly Rule[];
}

export interface CommandConfig {
  readonly name: string;
  readonly description?: string;
  readonly template: string;
  readonly agent?: string;
  readonly model?: string;
  readonly subtask?: boolean;
}

export interface SkillConfig {
  readonly name: string;
  readonly description?: string;
  /** The folder of its `SKILL.md`, relative to the repository's root. */
  readonly folder: string;
  readonly body: string;
  /** Up to ten other files of that folder, relative to the repository's root. */
  readonly companions: readonly string[];
}

/** What the operator says of one model, where the price list is wrong or silent. */
export interface ModelConfig {
  /** A well-known model that it behaves like, such as `claude-sonnet-5-5` for an inference profile's ARN. */
  readonly like?: string;
  readonly contextWindow?: number;
  readonly maxOutput?: number;
  /** US dollars for a million tokens. */
  readonly price?: {
    readonly input: number;
    readonly output: number;
    readonly cacheRead?: number;
    readonly cacheWrite?: number;
  };
}

export interface CompactionConfig {
  readonly auto: boolean;
  readonly prune: boolean;
  /** Tokens kept free in the window. */
  readonly reserved?: number;
  readonly preserveRecentTokens?: number;
  readonly tailTurns?: number;
}

/** The operator's search service: an MCP server, and the names of its tools. */
export interface SearchConfig {
  readonly url: string;
  readonly headers: { readonly [name: string]: string };
  readonly webTool: string;
  readonly codeTool: string;
}
