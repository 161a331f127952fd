import type { Request } from "./request.ts";

/** Something that a run may not do until a person has answered. */
export interface Ask {
  /** Eight hex digits: the start of `digest`. */
  readonly id: string;
  /** Of the occasion, the call, `items` and `shown`. An answer holds for this digest alone. */
  readonly digest: string;
  /** Where in the run it arose. A new ask on the same occasion replaces an older one. */
  readonly occasion: string;
  readonly kind: "call" | "network" | "publish" | "push" | "budget" | "question" | "plan";
  /** What the rules ask about. A question has none. */
  readonly items: readonly AskItem[];
  readonly shown: Shown;
  /** The agent's own words for why it wants this. */
  readonly reason?: string;
}

export interface AskItem {
  readonly permission: string;
  readonly subject: string;
  /** The pattern that `always` would allow. Without one, `always` is the same as `approve`. */
  readonly always?: string;
  /** Why the subject cannot be known in advance. */
  readonly unknown?: string;
  /** Absent when no rule matched. */
  readonly rule?: {
    readonly permission: string;
    readonly pattern: string;
    readonly source: string;
    readonly because?: string;
  };
}

/** Exactly what would happen. It is shown whole or not at all. */
export type Shown =
  | { readonly form: "command"; readonly text: string; readonly workdir?: string }
  | { readonly form: "diff"; readonly text: string; readonly files: readonly ShownFile[] }
  /** The hosts are the items' subjects, and `text` is the command that wanted them. */
  | { readonly form: "hosts"; readonly text: string }
  /** Any other call, with its arguments as indented JSON. */
  | { readonly form: "arguments"; readonly tool: string; readonly text: string }
  /** What a check printed as it failed. */
  | { readonly form: "output"; readonly text: string }
  /** A sentence of our own. */
  | { readonly form: "statement"; readonly text: string }
  /** The model's Markdown: its questions, or its plan. */
  | { readonly form: "prose"; readonly text: string };

export interface ShownFile {
  readonly path: string;
  /** The git blob hash of the content that the diff starts from. Absent for a new file. */
  readonly from?: string;
  /** The git blob hash of the content that the diff leads to. Absent for a deletion. */
  readonly blob?: string;
  /** The first line that changes, counted in the file as it is now. */
  readonly line?: number;
}

export interface Answer {
  /** `reply` answers a question. `withdrawn` is for an ask that nobody can answer, or need answer, any more. */
  readonly verdict: "approve" | "always" | "deny" | "reply" | "expired" | "withdrawn";
  /** A login, or `terminal`. Absent when no person answered. */
  readonly by?: string;
  /** The reason, or the reply. */
  readonly text?: string;
  /** The comment that gave it. */
  readonly request?: Request;
  /** The ask whose `always` covered this one too. */
  readonly releasedBy?: string;
}

/** The comment that shows an ask. */
export interface AskComment {
  readonly thread: number;
  readonly kind: "comment" | "review-comment";
  readonly id: number;
  readonly url: string;
  /** ISO 8601, by GitHub's clock. */
  readonly createdAt: string;
}

/** An ask, and what has become of it. */
export interface AskState {
  readonly ask: Ask;
  readonly openedAt: Date;
  comment?: AskComment;
  answer?: Answer;
  /** Whether its comment shows the answer. */
  closed?: true;
}

/** What an `always` allows for the rest of the session. */
export interface Grant {
  readonly permission: string;
  readonly pattern: string;
  readonly by: string;
}

export function isApproval(answer: Answer | undefined): boolean {
  return answer?.verdict === "approve" || answer?.verdict === "always";
}

export function grantsOf({ ask, answer }: AskState): Grant[] {
  if (answer?.verdict !== "always") return [];
  const by = answer.by ?? "";
  return ask.items.flatMap(({ permission, always }) => (always ? [{ permission, pattern: always, by }] : []));
}
