import type { FileChange, StepPatch } from "../../session/events.ts";
import { revealLine } from "../../session/reveal.ts";
import { type Content, clip, code, count, folded, h, type Markup, note } from "./markup.ts";

/** A longer diff starts folded. */
const OPEN_LINES = 40;

interface Line {
  readonly kind: "head" | "hunk" | "add" | "del" | "same";
  readonly text: string;
}

/** A hunk's counts say where it ends, since a removed `-- comment` looks like a file's header. */
function linesOf(diff: string): Line[] {
  let left = 0;
  return diff
    .replace(/\n$/, "")
    .split("\n")
    .map((text): Line => {
      const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(text);
      if (hunk) left = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
      if (hunk || text.startsWith("\\")) return { kind: "hunk", text };
      if (left <= 0) return { kind: "head", text };
      const kind = text.startsWith("+") ? "add" : text.startsWith("-") ? "del" : "same";
      left -= kind === "same" ? 2 : 1;
      return { kind, text };
    });
}

function drawLines(lines: readonly Line[]): Markup {
  return h`<pre class="diff"><code>${lines.map(({ kind, text }) => h`<span class="${kind}">${text}\n</span>`)}</code></pre>`;
}

/** Leaves nothing out. */
export function drawDiff(diff: string): Markup {
  return drawLines(linesOf(diff));
}

export function drawPatch({ files, omitted }: StepPatch, circumstance?: string): Content {
  const drawn = files.map(({ path, status, diff, cut }) => {
    const lines = linesOf(clip(diff));
    const [additions, deletions] = ["add", "del"].map((kind) => lines.filter((line) => line.kind === kind).length);
    // The summary names the file already.
    const shown = lines.filter(({ kind, text }) => kind !== "head" || !/^(diff --git|index|---|\+\+\+) /.test(text));
    const body = [
      diff && drawLines(shown),
      cut && note(`${diff ? "The rest of the" : "The"} diff is left out for size.`),
    ];
    const open = files.length <= 3 && shown.length <= OPEN_LINES && shown.some(({ kind }) => kind === "hunk");
    const summary = drawChange({ path, status, ...(!cut && { additions, deletions }) });
    return folded(summary, body, { kind: "file", open });
  });
  return [
    circumstance && note(`Changed ${circumstance}:`),
    drawn,
    omitted > 0 && note(`Not shown, being too many: ${count(omitted, "file")}.`),
  ];
}

export function drawChanges(changes: readonly FileChange[]): Markup {
  return h`<ul class="changes">${changes.map((change) => h`<li>${drawChange(change)}</li>`)}</ul>`;
}

function drawChange({ path, status, additions = 0, deletions = 0 }: FileChange): Markup {
  const lines = additions + deletions > 0 && h` <b class="good">+${additions}</b> <b class="bad">−${deletions}</b>`;
  return h`${code(revealLine(path))} <small>${status}${lines}</small>`;
}
