import { troubleWith } from "../../session/call-ending.ts";
import type { Entry } from "../../session/events.ts";
import type { Attachment, CallPart } from "../../session/messages.ts";
import { duration } from "../figures.ts";
import { code, fenced, folded, html, inline, quoted } from "./markup.ts";

/** A tool call, and what became of it. `part` is absent for a call that an earlier run made. */
export interface Call {
  readonly part?: CallPart;
  /** The arguments that plugins gave it. */
  changed?: string;
  readonly denials: Extract<Entry, { type: "call.denied" }>[];
  result?: Extract<Entry, { type: "call.finished" }>;
  /** The batch that it is part of. */
  readonly batch?: Call;
  /** A batch's calls. */
  readonly inner: Call[];
  /** Whether it gave a task to a subagent. */
  delegates?: true;
  /** What came of it: a patch, or a subagent's work. */
  readonly below: Block[];
}

export interface Section {
  readonly subagent: string;
  readonly blocks: Block[];
}

export type Block = string | Call | Section;

export function renderBlocks(blocks: readonly Block[]): string {
  const rendered = blocks.map((block) => {
    if (typeof block === "string") return block;
    if (!("subagent" in block)) return renderCall(block);
    return folded(`<i>Subagent</i> ${html(block.subagent)}`, quoted(renderBlocks(block.blocks)));
  });
  return rendered.filter(Boolean).join("\n\n");
}

/** One folded line for the call. A denial stays in plain sight below it. */
function renderCall(call: Call): string {
  const { part, result, denials, inner, below } = call;
  const diff = result?.metadata?.diff;
  const body = [
    part && !result?.outlined && `Input\n\n${renderInput(part.input)}`,
    call.changed && `As a plugin changed it\n\n${renderInput(call.changed)}`,
    typeof diff === "string" && diff && `Change\n\n${fenced(diff, "diff")}`,
    result?.outlined
      ? "Its input and output are left out."
      : result && (result.output.trim() ? `Output\n\n${fenced(result.output)}` : "No output."),
    renderAttachments(result?.attachments),
  ];
  return renderBlocks([
    folded(summarise(call), body.filter(Boolean).join("\n\n")),
    ...denials.map(({ subject, reason }) => `**Denied** ${code(subject)}: ${inline(reason)}`),
    inner.length > 0 ? quoted(renderBlocks(inner)) : "",
    ...below,
  ]);
}

export function renderAttachments(attachments: readonly Attachment[] = []): string {
  return attachments.length > 0 ? `Attached: ${attachments.map(({ name }) => code(name)).join(", ")}` : "";
}

function summarise({ part, result, denials }: Call): string {
  const tool = `<b>${html(part?.tool ?? "earlier call")}</b>`;
  const name = result?.title && result.title !== part?.tool ? `${tool} <code>${html(result.title)}</code>` : tool;
  if (denials.length > 0) return `⊘ ${name} · denied`;
  if (!result) return `? ${name} · no result was recorded`;
  const trouble = troubleWith(result);
  const ending = trouble ?? (result.metadata?.exitCode === 0 && "exit 0");
  return [`${trouble ? "✗" : "✓"} ${name}`, ending, duration(result.ms)].filter(Boolean).join(" · ");
}

export function summariseCommand(name: string, exitCode: number | null, ms: number): string {
  const ending = exitCode === null ? "killed" : `exit ${exitCode}`;
  return `${exitCode === 0 ? "✓" : "✗"} ${name} · ${ending} · ${duration(ms)}`;
}

/** Arguments that are not JSON are shown as the model wrote them. */
function renderInput(input: string): string {
  try {
    return fenced(JSON.stringify(JSON.parse(input), null, 2), "json");
  } catch {
    return fenced(input);
  }
}
