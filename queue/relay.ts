import type { Entry } from "../src/session/events.ts";
import type { Session } from "../src/session/session.ts";
import type { Redactor } from "../src/transcript/redact.ts";
import type { ChildDelta, News } from "./broadcast.ts";

const BATCH_MS = 50;
/** How often to look for a watcher while there is none. */
const PROBE_MS = 500;
/** A part with more than this unsent stops streaming. Skipping ahead instead could land in the middle of a secret. */
const MAX_UNSENT_CHARS = 256 * 1024;

/** What is streaming: an agent's text or reasoning, or a call. */
interface OpenPart {
  readonly first: ChildDelta;
  /** Absent once there is nothing more to send. */
  unsent: string | undefined;
}

/** Publishes what happens in a session until `signal` aborts. Deltas go in batches, masked, and only to watchers. */
export function relay(
  session: Pick<Session, "updates" | "position">,
  publish: (news: News) => Promise<boolean>,
  redactor: Redactor,
  signal: AbortSignal,
): void {
  const parts = new Map<string, OpenPart>();
  let watched = false;
  let announced = 0;
  let timer: NodeJS.Timeout | undefined;

  async function announce(deltas: ChildDelta[]): Promise<void> {
    announced = session.position;
    watched = await publish({ position: announced, deltas });
  }

  function take(part: OpenPart): ChildDelta[] {
    const { first, unsent } = part;
    if (unsent === undefined) return [];
    const named = "call" in first ? { ...first, call: redactor.text(first.call) } : first;
    if (named.type === "call.pending") {
      part.unsent = undefined;
      return [{ ...named, tool: redactor.text(named.tool) }];
    }
    const settled = redactor.settled(unsent);
    part.unsent = unsent.slice(settled);
    return settled > 0 ? [{ ...named, text: redactor.text(unsent.slice(0, settled)) }] : [];
  }

  async function flush(): Promise<void> {
    timer = undefined;
    const sending = watched;
    await announce(sending ? [...parts.values()].flatMap(take) : []);
    // A quiet command's output so far waits for whoever comes to watch.
    if (!(sending && watched) && parts.size > 0) schedule();
  }

  function schedule(): void {
    if (!signal.aborted) timer ??= setTimeout(flush, watched ? BATCH_MS : PROBE_MS).unref();
  }

  session.updates.on("delta", (delta, child) => {
    const key = `${child}/${delta.type}/${"call" in delta ? delta.call : ""}`;
    const part = parts.get(key) ?? { first: { child, ...delta }, unsent: "" };
    parts.set(key, part);
    if (part.unsent === undefined) return;
    if ("text" in delta) part.unsent += delta.text;
    if (part.unsent.length > MAX_UNSENT_CHARS) part.unsent = undefined;
    schedule();
  });
  session.updates.on("entry", (entry) => {
    for (const [key, { first }] of parts) if (supersedes(entry, first)) parts.delete(key);
    if (session.position > announced) void announce([]);
  });
  signal.addEventListener("abort", () => clearTimeout(timer));
}

function supersedes(entry: Entry, delta: ChildDelta): boolean {
  if (delta.type === "call.output") {
    return entry.type === "call.finished" && entry.child === delta.child && entry.call === delta.call;
  }
  return (entry.type === "step" || entry.type === "step.failed") && entry.child === delta.child;
}
