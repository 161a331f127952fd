import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { z } from "zod";
import type { ModelRequest } from "./request.ts";
import type { FailureStep, ReplyPart, Tokens } from "./steps.ts";

export interface ModelAccess {
  /** `provider/model`. */
  readonly model: string;
  readonly env: Record<string, string>;
}

/** One provider's wire format. It knows nothing of the script. */
export interface Dialect {
  readonly path: RegExp;
  readonly streamType: string;
  access(origin: string, key: string): ModelAccess;
  key(headers: IncomingHttpHeaders): string | undefined;
  /** Throws on a body that the provider would refuse. */
  parse(body: Record<string, unknown>, path: string): ModelRequest;
  /** The frames of a whole streamed reply. `serial` differs for each request, and makes ids unique. */
  frames(reply: {
    request: ModelRequest;
    serial: number;
    parts: readonly ReplyPart[];
    usage: Tokens;
    cut?: true;
  }): (string | Uint8Array)[];
  /** How the provider says that a request is too long. */
  readonly overflow: Pick<FailureStep, "message" | "code">;
  errorBody(failure: FailureStep): unknown;
}

export const toolName = z.string().regex(/^[\w-]{1,64}$/);
export const objectSchema = z.object({ type: z.literal("object") });
export const filledText = z.string().regex(/\S/, "Text must not be blank.");

export function bearerKey(headers: IncomingHttpHeaders): string | undefined {
  return headers.authorization?.replace(/^Bearer /, "");
}

/** Stands in for a provider's signature, so that altered reasoning is noticed when it comes back. */
export function sign(reasoning: string): string {
  return createHash("sha256").update(reasoning).digest("base64");
}

export function namedEvent(event: { readonly type: string; readonly [key: string]: unknown }): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

/** Two pieces are enough to make a client reassemble them. */
export function halves(text: string): string[] {
  const middle = text.indexOf(" ", text.length / 2);
  return middle === -1 ? [text] : [text.slice(0, middle), text.slice(middle)];
}
