import { EVERYTHING, type EventOf } from "../../session/events.ts";
import type { Request } from "../../session/request.ts";
import type { Run } from "../../session/run.ts";

/** Whether a request goes on from the changes that a run left: it asks for work, and names no other place to start. */
export function continues({ intent, step, base }: Request, { start }: Run): boolean {
  return (
    (intent === "task" || intent === "plan") && !step && (base === undefined || base === (start?.base ?? start?.branch))
  );
}

/** Has a new run take over the changes that this one left. Its transcript must not show what the gate withheld of them. */
export function inheritance(run: Run): Pick<EventOf<"run.started">, "inherits" | "withheld"> {
  const withheld = (run.gated?.withheld ?? []).map(({ path }) => path).filter((path) => path !== EVERYTHING);
  return { inherits: true, ...(withheld.length > 0 && { withheld }) };
}
