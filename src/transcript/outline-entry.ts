// An entry in outline: its steps, paths, report and figures, and no other words of the model or of a program.
import type { Ask } from "../session/ask.ts";
import type { Comparison, Failure } from "../session/comparison.ts";
import type { Entry, Outcome } from "../session/events.ts";
import type { CallPart } from "../session/messages.ts";
import type { Outlined } from "../session/privacy.ts";
import type { Check } from "../session/proof.ts";

export const LEFT_OUT = "(Left out.)";

/** The tools whose titles are paths. */
const FILE_TOOLS: readonly string[] = ["read", "write", "edit", "apply_patch"];

/** What an outline must know beside the entry itself. */
export interface Circumstances {
  readonly why: Outlined;
  /** The tool of the call that the entry is about. */
  readonly tool?: string;
  /** Whether the ask that it opens is in a comment, or about to be. */
  readonly asked: boolean;
  /** Whether the run had come far enough for an error or a notice to quote what it touched. */
  readonly quoting: boolean;
  /** Set for a run of a version that did not mark the notices which quote a program. */
  readonly older: boolean;
}

/** Every type is named, so that a new one does not compile until someone has judged it. */
export function outlineEntry(entry: Entry, circumstances: Circumstances): Entry {
  const { why, tool = "call", asked, quoting, older } = circumstances;
  const stranger = why === "stranger";
  const title = (text: string): string => (stranger ? tool : outlineTitle(tool, text));
  const error = (text: string): string => (quoting ? ownWords(text) : text);
  const { v, position, at } = entry;
  const stamp = { v, position, at, child: "child" in entry ? entry.child : undefined };

  switch (entry.type) {
    case "message": {
      const { type, request, synthetic } = entry;
      const inserts = entry.inserts?.map(({ call }) => ({ at: 0, call: outlineCall(call) }));
      return { ...stamp, type, request, synthetic, inserts, text: LEFT_OUT };
    }
    case "step":
      return { ...entry, parts: entry.parts.flatMap((part) => (part.type === "call" ? outlineCall(part) : [])) };
    case "step.failed":
      return { ...entry, error: error(entry.error) };
    case "batch.opened":
      return { ...entry, calls: entry.calls.map(outlineCall) };
    case "task.given":
      return { ...entry, description: LEFT_OUT };
    case "call.changed":
      return { ...entry, input: LEFT_OUT };
    case "call.started":
      return { ...entry, title: title(entry.title ?? "") };
    case "call.denied": {
      const ofFile = !stranger && (entry.permission === "read" || entry.permission === "edit");
      return ofFile ? entry : { ...entry, subject: tool, reason: "denied by a rule" };
    }
    case "call.finished": {
      const { type, call, ms, status, interrupted } = entry;
      const facts = Object.entries(entry.metadata ?? {}).filter(([name]) => name === "exitCode" || name === "refused");
      const metadata = facts.length > 0 ? Object.fromEntries(facts) : undefined;
      return { ...stamp, type, call, ms, status, interrupted, metadata, title: title(entry.title), output: LEFT_OUT };
    }
    case "hosts.wanted":
      return { ...entry, hosts: ["some hosts"], command: "a command" };
    case "history.summarised":
      return { ...entry, summary: LEFT_OUT };
    case "ask.opened":
      return { ...entry, ask: outlineAsk(entry.ask, asked, quoting) };
    case "setup.started":
      return { ...entry, command: "a command" };
    case "setup.finished":
      return outlineCheck(entry);
    case "setup.reached":
      return { ...entry, hosts: [] };
    case "checkpoint":
      return withoutDiffs(entry);
    case "tree.verified":
      return { ...entry, checks: entry.checks.map(outlineCheck) };
    case "tree.compared":
      return { ...entry, ...outlineComparison(entry) };
    case "notice":
      return entry.quotes || older ? { ...entry, text: error(entry.text) } : entry;
    case "work.finished":
      // Its report may be an early one, which is never published.
      return { ...entry, outcome: withoutReport(entry.outcome, !stranger) };
    case "run.described":
      return stranger ? { ...stamp, type: entry.type } : entry;
    case "run.ended": {
      const { outcome } = entry;
      if (outcome.kind === "failed") return { ...entry, outcome: { ...outcome, reason: error(outcome.reason) } };
      return stranger ? { ...entry, outcome: withoutReport(outcome, false) } : entry;
    }
    case "agent.chosen":
    case "ask.answered":
    case "ask.closed":
    case "ask.posted":
    case "ask.revoked":
    case "budget.extended":
    case "change.gated":
    case "comment.deleted":
    case "commit.pushed":
    case "commit.written":
    case "history.cut":
    case "history.pruned":
    case "history.reset":
    case "history.stripped":
    case "hosts.settled":
    case "patch.kept":
    case "pull.opened":
    case "repair.requested":
    case "reversal.done":
    case "reversal.written":
    case "review.dropped":
    case "review.posted":
    case "run.closed":
    case "run.parked":
    case "run.prepared":
    case "run.setback":
    case "run.started":
    case "session.forked":
    case "session.restricted":
    case "summariser.replied":
    case "tree.contrasted":
    case "tree.proposed":
    case "window.learned":
      return entry;
  }
}

export function outlineTitle(tool: string, title: string): string {
  return FILE_TOOLS.includes(tool) ? title : tool;
}

export function outlineCall({ type, id, tool }: CallPart): CallPart {
  return { type, id, tool, input: LEFT_OUT };
}

/** A step's diff can show what a later step takes out again. */
export function withoutDiffs(entry: Entry): Entry {
  if (entry.type !== "checkpoint" || !entry.patch) return entry;
  const files = entry.patch.files.map(({ path, status }) => ({ path, status, diff: "" }));
  return { ...entry, patch: { ...entry.patch, files } };
}

/** Our errors and warnings say what went wrong, and then quote the cause. */
function ownWords(text: string): string {
  const end = text.search(/[:.] |\n/);
  return end < 0 ? text : `${text.slice(0, end)}. The rest is left out.`;
}

/** It keeps its exact call, which people must see in order to approve it. What a check printed is no call. */
function outlineAsk(ask: Ask, asked: boolean, quoting: boolean): Ask {
  const { id, digest, occasion, kind, items, shown } = ask;
  const exact = asked && !(quoting && shown.form === "output");
  const text = asked ? "The checks failed. What they printed is left out." : LEFT_OUT;
  return { id, digest, occasion, kind, items: asked ? items : [], shown: exact ? shown : { form: "statement", text } };
}

function outlineCheck<Each extends Pick<Check, "command" | "output"> & Partial<Check>>(check: Each): Each {
  return { ...check, command: `a ${check.phase ?? "setup"} command`, output: "" };
}

/** The names of tests come from what a program printed. */
function outlineComparison({ blamed, inherited, altered, lost, untested, newTests }: Comparison): Partial<Comparison> {
  const counted = ({ failures }: Pick<Failure, "failures">): Pick<Failure, "failures"> => ({
    failures: failures && { first: [`${failures.count} ${failures.count === 1 ? "test" : "tests"}`], count: 1 },
  });
  const failure = <Each extends Failure>(each: Each): Each => ({ ...outlineCheck(each), ...counted(each) });
  return {
    blamed: blamed && failure(blamed),
    inherited: inherited && failure(inherited),
    altered: altered && { ...altered, failure: failure(altered.failure) },
    lost: lost && { ...lost, tests: { ...lost.tests, first: [] } },
    untested: untested && "a verify command",
    newTests: newTests && { ...newTests, ...counted(newTests) },
  };
}

function withoutReport(outcome: Outcome, titled: boolean): Outcome {
  if (outcome.kind !== "finished") return outcome;
  const { kind, status, skipped, unreported, title } = outcome;
  return { kind, status, skipped, unreported, summary: LEFT_OUT, title: titled ? title : undefined };
}
