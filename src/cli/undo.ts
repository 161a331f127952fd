import { existsSync } from "node:fs";
import { join } from "node:path";
import { Backups } from "../run/checkout/backups.ts";
import { type Outcome, undoLastRun } from "../run/checkout/undo.ts";
import { stateFolder } from "../session/state-folder.ts";
import { checkoutFolder } from "./checkout.ts";
import { EXIT } from "./exit.ts";
import { printable } from "./terminal.ts";

const MAX_LISTED = 50;

const HEADINGS: Readonly<Record<Outcome["result"], string>> = {
  restored: "Restored",
  removed: "Removed",
  merged: "Restored, with your later edits kept",
  left: "Left alone, since you have changed them too",
  failed: "Could not be put back",
};

/** `countersign undo`. */
export async function undo(options: { dir: string; session?: string }, env: NodeJS.ProcessEnv): Promise<number> {
  const folder = await checkoutFolder(options.dir);
  const undone = await undoLastRun(new Backups(folder, stateFolder(env)), options.session);
  if (undone === "busy") throw new Error(`A run is at work in ${folder}. Stop it, or wait for it, and then undo.`);
  if (undone === "nothing") {
    const which = options.session ? `The session ${options.session} has` : "There is";
    throw new Error(`${which} no run left to undo in ${folder}. Set --dir to the folder that the run was given.`);
  }

  const { run, session, outcomes, aside } = undone;
  const lines = [
    outcomes.length > 0
      ? `Run ${run} of session ${session}:`
      : `Run ${run} of session ${session} left nothing to put back. Undo again to go back one more.`,
  ];
  for (const [result, heading] of Object.entries(HEADINGS)) {
    const named = outcomes
      .filter((outcome) => outcome.result === result)
      .map(({ path, reason }) => `  ${path.replaceAll("\n", "\\n")}${reason ? `: ${reason}` : ""}`);
    const more = named.length > MAX_LISTED ? [`  and ${named.length - MAX_LISTED} more`] : [];
    if (named.length > 0) lines.push(`${heading}:`, ...named.slice(0, MAX_LISTED), ...more);
  }
  const [replaced, before] = [join(aside, "replaced"), join(aside, "before")];
  if (existsSync(replaced)) lines.push(`What was replaced or removed is kept in ${replaced}`);
  if (existsSync(before)) lines.push(`The versions from before the run of what was left alone are in ${before}`);
  console.log(printable(lines.join("\n")));
  return outcomes.some(({ result }) => result === "left" || result === "failed") ? EXIT.failed : EXIT.finished;
}
