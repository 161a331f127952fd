import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import { closeCalls } from "./calls.ts";

/** Tells the model what it must know when a run goes on in a new sandbox. No call that had started runs again. */
export async function recover(session: Session, run: Run): Promise<void> {
  if (run.totals.steps === 0) return;
  await closeCalls(session, { running: "The worker stopped during this call, so its effects are unknown." });

  const lost = run.unsaved.map(({ call, finished }) => `- ${finished?.title ?? call}`);
  await session
    .conversation()
    .remark(
      [
        "The workspace was restored in a new sandbox. Ignored files that you made, and background processes, are gone.",
        ...(lost.length > 0 ? ["These calls came after the restored state. Check for their effects:", ...lost] : []),
      ].join("\n"),
    );
}
