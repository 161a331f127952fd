import type { Mirror, Stage } from "../../git/types.ts";
import type { BaseMerge, FileChange, Pushed } from "../../session/events.ts";
import { isOutage } from "../../session/outage.ts";
import { ALREADY_THERE } from "../../session/verdict.ts";
import { uploadLfs } from "../clone/publish.ts";
import type { Desk, Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { PATIENCE, rethrowOutage } from "../setback.ts";
import { tipOf } from "./branches.ts";
import { type Judged, place } from "./place.ts";
import { ownRoute, type Route, routeOnTip, sideRoute } from "./routes.ts";
import { CANNOT_SIGN, sendCommit } from "./send-commit.ts";
import type { StagedChange } from "./staged-change.ts";

const ATTEMPTS = 5;
const MOVED_UNDER_MERGE = "The branch moved during the merge, and I have not seen its new commits.";
const REFUSED = "GitHub refused the push:";
const OBJECTED = "A change is pushed whole or not at all.";

interface Change extends Judged {
  readonly message: string;
  /** Fixed by the journal, so that another worker writes the very same commit. */
  readonly date: Date;
  /** The merge that the change was made on top of. */
  readonly merge?: BaseMerge;
}

/** A change on its way to a branch, and how the journal keeps track of that. */
export interface Shipment {
  readonly mirror: Mirror;
  readonly stage: Stage;
  readonly change: Change;
  readonly sign: boolean;
  /** The commits that the journal says were about to be pushed. */
  attempts(): readonly Pushed[];
  written(
    attempt: Pushed & { readonly tree: string; readonly base?: string; readonly changes: FileChange[] },
  ): Promise<void>;
  landed(attempt: Pushed): Promise<void>;
}

/** Pushes the run's whole change as one commit. Resolves to the reason when it may not, or no branch would take it. */
export async function pushChange(
  job: Job,
  { stage, from, to }: StagedChange,
  commit: Pick<Change, "message" | "date">,
): Promise<string | undefined> {
  const { mirror, run, session } = job;
  const paths = new Set((await stage.edits(from, to)).map(({ path }) => path));
  const change: Change = { ...commit, from, to, paths, merge: run.merge };
  const shipment: Shipment = {
    mirror,
    stage,
    change,
    sign: job.config.commit.sign,
    attempts: () => run.commits,
    written: (attempt) => session.record({ type: "commit.written", ...attempt }),
    landed: ({ commit, branch }) => session.record({ type: "commit.pushed", commit, branch }),
  };
  // An approval may have been revoked since a worker died in the middle of a push.
  if (run.withholds) return (await hasLanded(shipment)) ? undefined : OBJECTED;
  const notUploaded = await uploadLfs(job, stage, change);
  if (notUploaded) return (await hasLanded(shipment)) ? undefined : notUploaded;

  const direct = await follow(job, shipment, () => ownRoute(job));
  if (run.pushed || direct === ALREADY_THERE || direct?.startsWith(CANNOT_SIGN)) return direct;
  if (direct) await notice(job, `Not pushed to ${job.start.branch}. ${direct}`);
  const aside = await follow(job, shipment, () => sideRoute(job, stage, change));
  if (!aside?.startsWith(REFUSED)) return aside;
  const again = await follow(job, shipment, () => routeOnTip(job, stage, change));
  return run.pushed ? undefined : [aside, again].filter(Boolean).join(" ");
}

/** Pushes along a route, planning it afresh when the branch moves. Resolves to what stood in the way. */
export async function follow(
  desk: Desk,
  shipment: Shipment,
  plan: () => Promise<Route | undefined>,
): Promise<string | undefined> {
  const { stage, change } = shipment;
  let failure: Error | undefined;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (await hasLanded(shipment)) return undefined;
    const route = await plan();
    if (!route) return undefined;

    const { branch, parent, base } = route;
    if (change.merge && parent !== change.merge.onto) return MOVED_UNDER_MERGE;
    const onParent = route.tree ? { ...change, from: parent, to: route.tree } : change;
    const placed = await place(stage, onParent, change.merge?.tree ?? parent);
    if (placed.kind === "conflict") return `The change conflicts with the branch in ${placed.paths.join(", ")}.`;
    const { tree, changes } = placed;
    const merged = change.merge?.commit;
    if (changes.length === 0 && !merged) return ALREADY_THERE;

    const parents = [parent, ...(merged ? [merged] : [])] as const;
    const draft = { tree, parents, message: change.message, date: change.date };
    const sent = await sendCommit(desk, stage, draft, {
      branch: { name: branch, isNew: base !== undefined },
      sign: shipment.sign,
      written: (commit) => shipment.written({ ...route, commit, tree, merged, changes }),
    });
    if (sent.kind === "unsigned") return `${CANNOT_SIGN} ${sent.reason}`;
    if (sent.kind === "refused") return `${REFUSED} ${sent.reason}`;
    if (sent.kind === "unknown") failure = sent.error;
    // Attempts in quick succession have not helped before, so the next one comes after a pause.
    if (isOutage(failure) && desk.session.run?.stalls.setbacks) break;
    if (sent.kind === "pushed") {
      await shipment.landed({ commit: sent.commit, parent, branch });
      return undefined;
    }
  }
  if (await hasLanded(shipment)) return undefined;
  if (!failure) return "The branch kept moving.";
  rethrowOutage(desk, failure, PATIENCE.push);
  return `The push failed: ${failure.message}`;
}

/** Looks for a commit whose push had no certain result, here or on a worker that died. */
async function hasLanded({ mirror, stage, attempts, landed }: Shipment): Promise<boolean> {
  for (const attempt of attempts()) {
    const tip = await tipOf(mirror, attempt.branch);
    if (!tip || !(await stage.contains(tip, attempt.commit))) continue;
    await landed(attempt);
    return true;
  }
  return false;
}
