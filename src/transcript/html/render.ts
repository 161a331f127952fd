import { createHash } from "node:crypto";
import type { Entry } from "../../session/events.ts";
import { drawDocument } from "./document.ts";
import { h, Markup, note } from "./markup.ts";
import { drawTotals, titleOf } from "./runs.ts";
import { Story } from "./story.ts";
import style from "./style.css?raw";

/** A journal as one HTML file, which runs no script and loads nothing. Redact the entries first. */
export function renderHtml(entries: readonly Entry[]): string {
  const story = new Story();
  for (const entry of byRun(entries).flatMap(closed)) story.apply(entry);
  // A browser reads CRLF as LF before it takes the hash.
  const css = style.replaceAll("\r\n", "\n");
  const hash = createHash("sha256").update(css).digest("base64");
  const policy = `default-src 'none'; style-src 'sha256-${hash}'; img-src data:; base-uri 'none'; form-action 'none'`;
  const [first] = story.runs;
  return drawDocument({
    title: first ? titleOf(first) : "Transcript",
    head: h`<meta http-equiv="Content-Security-Policy" content="${policy}"><style>${new Markup(css)}</style>`,
    bar: drawTotals(story.runs),
    main: entries.length > 0 ? story.root.render() : note("This journal is empty."),
  }).source;
}

/** A run's transcript is kept just before the run is closed, and has all that its verdict rests on. */
function closed(run: readonly Entry[]): readonly Entry[] {
  const last = run.at(-1);
  const has = (wanted: Entry["type"]): boolean => run.some(({ type }) => type === wanted);
  if (!last || !has("run.ended") || has("run.closed")) return run;
  return [...run, { type: "run.closed", v: last.v, position: last.position + 1, at: last.at }];
}

function byRun(entries: readonly Entry[]): Entry[][] {
  const runs: Entry[][] = [[]];
  for (const entry of entries) {
    if (entry.type === "run.started") runs.push([]);
    runs.at(-1)?.push(entry);
  }
  return runs;
}
