import { troubleWith } from "../../session/call-ending.ts";
import type { EventOf } from "../../session/events.ts";
import type { Attachment, CallPart, Json } from "../../session/messages.ts";
import type { Check } from "../../session/proof.ts";
import { duration } from "../figures.ts";
import { drawDiff } from "./diffs.ts";
import { type Content, code, firstLine, folded, h, type Markup, note, pre, type Tone } from "./markup.ts";

const MARKS: Readonly<Record<Tone, string>> = { good: "✓", bad: "✗", warn: "⊘", busy: "●", quiet: "○" };

/** What is known of a tool call so far. `part` is absent for a call that an earlier run made. */
export interface CallState {
  readonly part?: CallPart;
  /** The arguments that plugins gave it. */
  changed?: string;
  /** Both are absent until it starts. */
  running?: boolean;
  title?: string;
  /** The end of its output, while it runs. */
  streamed?: string;
  readonly denials: EventOf<"call.denied">[];
  result?: EventOf<"call.finished">;
}

/** One folded line. Output that is streaming, a checklist and a denial stay in plain sight below it. */
export function drawCall(call: CallState): Content {
  const { part, changed, result, denials, streamed } = call;
  const input = parse(changed ?? part?.input ?? "");
  const diff = result?.metadata?.diff;
  const body = [
    part && labelled("Input", drawInput(part.input)),
    changed && labelled("As a plugin changed it", drawInput(changed)),
    typeof diff === "string" && diff && labelled("Change", drawDiff(diff)),
    result && (result.output.trim() ? labelled("Output", pre(result.output)) : note("No output.")),
    drawAttachments(result?.attachments),
  ];
  // Until it starts, a call's first text argument is its best title.
  const title = result?.title || call.title || Object.values(input ?? {}).find((value) => typeof value === "string");
  return [
    row(part?.tool ?? "earlier call", title ?? "", ...standing(call), body),
    streamed && h`<div class="streamed">${pre(streamed)}</div>`,
    drawTodos(result?.metadata?.todos),
    denials.map(({ subject, reason }) => note(h`<b>Denied</b> ${code(subject)}: ${reason}`, "bad")),
  ];
}

/** A command that the worker ran, rather than the model. */
export function drawCheck(check: Omit<Check, "phase">, phase: string): Markup {
  const { command, exitCode, timedOut, output, ms, cached } = check;
  if (cached) {
    const origin = note(h`It did not run: the setup cache had its result, from commit ${code(cached)}.`);
    return row(phase, command, "good", "cached", origin);
  }
  const [tone, ending] = timedOut ? (["bad", "timed out"] as const) : exit(exitCode);
  return row(phase, command, tone, `${ending} · ${duration(ms)}`, pre(`$ ${command}\n${output}`));
}

export function drawAttachments(attachments: readonly Attachment[] = []): Content {
  return attachments.length > 0 && note(`Attached: ${attachments.map(({ name }) => name).join(", ")}`);
}

function row(name: string, title: string, tone: Tone, status: string, body: Content): Markup {
  const mark = h`<i class="mark ${tone}" aria-hidden="true">${MARKS[tone]}</i>`;
  return folded(h`${mark}<b>${name}</b> ${code(firstLine(title))} <small>${status}</small>`, body, { kind: "tool" });
}

function standing({ result, denials, running }: CallState): [Tone, string] {
  if (denials.length > 0) return ["warn", "denied"];
  if (!result) return running ? ["busy", "running"] : ["quiet", running === undefined ? "not started" : "no result"];
  const time = duration(result.ms);
  const trouble = troubleWith(result);
  return trouble ? ["bad", `${trouble} · ${time}`] : ["good", time];
}

function exit(exitCode: number | null): [Tone, string] {
  return [exitCode === 0 ? "good" : "bad", exitCode === null ? "killed" : `exit ${exitCode}`];
}

function labelled(label: string, content: Content): Markup {
  return h`<h5>${label}</h5>${content}`;
}

function drawInput(input: string): Markup {
  const parsed = parse(input);
  if (!parsed) return pre(input);
  const fields = Object.entries(parsed).map(([name, value]) => {
    return h`<dt>${name}</dt><dd>${pre(typeof value === "string" ? value : JSON.stringify(value, null, 2))}</dd>`;
  });
  return h`<dl class="fields">${fields}</dl>`;
}

/** The model's arguments need not be JSON, nor an object. */
function parse(input: string): Record<string, unknown> | undefined {
  try {
    const parsed = JSON.parse(input);
    return typeof parsed === "object" && parsed !== null ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function drawTodos(todos: Json | undefined): Content {
  if (!Array.isArray(todos)) return undefined;
  const items = todos.map((todo) => {
    const { status, content } = Object(todo);
    return h`<li data-status="${status}">${content}</li>`;
  });
  return h`<ul class="todos">${items}</ul>`;
}
