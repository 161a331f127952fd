import type { Config } from "../config/config.ts";
import type { AgentConfig } from "../config/definitions.ts";
import type { Extension } from "../extensions/extension.ts";
import type { AgentHooks } from "../extensions/plugins/hooks.ts";
import type { Model, Tuning } from "../model/model.ts";
import type { Policy } from "../permission/rule.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Outcome } from "../session/events.ts";
import type { Conversation } from "../session/session.ts";
import type { Tool } from "../tools/tool.ts";
import type { Asking } from "./ask.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Doorman } from "./doorman.ts";
import type { SystemPrompt } from "./system-prompt.ts";

/** What all the agents of one run share. When `signal` aborts, their loops reject with its reason. */
export interface Crew extends Omit<Asking, "policy"> {
  readonly config: Config;
  readonly sandbox: Sandbox;
  /** A second sandbox, in which the workspace cannot be changed. It starts when it is first asked for. */
  readOnlySandbox(): Sandbox;
  readonly doorman: Doorman;
  readonly checkpoints?: Checkpoints;
  /** Whether the workspace's changes must pass the publish gate. In a local run they are made in place. */
  readonly gated?: boolean;
  /** Tightens every agent's rules, for what is particular to a person's checkout. */
  readonly guards?: Policy;
  /** The tools that run in the worker rather than on the workspace. */
  readonly outsideTools: readonly Tool[];
  readonly extensions: readonly Extension[];
  /** The model with this id or, without one, the run's. */
  openModel(id?: string): Promise<Model>;
  /** Asked before each model call: how the run ends, if a limit outside it forbids one. No approval lifts that. */
  cutOff?(): Promise<Outcome | undefined>;
  /** Called between the primary agent's steps, to let in the requests that arrived meanwhile. */
  listen?(agent: Agent): Promise<void>;
  /** Once this aborts no call begins, of a tool or of the model, and the run parks. */
  readonly leaving?: AbortSignal;
  readonly shared: {
    /** Set once one agent has parked, so that the others stop at the end of their step. */
    parking: boolean;
    /** The model calls under way, which count against the budget already. */
    stepping: number;
    /** The child sessions that are at work. */
    readonly busy: Set<string>;
    /** The one attempt to raise the budget, which every agent that reaches it waits for. */
    extending?: Promise<boolean>;
  };
}

/** Everything that one loop works with. */
export interface Agent extends Crew, Asking {
  readonly name: string;
  readonly profile: AgentConfig;
  /** The agent that gave it its task. */
  readonly parent?: Agent;
  readonly conversation: Conversation;
  readonly model: Model;
  /** Absent when there is no plugin. */
  readonly hooks?: AgentHooks;
  /** What its system prompt would say now. A conversation keeps the one that it began with. */
  readonly system: SystemPrompt;
  /** The tools that the model is told of. An extension may change them between steps. */
  offered: readonly Tool[];
  /** Those, and the ones that are served, or refused by the rules, if the model calls them anyway. */
  tools: readonly Tool[];
  /** A hidden agent, which makes single calls without tools. */
  specialist(name: (typeof SPECIALISTS)[number]): Promise<Specialist>;
}

export const SPECIALISTS = ["compaction", "title", "summary"] as const;

interface Specialist {
  readonly model: Model;
  /** Set when the configuration replaces the built-in one. */
  readonly prompt?: string;
  readonly tuning?: Tuning;
}
