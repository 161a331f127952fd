import { readFile } from "node:fs/promises";
import { DEFAULT_SLUG } from "../../github/events/command.ts";
import { parseEvent } from "../../github/events/parse.ts";
import type { Condition, Request } from "../../session/request.ts";

/** Says what a saved webhook payload would mean to an App named `countersign`, without calling anybody. */
export async function explainEvent(name: string, payloadPath: string): Promise<{ intent: string; reason: string }> {
  const payload = await readPayload(payloadPath);
  // Where it happened has no bearing on what it means, so a payload may leave that out.
  const located = typeof payload === "object" ? { repository: { full_name: "owner/name" }, ...payload } : payload;
  const trigger = parseEvent(name, located, { slug: DEFAULT_SLUG });
  if (trigger.kind === "ignore") return { intent: "ignore", reason: trigger.reason };
  const requests = [trigger.request, ...(trigger.also ?? [])];
  const terms = requests.flatMap(({ condition }) => (condition ? termsOf(condition) : []));
  return { intent: requests.find(countsByDefault)?.intent ?? "ignore", reason: [trigger.reason, ...terms].join(" ") };
}

function countsByDefault({ condition }: Request): boolean {
  return !condition || condition.kind === "feedback" || (condition.kind === "triage" && condition.head !== undefined);
}

function termsOf(condition: Condition): string {
  switch (condition.kind) {
    case "label":
    case "assignee":
      return `That gives a task only if triggers.${condition.kind} names it, and by default it names none.`;
    case "triage":
      return condition.head === undefined
        ? "It is triaged only with triage.issues, which is off by default."
        : "It is triaged unless triage.pulls is off.";
    case "review":
      return "It is reviewed unasked only with review.auto, which is off by default, and if review.authors covers its author.";
    case "transfer":
      return "That starts nothing. Comments of a run that it has left behind are closed.";
    case "feedback":
      return "That gives a task if the pull request is the agent's own.";
    case "repair":
      return "That gives a task only with repair.auto, which is off by default.";
  }
}

async function readPayload(path: string): Promise<unknown> {
  try {
    return JSON.parse(new TextDecoder().decode(await readFile(path)));
  } catch (cause) {
    const problem = cause instanceof SyntaxError ? `${path} is not JSON in UTF-8` : `Cannot read ${path}`;
    throw new Error(`${problem}: ${(cause as Error).message}. Name a file that holds a webhook's payload.`, { cause });
  }
}
