import type { Answer, Ask, AskComment } from "./ask.ts";
import type { PromptChange } from "./fixed-prompt.ts";
import type { Attachment, CallPart, CallResult, Json, Reply } from "./messages.ts";
import type { Outlined, PrivacyEvent } from "./privacy.ts";
import type { Check, ProofEvent } from "./proof.ts";
import type { Request } from "./request.ts";
import type { TaskEnding } from "./task-ending.ts";

/** The format of a journal entry. A change that old entries cannot meet needs a new number and a migration. */
export const JOURNAL_VERSION = 1;

/** An event as it is stored. */
export type Entry = SessionEvent & {
  readonly v: typeof JOURNAL_VERSION;
  /** Counts from 1, without gaps. */
  readonly position: number;
  /** ISO 8601, in UTC. */
  readonly at: string;
  /** Only in what a reader is shown, who gets no more than its outline. */
  readonly outlined?: Outlined;
};

export type EventOf<Type extends SessionEvent["type"]> = Extract<SessionEvent, { type: Type }>;

/** `child` names the subagent's session that an event belongs to. */
export type SessionEvent =
  (ConversationEvent & { readonly child?: string }) | AskEvent | RunEvent | ReversalEvent | ForkEvent | PrivacyEvent;

export type AskEvent =
  | { readonly type: "ask.opened"; readonly ask: Ask }
  | { readonly type: "ask.posted"; readonly ask: string; readonly comment: AskComment }
  | ({ readonly type: "ask.answered"; readonly ask: string } & Answer)
  /** GitHub no longer bears out the approval of this ask, which may be an earlier run's. It counts as withdrawn. */
  | { readonly type: "ask.revoked"; readonly ask: string; readonly reason: string }
  /** Its comment now shows the answer. */
  | { readonly type: "ask.closed"; readonly ask: string }
  /** One of the budget's limits was raised by its configured amount. */
  | { readonly type: "budget.extended"; readonly limit: "usd" | "steps" | "minutes" | "tokens" }
  /** The run has given up its sandbox and its worker until an ask is answered or, if `handedOver`, for another worker. */
  | { readonly type: "run.parked"; readonly handedOver?: true };

/** What passes between the model, its tools and the people it works for. */
export type ConversationEvent =
  | {
      readonly type: "message";
      /** All that the model reads, the context around a request included. */
      readonly text: string;
      readonly attachments?: readonly Attachment[];
      /** The request's own wording, where `text` has more. */
      readonly asked?: string;
      /** The request that this message carries. */
      readonly request?: Request;
      /** Written by the runtime rather than for a person. */
      readonly synthetic?: true;
      /** Names the comments and diffs that it quotes, so that a later message need not repeat them. */
      readonly quotes?: readonly string[];
      /** Calls whose output belongs in the text, at these offsets. They are checked and run like the model's own. */
      readonly inserts?: readonly Insert[];
      /** Set when it briefs a triage on a thread that someone with write access opened. */
      readonly byWriter?: boolean;
    }
  /** A `task` call has given work to a subagent, in a new child session or an earlier one. */
  | {
      readonly type: "task.given";
      /** Identifies the call, so that a resumed run finds the same child. Empty where the run itself gave it. */
      readonly occasion: string;
      readonly to: string;
      readonly agent: string;
      readonly description: string;
    }
  /** The calls inside a `batch`. The model sees their results only through that call's. */
  | { readonly type: "batch.opened"; readonly call: string; readonly calls: readonly CallPart[] }
  /** The egress gate refused these hosts to a command, and the rules say to ask about them. */
  | { readonly type: "hosts.wanted"; readonly hosts: readonly string[]; readonly command: string }
  /** The model has been told what became of the hosts that it wanted. */
  | { readonly type: "hosts.settled" }
  | ({
      readonly type: "step";
      readonly model: string;
      readonly agent: string;
      readonly ms: number;
      /** It holds the operator's and the owner's instructions, so no reader is shown it. */
      readonly prompt?: PromptChange;
    } & Reply)
  /** A model call failed, and its partial output was dropped. `retryInMs` is absent when it is not repeated. */
  | {
      readonly type: "step.failed";
      readonly error: string;
      readonly retryInMs?: number;
      /** The provider refused the model's past reasoning, all of which leaves the history. */
      readonly dropsReasoning?: true;
    }
  /** A plugin has changed the arguments of a call. These are the ones that are judged, shown and run. */
  | { readonly type: "call.changed"; readonly call: string; readonly input: string }
  /** `title` is absent in older journals. */
  | { readonly type: "call.started"; readonly call: string; readonly writes: boolean; readonly title?: string }
  /** `permission` is absent in older journals. */
  | {
      readonly type: "call.denied";
      readonly call: string;
      readonly permission?: string;
      readonly subject: string;
      readonly reason: string;
    }
  | ({ readonly type: "call.finished"; readonly call: string; readonly ms: number } & CallResult)
  | CompactionEvent
  | { readonly type: "history.reset" };

/** What makes a history fit the model's window. Numbers like `before` count its messages as they then were. */
export type CompactionEvent =
  /** Long results and arguments are gone from the older messages. `freed` is in estimated tokens. */
  | { readonly type: "history.pruned"; readonly before: number; readonly freed: number }
  /** The newest results are cut to `chars` each. */
  | { readonly type: "history.cut"; readonly from: number; readonly chars: number }
  /** Every attachment is gone. */
  | { readonly type: "history.stripped" }
  /** A summary replaces the older messages. The requests among them stay, whole or as their wording alone. */
  | {
      readonly type: "history.summarised";
      readonly before: number;
      readonly kept: readonly { readonly index: number; readonly whole: boolean }[];
      readonly summary: string;
    }
  /** One call of a hidden agent, such as the summariser. It is paid for like a step, and is not one. */
  | ({ readonly type: "summariser.replied"; readonly model: string; readonly ms: number } & Charge)
  /** The provider refused a prompt as too long, so the rest of the run keeps within `tokens`. */
  | { readonly type: "window.learned"; readonly model: string; readonly tokens: number };

export type Charge = Pick<Reply, "usage" | "cost">;

export interface Insert {
  readonly at: number;
  readonly call: CallPart;
}

/** What happens around the conversation, from a run's start to its receipt. */
export type RunEvent =
  | ProofEvent
  | {
      readonly type: "run.started";
      readonly run: string;
      /** A local run has none. */
      readonly request?: Request;
      /** Set when it takes over the changes that the run before it left unpublished. */
      readonly inherits?: true;
      /** The paths among those changes that the publish gate withheld. */
      readonly withheld?: readonly string[];
    }
  /** Written each time a worker takes the run up. */
  | {
      readonly type: "run.prepared";
      readonly model: string;
      readonly engine: string;
      /** Absent for a local run, which works in place. */
      readonly start?: Start;
      /** The checkout of a local run. */
      readonly folder?: string;
      /** Where the transcript goes. Absent for a local run, and in older journals. */
      readonly transcript?: "branch" | "store";
      /** Whether anyone can read the repository. Absent where `transcript` is, and in some later journals. */
      readonly audience?: "public" | "private";
    }
  | { readonly type: "setup.started"; readonly command: string }
  /** A command of `setup` or `start`, in an agent's sandbox. Older journals have no `phase`. */
  | ({ readonly type: "setup.finished" } & Omit<Check, "phase"> & Partial<Pick<Check, "phase">>)
  /** The hosts that `setup` reaches on the default branch. Beyond the rules, it reaches no other on any tree. */
  | { readonly type: "setup.reached"; readonly hosts: readonly string[] }
  /** The workspace's tree. A run's first checkpoint is its baseline; `pack` names the blob with the new objects. */
  | {
      readonly type: "checkpoint";
      readonly tree: string;
      readonly pack?: string;
      /** The journal's position when the snapshot began. It has the effects of the calls that had finished by then. */
      readonly after: number;
      /** What has changed since the checkpoint before. */
      readonly patch?: StepPatch;
      /** Makes this checkpoint the baseline. */
      readonly merge?: BaseMerge;
      /** Names the rest of the workspace's state: git's own, and written files that the tree does not hold as they are. */
      readonly state?: string;
      /** The blob with the new objects of `state`. Only a sandbox ever opens it. */
      readonly statePack?: string;
      /** The size of both blobs. */
      readonly bytes?: number;
      /** What belongs to the change and is not in the tree, so that the change is not whole. */
      readonly leftOut?: readonly Omission[];
      /** What the model wrote and git would not commit. */
      readonly leftBehind?: readonly Omission[];
    }
  /** From here on the run's work is this agent's, on this model if a command names one. */
  | { readonly type: "agent.chosen"; readonly agent: string; readonly model?: string }
  /** Something outside the agent's work failed, such as GitHub, and the run will be taken up again. A rate limit says when. */
  | { readonly type: "run.setback"; readonly error: string; readonly until?: string }
  /** Something that the receipt must mention. With `quotes`, it may hold what a program said. */
  | { readonly type: "notice"; readonly text: string; readonly quotes?: true; readonly request?: Request }
  /** The publish gate has judged the run's change. The withheld paths are in no patch, and with any, nothing is pushed. */
  | {
      readonly type: "change.gated";
      readonly withheld: readonly Withheld[];
      /** The workspace's tree, when the message that follows asks the model to mend it. */
      readonly told?: string;
    }
  /** The agent has finished, and all of its work is in a checkpoint. The publish gate comes next. */
  | { readonly type: "work.finished"; readonly outcome: Outcome }
  /** What the `title` or the `summary` agent wrote. */
  | { readonly type: "run.described"; readonly title?: string; readonly summary?: string }
  /** The agent has stopped working. Delivery and the receipt follow. */
  | { readonly type: "run.ended"; readonly outcome: Outcome; readonly request?: Request }
  /** Written before the push, so that a worker that takes over can look for it. */
  | {
      readonly type: "commit.written";
      readonly commit: string;
      readonly tree: string;
      readonly parent: string;
      readonly branch: string;
      /** For a new branch: the base of the pull request to open. */
      readonly base?: string;
      readonly merged?: string;
      readonly changes: readonly FileChange[];
    }
  | { readonly type: "commit.pushed"; readonly commit: string; readonly branch: string }
  | { readonly type: "pull.opened"; readonly number: number; readonly url: string }
  /** The changes could not be pushed, and are kept as a patch. */
  | { readonly type: "patch.kept"; readonly reason: string; readonly changes: readonly FileChange[] }
  /** `title` counts its findings. */
  | { readonly type: "review.posted"; readonly title: string; readonly url: string }
  /** The review was finished, but no longer fits the pull request. */
  | { readonly type: "review.dropped"; readonly reason: string }
  /** The receipt is out, and nothing of this run is left to do. */
  | { readonly type: "run.closed"; readonly transcript?: string };

/** `undo` and `redo`, which happen between runs. `key` is the request's. */
export type ReversalEvent =
  /** Written before the push, so that a worker that takes over can look for it. */
  | ({ readonly type: "reversal.written"; readonly key: string } & Pushed)
  /** `commit` is absent when the branch had that state already. */
  | {
      readonly type: "reversal.done";
      readonly key: string;
      readonly action: "undo" | "redo";
      readonly commit?: string;
    };

/** The entries up to `until` are a copy of those of `session`, which was then on `thread`. */
export interface ForkEvent {
  readonly type: "session.forked";
  readonly session: string;
  readonly until: number;
  readonly thread: number;
  /** What the fork's first change builds on. */
  readonly start?: Pick<Start, "commit" | "fork">;
}

export interface Pushed {
  readonly commit: string;
  readonly parent: string;
  readonly branch: string;
  /** Absent for an undo or a redo in older journals. */
  readonly tree?: string;
  /** A merge's second parent. */
  readonly merged?: string;
}

/** The automatic merge of a pull request's base, `branch` at `commit`, into the commit that the run is on. */
export interface BaseMerge {
  readonly branch: string;
  readonly commit: string;
  readonly onto: string;
  /** With its conflict markers, and without what `setup` left. */
  readonly tree: string;
  readonly conflicts: readonly string[];
}

/** Where a run starts from. It stays there, whatever is pushed meanwhile. */
export interface Start {
  /** The default branch's commit, which configuration and instructions are read from. */
  readonly policy: string;
  /** The version of the file in the owner's `.github` repository, if there was one. */
  readonly owner?: { readonly path: string; readonly blob: string };
  /** The commit that the agent works on. */
  readonly commit: string;
  /** The branch that `commit` was the tip of, or `undefined` for a fork's or a closed pull request's head. */
  readonly branch?: string;
  /** The branch that an issue's work targets, where `--base` or the key `base` chose it. It is never pushed to. */
  readonly base?: string;
  /** Set when strangers wrote `commit`: `setup` runs on `policy` instead, and nothing of it is pushed here. */
  readonly fork?: true;
  /** Set when the repository has a branch named `agent`, so that ours are `agent-…` and not `agent/…`. */
  readonly flat?: true;
}

export type Outcome =
  /** `result` is what the agent passed to a concluding tool. A `skipped` run, which nobody typed, found nothing to do. */
  | ({
      readonly kind: "finished";
      readonly summary: string;
      readonly result?: Json;
      readonly skipped?: true;
    } & TaskEnding)
  | { readonly kind: "out-of-budget"; readonly limit: string }
  | { readonly kind: "cancelled"; readonly by: string }
  | { readonly kind: "failed"; readonly reason: string };

/** As a withheld path, the whole change. No file can have this name. */
export const EVERYTHING = ".";

export interface Withheld {
  readonly path: string;
  readonly reason: string;
}

export interface Omission {
  readonly path: string;
  /** Whole sentences, which say what to do about it. */
  readonly reason: string;
}

export interface StepPatch {
  /** The calls that can have made it. Of agents that wrote side by side, it may name several. */
  readonly calls: readonly { readonly child?: string; readonly call: string }[];
  readonly files: readonly PatchedFile[];
  /** How many more files changed. */
  readonly omitted: number;
}

export interface PatchedFile extends Pick<FileChange, "path" | "status"> {
  readonly diff: string;
  /** Set when the end of the diff, or all of it, is left out for size. */
  readonly cut?: true;
}

export interface FileChange {
  readonly path: string;
  readonly status: "added" | "modified" | "deleted";
  /** Both are absent for a binary file. */
  readonly additions?: number;
  readonly deletions?: number;
}
