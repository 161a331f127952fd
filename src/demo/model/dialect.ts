import type { IncomingHttpHeaders } from "node:http";
import type { ModelRequest } from "./request.ts";
import type { FailureStep, ReplyPart, Tokens } from "./steps.ts";

/** One provider's wire format. It knows nothing of the script. */
export interface Dialect {
  readonly path: string;
  readonly streamType: string;
  key(headers: IncomingHttpHeaders): string | undefined;
  /** Throws on a body that the provider would refuse. */
  parse(body: Record<string, unknown>): ModelRequest;
  /** The frames of a whole streamed reply. `serial` differs for each request, and makes ids unique. */
  frames(reply: { request: ModelRequest; serial: number; parts: readonly ReplyPart[]; usage: Tokens }): string[];
  errorBody(failure: FailureStep): unknown;
}
