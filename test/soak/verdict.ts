import { isReceipt } from "./people.ts";
import { KINDS } from "./plan.ts";
import { commandOf } from "./project.ts";

/** Each list names what went wrong, and must be empty. */
export function judge({ planned, requests, sandboxes }) {
  const each = (find) => requests.flatMap((request) => find(request).map((what) => `request ${request.id}: ${what}`));
  const unmade = Array.from({ length: planned - requests.length }, () => "a request was never made");
  return {
    "requests lost": [...each((request) => [whyLost(request)].filter(Boolean)), ...unmade],
    "duplicate commits": each(({ commits, transcripts }) => [
      ...commits.slice(1),
      ...Array(Math.max(0, transcripts - 1)).fill("of the transcript"),
    ]),
    "duplicate pull requests": each(({ pulls }) => pulls.slice(1).map(({ number }) => `#${number}`)),
    "duplicate comments": each(surplusComments),
    "calls run without approval": each(({ effects }) => [
      ...effects.filter(({ approved }) => !approved).map(() => "with none"),
      ...effects
        .filter(({ approved }) => approved)
        .slice(1)
        .map(() => "again on the same one"),
    ]),
    "sandboxes left": [...sandboxes.folders, ...sandboxes.processes.map((pid) => `process ${pid}`)],
  };
}

/** The lines under the receipt's "Interrupted". */
export function interruptions({ comments }) {
  return comments.find(isReceipt)?.match(/\*\*Interrupted\*\*\n\n((?:- .*\n)+)/)?.[1] ?? "";
}

/** For each kind of fault, how often it struck, and how often that hit work in progress. */
export function countFaults(tally) {
  return KINDS.map((kind) => {
    const struck = tally.filter((fault) => fault.kind === kind);
    return { kind, struck: struck.length, hit: struck.filter(({ hit }) => hit()).length };
  });
}

/** A request is kept when its work is in a pull request and its receipt agrees with what happened. */
function whyLost(request) {
  const { id, verdict, comments, pulls, effects, transcripts } = request;
  const receipt = comments.find(isReceipt);
  if (!receipt) return `no receipt: ${comments[0] ?? "no comment at all"}`;
  const pull = pulls.find(({ number }) => receipt.includes(`opened #${number}.`));
  if (!receipt.startsWith("✅") || !pull || !receipt.includes(pull.head)) return `not delivered: ${receipt}`;
  if (!pull.notes?.startsWith(`Release ${id}\n`)) return "the pull request lacks the change";
  if (transcripts === 0) return `no transcript: ${receipt}`;
  if (!receipt.includes(`${verdict === "deny" ? "denied" : "approved"} by maintainer`)) {
    return `the receipt misstates the answer: ${receipt}`;
  }
  const cutOff = interruptions(request).includes(`\`${commandOf(id)}\` was cut off`);
  if (verdict === "approve" && effects.length === 0 && !cutOff) return `the approved command never ran: ${receipt}`;
  return undefined;
}

/** A thread is owed one status comment, one ask and, if a stranger spoke, one refusal. */
function surplusComments({ comments, strangerSpoke }) {
  const owed = new Set(["run", "ask", ...(strangerSpoke ? ["refusal"] : [])]);
  return comments.filter((body) => !owed.delete(body.match(/<!-- countersign:([a-z]+)-\S+ -->$/)?.[1]));
}
