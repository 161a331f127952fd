// Our part of a pull request's description.
import { proofOf } from "../../session/proof.ts";
import type { PullState } from "../../session/pull-state.ts";
import type { Run } from "../../session/run.ts";
import { VERDICTS } from "../../session/verdict.ts";
import type { Link } from "../text/description.ts";
import { closingNothing, code, plain } from "../text/markdown.ts";
import { blocks } from "./phrases.ts";
import { proofWarning, renderProof } from "./proof.ts";
import { asks, commands, footer, interruptions, leftBehind, outlineNote, report } from "./receipt.ts";

const UNDONE = "> [!NOTE]\n> Everything that I pushed here has been undone. `/agent redo` brings it back.";
const NOT_CHECKED =
  "This commit is **not verified**. No checks have run on the branch as `/agent undo` or `/agent redo` left it.";

export interface Setting {
  readonly link?: Link;
  /** The pull request's base, where that is not the default branch. */
  readonly otherBase?: string;
  /** The transcript of a run that is not closed yet. */
  readonly transcript?: string;
}

export function renderPullRequest(state: PullState, setting: Setting): string {
  const { runs, reporting, checked } = state;
  const latest = runs.at(-1);
  if (!latest) return blocks(UNDONE, credit(state, setting));
  const proof = proofOf(latest);
  const above = blocks(
    proofWarning(proof),
    !state.complete && incomplete(reporting),
    ...reporting.map((run, index) => reportOf(run, index > 0)),
    checked ? renderProof(proof) : NOT_CHECKED,
  );
  const below = blocks(
    interruptions(...runs),
    leftBehind(latest),
    asks(...runs),
    commands(latest),
    outlineNote(latest),
    footer(latest, { url: latest.closed?.transcript ?? setting.transcript }),
  );
  // A squash merge can make a commit message of all this, and there a keyword counts even inside code.
  return blocks(closingNothing(above), credit(state, setting), closingNothing(below));
}

function incomplete(runs: readonly Run[]): string {
  const unreported = runs.some(({ ended }) => ended?.outcome.kind === "finished" && ended.outcome.unreported);
  const why = unreported
    ? "The agent stopped without saying whether it had finished."
    : "Some of the request is not met.";
  return `> [!IMPORTANT]\n> **${VERDICTS.partial.label}.** ${why}`;
}

function reportOf({ ended, pushed }: Run, isRepair: boolean): string | false {
  const text = ended?.outcome.kind === "finished" && report(ended.outcome.summary);
  return text && blocks(isRepair && `**Repaired since, in ${pushed?.commit}**`, text);
}

function credit({ runs, complete }: PullState, { link, otherBase }: Setting): string {
  const people = new Map<string, string>();
  for (const { author, origin } of runs.flatMap(({ requests }) => requests)) {
    const name = plain(author.login);
    if (!people.has(name)) people.set(name, origin.url ? `[${name}](${origin.url})` : name);
  }
  const requested = people.size > 0 ? `Requested by ${[...people.values()].join(", ")}.` : "Nothing is left to merge.";
  if (!link) return requested;
  if (!link.settles) return `Follows #${link.thread}. ${requested}`;
  if (!complete) return `Part of #${link.thread}. ${requested}`;
  // GitHub heeds a closing keyword only on the way to the default branch.
  if (otherBase) return `For #${link.thread}. Merging into ${code(otherBase)} leaves it open. ${requested}`;
  return `Closes #${link.thread}. ${requested}`;
}
