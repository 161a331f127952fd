import type { Agent } from "./agent.ts";

/** Makes room by dropping the older half of the tool results that remain. Resolves to false when none remain. */
export async function compact({ conversation }: Agent): Promise<boolean> {
  const { messages, pruned } = conversation.history;
  const remaining = messages.filter((message) => message.role === "tool").length - pruned;
  if (remaining === 0) return false;
  await conversation.record({ type: "history.pruned", results: pruned + Math.ceil(remaining / 2) });
  return true;
}
