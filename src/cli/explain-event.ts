import { readFile } from "node:fs/promises";
import { DEFAULT_SLUG } from "../github/command.ts";
import { parseEvent } from "../github/events.ts";

/** Says what a saved webhook payload would mean to an App named `countersign`, without calling anybody. */
export async function explainEvent(name: string, payloadPath: string): Promise<{ intent: string; reason: string }> {
  const payload = await readPayload(payloadPath);
  // Where it happened has no bearing on what it means, so a payload may leave that out.
  const located = typeof payload === "object" ? { repository: { full_name: "owner/name" }, ...payload } : payload;
  const trigger = parseEvent(name, located, { slug: DEFAULT_SLUG });
  const condition = trigger.kind === "request" && trigger.request.condition;
  if (condition) {
    const reason = `${trigger.reason} That gives a task only if triggers.${condition.kind} names it, and by default it names none.`;
    return { intent: "ignore", reason };
  }
  return { intent: trigger.kind === "request" ? trigger.request.intent : "ignore", reason: trigger.reason };
}

async function readPayload(path: string): Promise<unknown> {
  try {
    return JSON.parse(new TextDecoder().decode(await readFile(path)));
  } catch (cause) {
    const problem = cause instanceof SyntaxError ? `${path} is not JSON in UTF-8` : `Cannot read ${path}`;
    throw new Error(`${problem}: ${(cause as Error).message}. Name a file that holds a webhook's payload.`, { cause });
  }
}
