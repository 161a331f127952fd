import type { Entry } from "../../session/events.ts";
import type { Event } from "./api.d.ts";

/** A journal entry as the events that plugins know. */
export function eventsOf(entry: Entry): Event[] {
  const event = (type: Event["type"], properties = {}): Event[] => [{ type, properties }];
  switch (entry.type) {
    case "message":
    case "step":
      return event("message.updated", { info: { role: entry.type === "step" ? "assistant" : "user" } });
    case "step.failed":
      return entry.retryInMs === undefined ? event("session.error", { error: entry.error }) : [];
    case "call.finished": {
      const { call: callID, status, title, metadata } = entry;
      const updated = event("message.part.updated", { part: { type: "tool", callID, state: { status, title } } });
      return metadata?.todos ? [...updated, ...event("todo.updated", { todos: metadata.todos })] : updated;
    }
    case "checkpoint":
      return entry.patch?.files.flatMap(({ path }) => event("file.edited", { file: path })) ?? [];
    case "history.summarised":
      return event("session.compacted");
    case "ask.opened":
      return event("permission.asked", { id: entry.ask.id, patterns: entry.ask.items.map(({ subject }) => subject) });
    case "ask.answered":
      return event("permission.replied", { requestID: entry.ask, reply: entry.verdict });
    default:
      return [];
  }
}
