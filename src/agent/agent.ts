import type { Config } from "../config/config.ts";
import type { Model } from "../model/model.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Conversation } from "../session/session.ts";
import type { Tool } from "../tools/tool.ts";
import type { Asking } from "./ask.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Doorman } from "./network.ts";

/** Everything that the loop works with. When `signal` aborts, the loop rejects with its reason. */
export interface Agent extends Asking {
  readonly name: string;
  readonly conversation: Conversation;
  readonly config: Config;
  readonly model: Model;
  readonly system: readonly string[];
  /** Every tool, those hidden from the model included. */
  readonly tools: readonly Tool[];
  readonly sandbox: Sandbox;
  readonly doorman: Doorman;
  /** Absent where the agent works in place. */
  readonly checkpoints?: Checkpoints;
  /** Called between steps, to let in the requests that arrived meanwhile. */
  listen?(): Promise<void>;
}
