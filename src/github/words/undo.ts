import type { Reversible } from "../../session/reversals.ts";
import { code, plain } from "../text/markdown.ts";

type Action = "undo" | "redo";

const NOTHING = {
  undo: "There is nothing to undo: no commit of mine is left to revert here.",
  redo: "There is nothing to redo: nothing has been undone since my last task's commit.",
};

/** The answers to `undo` and `redo`. GitHub links a bare commit hash. */
export const undoReplies = {
  nothing: (action: Action): string => NOTHING[action],
  done(action: Action, target: Reversible, commit: string | undefined): string {
    if (!commit) return `Someone has ${action}ne ${name(target)} already, so I added no commit.`;
    const opposite = action === "undo" ? "`/agent redo` brings it back" : "`/agent undo` takes it away again";
    return `I have ${action}ne ${name(target)}, with ${commit}. ${opposite}.`;
  },
  prevented: (action: Action, target: Reversible, reason: string): string =>
    `I could not ${action} ${name(target)}. ${plain(reason.slice(0, 2000))}`,
};

function name({ original, last }: Reversible): string {
  return `${original} on ${code(last.branch, { cell: false })}`;
}
