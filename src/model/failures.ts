import {
  APICallError,
  InvalidArgumentError,
  InvalidPromptError,
  UnsupportedFunctionalityError,
} from "@ai-sdk/provider";
import { parseJson } from "../session/json.ts";
import { type FailureKind, ModelError } from "./model.ts";

interface Failure {
  readonly message: string;
  /** Absent for a fault of the network or of the stream. */
  readonly status?: number;
  /** The provider's names for the error. */
  readonly codes: readonly unknown[];
  readonly headers?: Record<string, string>;
}

/** Errors raised before anything is sent. The same call would raise them again. */
const UNSENDABLE = [InvalidArgumentError, InvalidPromptError, UnsupportedFunctionalityError];
const TRANSIENT_STATUSES = new Set([408, 409, 424, 429]);
/** With `tool_use_failed`, the server could not parse the model's call. Another attempt brings another call. */
const TRANSIENT_CODES = new Set<unknown>([
  "rate_limit_error",
  "rate_limit_exceeded",
  "overloaded_error",
  "tool_use_failed",
]);
const OVERFLOW_CODES = new Set<unknown>(["context_length_exceeded", "exceed_context_size_error"]);
const OVERFLOW_WORDS = [
  /(input|prompt) (is )?too long/i,
  /max(imum)? (context|prompt) (length|size)|configured context size/i,
  /(exceed(s|ed)?|(long|great|larg)er than) (the )?(available |model's )?(max(imum)? )?context/i,
  /context.(length|size|window).{0,12}exceed|context.overflow/i,
  /\b(input|prompt) (tokens?|length).{0,40} exceed|prompt exceeds max|range of input length/i,
  /more than max tokens allowed|exceeded model token limit|reduce the length of the messages/i,
  /`inputs` (tokens \+|must have less than)/,
];
const REFUSED_REASONING = [
  /invalid\W+(signature|data)\W+in\W+(redacted_)?thinking|thinking\W+blocks?\b.{0,60}cannot be modified/i,
  /(invalid|corrupted) thought.signature|thought.signature is (not valid|invalid)/i,
  /encrypted.content.{0,200}could not be (verified|decrypted)/i,
];
const LONGEST_MESSAGE = 1000;

/**
 * Words whatever a provider threw. The result carries no `cause`: the original holds the whole request and the
 * provider's raw answer, which may quote a key, and loggers print causes.
 */
export function explainFailure(
  error: unknown,
  { model, access, secrets }: { model: string; access: string; secrets: readonly string[] },
): ModelError {
  if (error instanceof ModelError) return new ModelError(error.kind, `${model} failed: ${error.message}`);
  const failure = readFailure(error);
  const kind = UNSENDABLE.some((type) => type.isInstance(error)) ? "fatal" : classify(failure);
  const { status } = failure;
  const said = secrets.reduce((text, secret) => text.replaceAll(secret, "[redacted]"), failure.message);
  const advice = advise(failure, access);
  const message = `${model} failed${status ? ` with status ${status}` : ""}: ${said.slice(0, LONGEST_MESSAGE)}${advice}`;
  return new ModelError(kind, message, { retryAfterMs: retryAfter(failure.headers) });
}

function advise({ status, message }: Failure, access: string): string {
  if (message.includes("on-demand throughput")) {
    return " Name an inference profile: put your geography before the model's id, as in us., eu., apac. or global.";
  }
  return status === 401 || status === 403 || status === 404 ? ` Check the model's name, ${access}.` : "";
}

/** Status and code come before wording: Bedrock's throttling says "Too many tokens", and is no overflow. */
function classify({ status, codes, message }: Failure): FailureKind {
  if (codes.includes("insufficient_quota")) return "fatal";
  const isFull = codes.some((code) => OVERFLOW_CODES.has(code));
  const saysFull = OVERFLOW_WORDS.some((words) => words.test(message));
  // A request that is larger than a minute's quota is no smaller a minute later, and local servers overflow with a 500.
  if (status === 413 || (status === 500 && (isFull || saysFull))) return "overflow";
  if (status !== undefined && (status >= 500 || TRANSIENT_STATUSES.has(status))) return "transient";
  if (codes.some((code) => TRANSIENT_CODES.has(code))) return "transient";
  if (isFull) return "overflow";
  if (status !== undefined && status !== 400 && status !== 422) return "fatal";
  if (saysFull) return "overflow";
  if (codes.includes("invalid_encrypted_content") || REFUSED_REASONING.some((words) => words.test(message))) {
    return "reasoning";
  }
  return status === undefined && !codes.includes("invalid_request_error") ? "transient" : "fatal";
}

function readFailure(error: unknown): Failure {
  const thrown = fields(error);
  const call = APICallError.isInstance(error) ? error : undefined;
  // An error that arrives inside a stream is the provider's own object, not an `Error`.
  const { code, type } = call ? fields(fields(call.data).error) : thrown;
  // A router says only that its provider failed, and puts that provider's words beside its own.
  const { metadata } = call ? fields(fields(parseJson(call.responseBody ?? "")).error) : thrown;
  const status = [thrown.statusCode, code].map(Number).find((number) => number >= 400 && number < 600);
  // A body that the provider package cannot parse leaves it only the status line to report.
  const said = call?.data === undefined && call?.responseBody ? call.responseBody : thrown.message;
  const message = typeof said === "string" ? said : JSON.stringify(error);
  const reason = fields(metadata).raw ?? fields(thrown.cause).message;
  return {
    message: typeof reason === "string" && !message.includes(reason) ? `${message} (${reason})` : message,
    status,
    codes: [code, type],
    headers: call?.responseHeaders,
  };
}

function fields(value: unknown): Record<string, unknown> {
  return Object(value);
}

function retryAfter(headers: Record<string, string> = {}): number | undefined {
  const { "retry-after-ms": milliseconds, "retry-after": after = "" } = headers;
  const wait = [
    Number(milliseconds || Number.NaN),
    Number(after || Number.NaN) * 1000,
    Date.parse(after) - Date.now(),
  ].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
