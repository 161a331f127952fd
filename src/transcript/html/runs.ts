import { explainOutline } from "../../session/privacy.ts";
import type { Request } from "../../session/request.ts";
import type { Run } from "../../session/run.ts";
import { describeCost, describeCostAlone, VERDICTS, type VerdictKind, verdictOf } from "../../session/verdict.ts";
import { duration, tokens } from "../figures.ts";
import { badge, type Content, code, count, firstLine, h, link, type Markup, prose } from "./markup.ts";
import { drawProof } from "./proof.ts";

export function drawVerdict(kind: VerdictKind): Markup {
  return badge(VERDICTS[kind].label, VERDICTS[kind].tone);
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
    Cost: describeCost(totals),
    Steps: totals.steps.toLocaleString("en-US"),
    Worked: duration(Math.max(0, run.workedMs(Date.parse(last)))),
    Tokens: h`<span title="${tokens(charges)}">${totals.tokens.toLocaleString("en-US")}</span>`,
    Model: run.chosen?.model ?? prepared?.model,
    Sandbox: prepared?.engine,
    From: start && [code(start.commit.slice(0, 7)), start.branch && ` on ${start.branch}`],
  };
  const [request] = requests;
  const outlined = entries.at(-1)?.outlined;
  return h`<h2><span>${title}</span> ${drawVerdict(verdictOf(run).kind)}</h2>
<p class="note quiet">${request && [drawAuthor(request), " · "]}${first.slice(0, 16).replace("T", " ")} UTC</p>
<dl class="facts">${Object.entries(facts).map(([name, value]) => value && h`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
${request?.text.trim() && request.text.trim() !== title && h`<div class="card">${prose(request.text)}</div>`}${outlined && h`<p class="note quiet">${explainOutline(outlined)}</p>`}`;
}

export function drawAuthor({ author, intent, thread, origin }: Request): Markup {
  const repository = /^https?:\/\/[^/]+\/([^/]+\/[^/]+)\/(?:issues|pull)\//.exec(origin.url)?.[1];
  const place = thread > 0 && h` on ${link([repository, `#${thread}`], origin.url)}`;
  return h`<b>${author.login}</b>${place} · ${intent}`;
}

/** `said` is the text of the last step, which an answer repeats. */
export function drawOutcome(run: Run, said: string): Markup {
  const { kind, label, tone, reason, report } = verdictOf(run);
  const words = [reason && prose(reason), report && report.trim() !== said.trim() && prose(report)];
  return h`<div class="card outcome ${tone}"><h3>${label}</h3>${words}${kind !== "blocked" && kind !== "answered" && drawProof(run)}</div>`;
}

/** The whole session in a line. */
export function drawTotals(runs: readonly Run[]): Content {
  const last = runs.at(-1);
  const steps = runs.reduce((sum, { totals }) => sum + totals.steps, 0);
  const cost = runs.reduce((sum, { totals }) => sum + totals.cost, 0);
  const price = describeCostAlone({ cost, unpriced: runs.some(({ totals }) => totals.unpriced) });
  return last && h`<span class="totals">${count(steps, "step")} · ${price}</span>${drawVerdict(verdictOf(last).kind)}`;
}
