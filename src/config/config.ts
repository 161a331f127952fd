import type { Rule } from "../permission/rule.ts";
import type {
  AgentConfig,
  CommandConfig,
  CompactionConfig,
  ModelConfig,
  SearchConfig,
  SkillConfig,
} from "./definitions.ts";
import type { PluginsConfig } from "./plugins.ts";
import type { Recipe } from "./schema/environment.ts";
import type { ProgramsConfig } from "./schema/languages.ts";
import type { McpConfig } from "./schema/mcp.ts";
import type { Registry } from "./schema/registries.ts";
import type { PrivateRepository } from "./schema/repositories.ts";

/** Every layer, resolved. A run takes the keys of `Recipe` from its `Environment`, which infers those that are not set. */
export interface Config extends Recipe {
  /** `provider/model`. */
  readonly model?: string;
  /** For a sandbox that has no environment, or cannot have the inferred one. */
  readonly fallbackImage: string;
  /** Where each key of `Recipe` is set, if it is. */
  readonly sources: Sources;
  /** `files` are globs that mark what `setup` depends on, beside lockfiles and what it is seen to read. */
  readonly setupCache: { readonly enabled: boolean; readonly files: readonly string[] };
  /** The branch that an issue's work starts from and targets, if not the default one. */
  readonly base?: string;
  /** From the operator's file and then the owner's. A repository cannot give itself leave. */
  readonly privateRepositories: readonly PrivateRepository[];
  readonly budget: Budget;
  /** The configured rules of every layer, in written order. */
  readonly permission: readonly Rule[];
  /** What these deny stays denied, whatever follows them in `permission` or in an agent's rules. */
  readonly held?: readonly HeldRules[];
  /** Set for a run in the owner's `.github` repository, where a default guards more. */
  readonly ownersHome?: boolean;
  /** What a run knows that no approval could make possible. */
  readonly futile?: readonly Rule[];
  /** Who may answer an ask: `write`, `maintain`, `admin`, `@user` or `@org/team`, or several joined by ` & `. In lower case, and never empty. */
  readonly approvers: readonly string[];
  readonly asks: { readonly parkAfterMs: number; readonly expireAfterMs: number };
  /** The labels and the logins that hand a thread to the agent, in lower case. */
  readonly triggers: { readonly label: readonly string[]; readonly assignee: readonly string[] };
  /** `tests` are globs that mark test files. */
  readonly proof: { readonly repairs: number; readonly tests: readonly string[] };
  readonly triage: {
    /** These two switch automatic triage only. */
    readonly pulls: boolean;
    readonly issues: boolean;
    /** As written. Triage applies no other. */
    readonly labels: readonly string[];
    /** Automatic runs in a day, for each repository. */
    readonly daily: number;
    /** Already held to `limits`. */
    readonly budget: Budget;
  };
  readonly review: {
    readonly auto: boolean;
    /** `anyone`, `write`, `maintain`, `admin` or `@login`, a bot's included, in lower case. Never empty. */
    readonly authors: readonly string[];
    /** Globs, of which those that start with `!` exclude. Empty means every file. */
    readonly paths: readonly string[];
  };
  readonly repair: { readonly auto: boolean; readonly attempts: number };
  readonly commit: { readonly sign: boolean; readonly template?: string; readonly signoff: boolean };
  /** The largest change that a run may push. */
  readonly publish: { readonly maxBytes: number; readonly maxFiles: number };
  /** The operator's. Host names in lower case, addresses and CIDR ranges that may be reached although private. */
  readonly egress: { readonly private: readonly string[] };
  /** The operator's, for every repository. */
  readonly registries: readonly Registry[];
  /** The operator's ceiling. `budget` is already held to it. */
  readonly limits: {
    readonly permission: readonly Rule[];
    readonly budget: Partial<Budget>;
    /** Patterns. Where there are none, any is allowed. */
    readonly models?: readonly string[];
    readonly images?: readonly string[];
  };
  readonly transcript: "branch" | "store";
  /** `AGENTS.md`, or what stands in for it. */
  readonly instructions: readonly Instruction[];
  /** The instruction files of the folders between the root, which is left out, and this file. Outermost first. */
  instructionsFor(path: string): Promise<Instruction[]>;
  /** Built-in and custom agents. Disabled ones are absent. */
  readonly agents: ReadonlyMap<string, AgentConfig>;
  /** One of `agents` that is neither hidden nor a subagent. */
  readonly defaultAgent: string;
  readonly subagentDepth: number;
  readonly smallModel?: string;
  /** By name, in lower case. */
  readonly commands: ReadonlyMap<string, CommandConfig>;
  readonly skills: ReadonlyMap<string, SkillConfig>;
  readonly compaction: CompactionConfig;
  readonly toolOutput: { readonly maxLines: number; readonly maxBytes: number };
  readonly snapshot: boolean;
  /** Absent when there is no custom tool and no plugin. */
  readonly plugins?: PluginsConfig;
  /** Absent when no server is declared. */
  readonly mcp?: McpConfig;
  readonly lsp?: ProgramsConfig;
  readonly formatter?: ProgramsConfig;
  /** The operator's, by `provider/model`. */
  readonly models: ReadonlyMap<string, ModelConfig>;
  /** The operator's. */
  readonly search?: SearchConfig;
  /** What `{env:…}` gave in the operator's own file, to be redacted. */
  readonly secrets: readonly string[];
}

export interface HeldRules {
  /** Absent where they bind every agent. */
  readonly agent?: string;
  readonly rules: readonly Rule[];
}

export type Sources = Readonly<Partial<Record<keyof Recipe, string>>>;

export interface Instruction {
  readonly path: string;
  readonly text: string;
}

export interface Budget {
  readonly usd: number;
  readonly steps: number;
  readonly minutes: number;
  /** Takes the place of `usd` when the model's price is unknown. */
  readonly tokens: number;
}

/** A repository's files at one commit, or a local folder. Paths are relative to its root. */
export interface Files {
  /** Follows links that stay inside the repository. Resolves to `undefined` when there is no such file. */
  read(path: string): Promise<Uint8Array | undefined>;
  /** Every file below the folder, sorted. `""` is the root. Files more than `depth` levels down may be left out. */
  list(folder: string, depth?: number): Promise<string[]>;
  /** Where they are a commit's: each file's mode, type and id, by its path in Latin-1. */
  versions?(): Promise<ReadonlyMap<string, string>>;
}
