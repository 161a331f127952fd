import { ApiError, send } from "../client/http.ts";
import type { Overview } from "../server/api/overview.ts";
import { describeCost } from "../session/verdict.ts";
import { badge, type Content, code, h, link, type Markup, note } from "../transcript/html/markup.ts";
import { drawVerdict } from "../transcript/html/runs.ts";
import { bar, fill, main, server, sleep } from "./dom.ts";
import { signOut } from "./token.ts";

const REFRESH_MS = 5000;
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

type Place = Pick<Overview["runs"][number], "session" | "repository" | "thread" | "title">;

/** Shows the overview, and keeps it fresh, until the server refuses the token. */
export async function showOperator(token: string): Promise<void> {
  bar.onclick = ({ target }) => target instanceof HTMLButtonElement && signOut();
  for (;;) {
    let stale = false;
    try {
      const overview: Overview = await (await send({ url: server, token }, ["overview"])).json();
      fill(main, h`<div class="overview">${drawAsks(overview)}${drawSpend(overview)}${drawRuns(overview)}</div>`);
    } catch (error) {
      if (error instanceof ApiError && error.status < 500) throw error;
      stale = true;
    }
    fill(bar, h`<span role="status">${stale && badge("Reconnecting", "warn")}</span><button>Sign out</button>`);
    do await sleep(REFRESH_MS);
    while (document.hidden);
  }
}

function drawAsks({ asks }: Overview): Content {
  const rows = asks.map((ask) => {
    return h`<tr><td>${drawPlace(ask)}</td><td>${code(ask.subject)}<small>${ask.kind} · ${link(ask.id, ask.url)}</small></td>
<td class="right">${ago(ask.openedAt)}</td></tr>`;
  });
  const head = h`<th>Run</th><th>Ask</th><th class="right">Asked</th>`;
  return table("Waiting for an answer", head, rows, "Nothing is waiting.");
}

function drawSpend({ spend }: Overview): Content {
  const rows = spend.map((row) => {
    const sums = (["today", "month", "total"] as const).map((span) =>
      describeCost({ cost: row[span], unpriced: row.unpriced[span] }),
    );
    return h`<tr><td>${row.repository}</td>${sums.map((sum) => h`<td class="right">${sum}</td>`)}</tr>`;
  });
  const head = h`<th>Repository</th>${["Today (UTC)", "30 days", "In all"].map((name) => h`<th class="right">${name}</th>`)}`;
  return table("Spend", head, rows, "Nothing has been spent.");
}

function drawRuns({ runs }: Overview): Content {
  const rows = runs.map((run) => {
    return h`<tr><td>${drawPlace(run)}</td><td>${drawVerdict(run.verdict)}</td><td class="right wide">${run.steps}</td>
<td class="right">${describeCost(run)}</td><td class="right wide">${ago(run.startedAt)}</td></tr>`;
  });
  const head = h`<th>Run</th><th>State</th><th class="right wide">Steps</th><th class="right">Cost</th>
<th class="right wide">Started</th>`;
  return table("Newest runs", head, rows, "There has been no run yet. Comment /agent on an issue to start one.");
}

function table(title: string, head: Markup, rows: readonly Markup[], empty: string): Markup {
  const body = rows.length > 0 ? h`<table><thead><tr>${head}</tr></thead><tbody>${rows}</tbody></table>` : note(empty);
  return h`<section aria-label="${title}"><h2>${title}</h2>${body}</section>`;
}

function drawPlace({ session, repository, thread, title }: Place): Markup {
  return h`<a href="${server}sessions/${encodeURIComponent(session)}">${title || "Run"}</a>
<small>${repository}${thread ? `#${thread}` : ""}</small>`;
}

function ago(time: string): Markup {
  const ms = Date.now() - Date.parse(time);
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? [];
  const words = unit
    ? new Intl.RelativeTimeFormat("en", { style: "narrow" }).format(-Math.floor(ms / size), unit)
    : "now";
  return h`<time datetime="${time}" title="${time}">${words}</time>`;
}
