import type { Entry, EventOf } from "../session/events.ts";
import type { CallPart } from "../session/messages.ts";
import type { Run } from "../session/run.ts";

// Repositories name models and MCP tools, and a model can write anything as a tool's name. A label is one of our words.
const PROVIDERS = new Set(["openai", "openai-compatible", "anthropic", "bedrock"]);
const TOOLS = new Set(
  `apply_patch bash batch codesearch edit execute github_read github_search glob grep lsp merge_base plan_exit question
  read read_mcp_resource report_review report_task report_triage skill task todowrite webfetch websearch write`.split(
    /\s+/,
  ),
);

export function providerLabel(model: string): string {
  const [provider = ""] = model.trim().toLowerCase().replace("amazon-", "").split("/");
  return PROVIDERS.has(provider) ? provider : "other";
}

export function intentLabel(run: Run): string {
  return run.task?.intent ?? "task";
}

/** Looks back to where the call was made, which may have been on another worker. Steps can reuse a call's id. */
export function toolLabel(run: Run, finished: Entry & EventOf<"call.finished">): string {
  const callIn = (entry: Entry | undefined): CallPart | undefined =>
    callsOf(entry, finished.child).find(({ id }) => id === finished.call);
  const made = run.entries.findLast((entry) => entry.position < finished.position && callIn(entry));
  const tool = callIn(made)?.tool.toLowerCase() ?? "";
  return TOOLS.has(tool) ? tool : "other";
}

function callsOf(entry: Entry | undefined, child: string | undefined): readonly CallPart[] {
  if (entry?.type === "step" && entry.child === child) return entry.parts.filter((part) => part.type === "call");
  if (entry?.type === "batch.opened" && entry.child === child) return entry.calls;
  if (entry?.type === "message" && entry.child === child) return entry.inserts?.map(({ call }) => call) ?? [];
  return [];
}
