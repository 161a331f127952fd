import type { Budget } from "../config/config.ts";
import type { Model } from "../model/model.ts";
import type { Policy } from "../permission/rule.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import type { Tool } from "../tools/tool.ts";
import type { Checkpoints } from "./checkpoints.ts";

/** Everything that the loop works with. */
export interface Agent {
  readonly name: string;
  readonly session: Session;
  readonly run: Run;
  readonly model: Model;
  readonly system: readonly string[];
  /** Every tool, those hidden from the model included. */
  readonly tools: readonly Tool[];
  readonly policy: Policy;
  readonly budget: Budget;
  readonly sandbox: Sandbox;
  /** Absent where the agent works in place. */
  readonly checkpoints?: Checkpoints;
  /** Stops the work. The loop then rejects with the signal's reason. */
  readonly signal: AbortSignal;
  /** Called between steps, to let in the requests that arrived meanwhile. */
  listen?(): Promise<void>;
}
