import type { Json } from "./messages.ts";

/** What someone asked for, as it waits in a session's inbox and stands in its journal. */
export interface Request {
  /** The same for every delivery of one comment or event, so that it is handled once. */
  readonly key: string;
  readonly intent: Intent;
  /** What follows the command: the task's wording, or the reason for a denial. */
  readonly text: string;
  /** The branch that `--base` names. Empty when the option was given without one. */
  readonly base?: string;
  readonly author: Person;
  /** The number of the issue or pull request it was made on. */
  readonly thread: number;
  readonly origin: Origin;
  /** When it was written, in ISO 8601 by GitHub's clock. */
  readonly at?: string;
  /** The thread when the request was made, without invisible characters, where someone else is its author. */
  readonly seen?: { readonly title: string; readonly body: string };
  /** On a `stop` that nobody typed: what became of the thread. */
  readonly closure?: "closed" | "merged" | "transferred" | "deleted";
  /** Set when a workflow's `prompt` made the request, rather than a person. */
  readonly step?: WorkflowStep;
  /** Set when nobody typed it. It counts only where the configuration asks for it. */
  readonly condition?: Condition;
  /** The id that a verdict names. */
  readonly ask?: string;
  /** A verdict or a remark without `/agent`. Such a verdict counts only in an ask's own review thread. */
  readonly bare?: true;
  /** On the operator's `approve` of a question: `text` is the reply. */
  readonly reply?: true;
}

/** What happened to a thread. Where there is a `head`, it is the pull request's commit at that moment. */
export type Condition =
  | Handing
  /** It is ready to be read. An issue has no `head`. With `typed`, its description gives the same command. */
  | { readonly kind: "triage" | "review"; readonly head?: string; readonly bot?: true; readonly typed?: true }
  /** The review that is the request's origin asked for changes. */
  | { readonly kind: "feedback" }
  /** It came here from another repository. */
  | { readonly kind: "transfer" }
  /** These checks failed. Older requests name none. */
  | { readonly kind: "repair"; readonly head: string; readonly checks?: readonly string[] };

/** It was given this label, or assigned to this login. */
export interface Handing {
  readonly kind: "label" | "assignee";
  readonly name: string;
}

/** Whether the request's author did nothing to ask for it, and so is neither answered nor credited. */
export function isUnasked({ condition }: Request): boolean {
  return condition !== undefined && ["triage", "review", "repair", "transfer"].includes(condition.kind);
}

/** `/agent setup`, with any advice after a colon or on the lines below. `/agent setup the database` is a plain task. */
export function asksForSetup(request: Request | undefined): boolean {
  return request?.intent === "task" && /^set ?up(?: ?[.!。！]?[ \t]*(?:\n|$)|\s*[:：])/i.test(request.text);
}

const URGENT: readonly Intent[] = ["stop", "status", "approve", "always", "deny", "remark", "forget"];

/** Whether it is about work that exists, and so must not wait in line with new work. */
export function isUrgent({ intent }: Request): boolean {
  return URGENT.includes(intent);
}

export interface WorkflowStep {
  /** The commit to work on. Absent where the thread decides, as it does for a comment. */
  readonly commit?: string;
  /** The branch of this repository that `commit` is on, which is the base of the pull request. */
  readonly branch?: string;
  readonly agent?: string;
  /** The JSON Schema that the run's result must fit. */
  readonly schema?: { readonly [key: string]: Json | undefined };
}

/** The `thread` of a workflow step whose event has no issue or pull request, or of a fork that has none yet. */
export const NO_THREAD = 0;

export type WorkIntent = "task" | "plan" | "review" | "triage";
export type VerdictIntent = "approve" | "always" | "deny";
export type ControlIntent = "stop" | "status" | "undo" | "redo" | "retry" | "reset" | "remember" | "help";
/**
 * No comment gives `compact`, which is the operator's. A `remark` is a yes or no that is no command, and only ever gets advice.
 * `forget` says that its origin was deleted.
 */
export type Intent = WorkIntent | VerdictIntent | ControlIntent | "compact" | "remark" | "forget";

export interface Person {
  readonly login: string;
  readonly id: number;
}

/** The author of whatever comes through the API. No login on GitHub has a space. */
export const OPERATOR: Person = { login: "the operator", id: 0 };

export function isOperators({ origin }: Request): boolean {
  return origin.kind === "api";
}

export type Origin =
  /** It has nothing to link to. `position` is the journal's length when it came. */
  | { readonly kind: "api"; readonly url: ""; readonly position: number }
  | { readonly kind: "comment"; readonly id: number; readonly url: string }
  | { readonly kind: "review"; readonly id: number; readonly url: string }
  | ReviewCommentOrigin
  /** The issue or pull request itself: its description, or something that happened to it. */
  | { readonly kind: "thread"; readonly url: string };

export interface ReviewCommentOrigin {
  readonly kind: "review-comment";
  readonly id: number;
  readonly url: string;
  /** The first comment of its review thread, which is where replies go. */
  readonly root: number;
  /** The review that it was submitted with. */
  readonly review?: number;
  readonly path: string;
  readonly line?: number;
  readonly hunk: string;
}
