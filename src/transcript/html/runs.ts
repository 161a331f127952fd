import type { Outcome } from "../../session/events.ts";
import type { Request } from "../../session/request.ts";
import type { Run } from "../../session/run.ts";
import { cost, duration, tokens } from "../figures.ts";
import { badge, type Content, code, count, firstLine, h, link, type Markup, prose, type Tone } from "./markup.ts";
import { drawProof } from "./proof.ts";

export type RunState = Outcome["kind"] | "running" | "waiting";

const STATES: Readonly<Record<RunState, readonly [string, Tone]>> = {
  running: ["Running", "busy"],
  waiting: ["Waiting", "warn"],
  finished: ["Finished", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Stopped", "quiet"],
  "out-of-budget": ["Out of budget", "warn"],
};

export function stateOf(run: Run): RunState {
  return run.ended?.outcome.kind ?? (run.pendingAsks.length > 0 ? "waiting" : "running");
}

export function drawState(state: RunState): Markup {
  return badge(...STATES[state]);
}

export function titleOf(run: Run): string {
  const described = run.all("run.described").findLast(({ title }) => title)?.title;
  const message = run.task ? undefined : run.all("message").find(({ synthetic }) => !synthetic);
  return firstLine(described || run.task?.text || message?.asked || message?.text || run.task?.intent || "Run");
}

export function drawRunHead(run: Run): Markup {
  const { prepared, start, totals, entries, requests } = run;
  const charges = [...run.all("step"), ...run.all("summariser.replied")];
  const [first = "", last = ""] = [entries[0]?.at, entries.at(-1)?.at];
  const title = titleOf(run);
  const facts: Record<string, Content> = {
    Cost: cost(charges),
    Steps: totals.steps.toLocaleString("en-US"),
    Worked: duration(Math.max(0, run.workedMs(Date.parse(last)))),
    Tokens: h`<span title="${tokens(charges)}">${totals.tokens.toLocaleString("en-US")}</span>`,
    Model: run.chosen?.model ?? prepared?.model,
    Sandbox: prepared?.engine,
    From: start && [code(start.commit.slice(0, 7)), start.branch && ` on ${start.branch}`],
  };
  const [request] = requests;
  return h`<h2><span>${title}</span> ${drawState(stateOf(run))}</h2>
<p class="note quiet">${request && [drawAuthor(request), " · "]}${first.slice(0, 16).replace("T", " ")} UTC</p>
<dl class="facts">${Object.entries(facts).map(([name, value]) => value && h`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
${request?.text.trim() && request.text.trim() !== title && h`<div class="card">${prose(request.text)}</div>`}`;
}

export function drawAuthor({ author, intent, thread, origin }: Request): Markup {
  const repository = /^https?:\/\/[^/]+\/([^/]+\/[^/]+)\/(?:issues|pull)\//.exec(origin.url)?.[1];
  const place = thread > 0 && h` on ${link([repository, `#${thread}`], origin.url)}`;
  return h`<b>${author.login}</b>${place} · ${intent}`;
}

/** `said` is the text of the last step, which a summary mostly repeats. */
export function drawOutcome(run: Run, outcome: Outcome, said: string): Markup {
  const [label, tone] = STATES[outcome.kind];
  return h`<div class="card outcome ${tone}"><h3>${label}</h3>${explain(outcome, said)}${drawProof(run)}</div>`;
}

function explain(outcome: Outcome, said: string): Content {
  switch (outcome.kind) {
    case "finished":
      return outcome.summary.trim() !== said.trim() && prose(outcome.summary);
    case "out-of-budget":
      return h`<p>Limit reached: ${outcome.limit}</p>`;
    case "cancelled":
      return h`<p>By ${outcome.by}.</p>`;
    case "failed":
      return prose(outcome.reason);
  }
}

/** The whole session in a line. */
export function drawTotals(runs: readonly Run[]): Content {
  const last = runs.at(-1);
  const steps = runs.reduce((sum, { totals }) => sum + totals.steps, 0);
  const spent = runs.reduce((sum, { totals }) => sum + totals.cost, 0);
  const unpriced = runs.some(({ totals }) => totals.unpriced);
  const price = unpriced && spent === 0 ? "cost unknown" : dollars(spent, unpriced);
  return last && h`<span class="totals">${count(steps, "step")} · ${price}</span>${drawState(stateOf(last))}`;
}

/** With `unpriced`, the sum leaves some steps out. */
export function dollars(sum: number, unpriced = false): string {
  if (unpriced && sum === 0) return "unknown";
  return `${unpriced ? "≥ " : ""}$${sum.toFixed(sum > 0 && sum < 0.1 ? 4 : 2)}`;
}
