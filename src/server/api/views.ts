// A journal in the API's shapes.
import type * as Shapes from "../../client/shapes.ts";
import type { AskState } from "../../session/ask.ts";
import type { Entry } from "../../session/events.ts";
import type { Part } from "../../session/messages.ts";
import type { Run } from "../../session/run.ts";
import { runsOf } from "../../session/runs.ts";
import { todosOf } from "../../session/todos.ts";
import { explain, verdictOf } from "../../session/verdict.ts";
import type { Listed } from "../../store/directory.ts";

export function summaryOf({ id, repository, threads, createdAt, length, queued }: Listed): Shapes.SessionSummary {
  const name = `${repository.owner}/${repository.name}`;
  return { id, repository: name, threads, createdAt: createdAt.toISOString(), position: length, queued };
}

export function detailOf(session: Listed, entries: readonly Entry[]): Shapes.SessionDetail {
  const runs = runsOf(entries);
  const newest = runs.at(-1);
  const forked = entries.findLast((entry) => entry.type === "session.forked");
  const open = newest && !newest.closed ? newest : undefined;
  return {
    ...summaryOf(session),
    status: open?.pendingAsks.length ? "waiting" : open || session.queued > 0 ? "working" : "idle",
    forkedFrom: forked && { session: forked.session, position: forked.until },
    runs: runs.map(describeRun),
  };
}

function describeRun(run: Run): Shapes.RunSummary {
  const { id, requests, totals, pushed, pull, closed } = run;
  const verdict = verdictOf(run);
  const [request] = requests;
  return {
    id,
    status: verdict.status,
    verdict: verdict.kind,
    request: request?.text || (request?.intent ?? ""),
    by: request?.author.login,
    steps: totals.steps,
    tokens: totals.tokens,
    cost: totals.cost,
    unpriced: totals.unpriced,
    summary: closed && explain(verdict),
    commit: pushed?.commit,
    branch: pushed?.branch,
    pullRequest: pull?.url,
    transcript: closed?.transcript,
  };
}

/** The entry as a message of the primary agent, or of `child`, if it is one. */
export function messageOf(entry: Entry, child: string | undefined): Shapes.Message | undefined {
  if (("child" in entry ? entry.child : undefined) !== child) return undefined;
  const stamp = { position: entry.position, at: entry.at };
  switch (entry.type) {
    case "message":
      return { ...stamp, role: "user", text: entry.text, asked: entry.asked, by: entry.request?.author.login };
    case "step":
      return { ...stamp, role: "assistant", model: entry.model, parts: entry.parts.map(partOf) };
    case "call.finished":
      return {
        ...stamp,
        role: "tool",
        call: entry.call,
        status: entry.status,
        title: entry.title,
        output: entry.output,
      };
    default:
      return undefined;
  }
}

function partOf({ provider: _, ...part }: Part): Part {
  return part;
}

export function childrenOf(entries: readonly Entry[]): Shapes.Child[] {
  const children = new Map<string, Shapes.Child>();
  for (const entry of entries) {
    if (entry.type !== "task.given" || children.has(entry.to)) continue;
    children.set(entry.to, { id: entry.to, agent: entry.agent, description: entry.description, parent: entry.child });
  }
  return [...children.values()];
}

export function currentTodos(entries: readonly Entry[]): Shapes.Todo[] {
  const last = entries.findLast((entry) => entry.type === "history.reset" || todosOf(entry));
  return (last && todosOf(last)) ?? [];
}

export function diffsOf({ id: run, entries }: Run): Shapes.Diff[] {
  return entries.flatMap((entry) => {
    if (entry.type !== "checkpoint" || !entry.patch) return [];
    return [{ position: entry.position, run, files: [...entry.patch.files], omitted: entry.patch.omitted }];
  });
}

export function describeAsk({ ask, openedAt, comment }: AskState): Shapes.PendingAsk {
  const { id, kind, shown, reason } = ask;
  return {
    id,
    kind,
    openedAt: openedAt.toISOString(),
    items: ask.items.map(({ permission, subject, always }) => ({ permission, subject, always })),
    shown: shown.form === "diff" ? { form: shown.form, text: shown.text } : shown,
    reason,
    url: comment?.url,
  };
}
