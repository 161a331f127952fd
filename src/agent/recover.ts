import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import { closeCalls } from "./calls.ts";

export const RESTORED =
  "The workspace was restored in a new sandbox, with its git state. Ignored files that a build or an installer made, and background processes, are gone.";

/** Tells each agent what it must know when a run goes on in a new sandbox. No call that had started runs again. */
export async function recover(session: Session, run: Run): Promise<void> {
  await closeCalls(session, { running: "The worker stopped during this call, so its effects are unknown." });

  const lost = run.unsaved.map(({ call, finished }) => `- ${finished?.title ?? call}`);
  const text = [
    RESTORED,
    ...(run.leftOut.length > 0 ? [`These could not be saved: ${run.leftOut.map(({ path }) => path).join(", ")}.`] : []),
    ...(lost.length > 0 ? ["These calls came after the restored state. Check for their effects:", ...lost] : []),
  ].join("\n");
  for (const child of new Set(run.all("step").map((step) => step.child))) {
    const conversation = session.conversation(child);
    // A subagent that has answered is done, and so is the primary agent unless work was lost.
    if (!conversation.history.answer || (!child && lost.length > 0)) await conversation.remark(text);
  }
}
