import type { ModelRequest } from "./request.ts";

export type ReplyPart =
  | { readonly type: "text" | "reasoning"; readonly text: string }
  | { readonly type: "call"; readonly tool: string; readonly input: string };

export interface Tokens {
  readonly input: number;
  readonly output: number;
}

export interface ReplyStep {
  readonly kind: "reply";
  readonly parts: readonly ReplyPart[];
  /** Estimated from the lengths of the request and the reply when absent. */
  readonly usage?: Tokens;
  /** It ends at the limit on a reply's length. */
  readonly cut?: true;
}

export interface FailureStep {
  readonly kind: "failure";
  readonly status: number;
  readonly message: string;
  readonly code?: string;
  /** One millisecond when absent, so that retries cost no time. */
  readonly retryAfterMs?: number;
}

/** What the model does with one request, whatever the wire format. */
export type Move = ReplyStep | FailureStep | { readonly kind: "overflow" | "disconnect" | "hang" };

/** A function runs when its request arrives, so it can read the request or act in the middle of a run. */
export type Step = Move | ((request: ModelRequest) => Step | Promise<Step>);

export function says(text: string): ReplyStep {
  return { kind: "reply", parts: [{ type: "text", text }] };
}

export function thinks(text: string): ReplyStep {
  return { kind: "reply", parts: [{ type: "reasoning", text }] };
}

/** A string is sent as it is, so a script can write arguments that are not JSON. */
export function calls(tool: string, input: object | string = {}): ReplyStep {
  const written = typeof input === "string" ? input : JSON.stringify(input);
  return { kind: "reply", parts: [{ type: "call", tool, input: written }] };
}

export function runs(command: string): ReplyStep {
  return calls("bash", { command });
}

export function writes(path: string, content: string): ReplyStep {
  return calls("write", { filePath: path, content });
}

/** Ends a task. `more` sets another `status`, or further fields of `report_task`. */
export function reports(title: string, report = "", more: object = {}): ReplyStep {
  return calls("report_task", { status: "done", title, report, ...more });
}

/** One reply with the parts of several. */
export function together(...steps: readonly ReplyStep[]): ReplyStep {
  return { kind: "reply", parts: steps.flatMap((step) => step.parts) };
}

export function withUsage(step: ReplyStep, usage: Tokens): ReplyStep {
  return { ...step, usage };
}

export function cutOff(step: ReplyStep): ReplyStep {
  return { ...step, cut: true };
}

export function fails(status: number, message: string): FailureStep {
  return { kind: "failure", status, message };
}

export function rateLimited(): FailureStep {
  return { ...fails(429, "Rate limit reached. Try again shortly."), code: "rate_limit_exceeded" };
}

/** Refuses the request as too long, in the provider's own words. */
export function overflows(): Move {
  return { kind: "overflow" };
}

/** Streams a few words, then drops the connection. */
export function disconnectsMidReply(): Move {
  return { kind: "disconnect" };
}

/** Accepts the request and never answers. */
export function hangs(): Move {
  return { kind: "hang" };
}
