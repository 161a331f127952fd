// What the tools that use the worker's own connections have in common.
import type { Need } from "../../permission/rule.ts";
import { normalHost } from "../../sandbox/egress/addresses.ts";
import { describeFailure } from "../../sandbox/egress/web.ts";
import { type ToolContext, ToolError } from "../tool.ts";

export function networkNeed(url: URL): Need {
  const host = normalHost(url.hostname);
  if (!host) throw new ToolError(`${JSON.stringify(url.hostname)} is not a host name. Check the URL.`);
  return { permission: "network", subject: host, always: host };
}

/** Gives `work` a time limit, turns its failure into a `ToolError`, and closes whatever it leaves open. */
export async function online<T>(
  context: ToolContext,
  { seconds, advice }: { seconds: number; advice: string },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const over = new AbortController();
  const timer = setTimeout(() => over.abort(), seconds * 1000);
  try {
    return await work(AbortSignal.any([context.signal, over.signal]));
  } catch (cause) {
    context.signal.throwIfAborted();
    if (cause instanceof ToolError) throw cause;
    const reason = over.signal.aborted ? `It did not finish within ${seconds} s.` : describeFailure(cause);
    throw new ToolError(`${reason} ${advice}`, { cause });
  } finally {
    clearTimeout(timer);
    over.abort();
  }
}
