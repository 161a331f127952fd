import type { Message, Part } from "../session/messages.ts";
import { defuse } from "../session/recap.ts";
import { attachmentsOf, CHARS_PER_TOKEN, clip, tokensIn } from "../session/shorten.ts";
import type { Agent } from "./agent.ts";
import { withinBudget } from "./budget.ts";
import { type Consulted, consult } from "./consult.ts";
import instructions from "./prompts/compaction.md?raw";
import { usableWindow } from "./window.ts";

export type Summarised = Exclude<Consulted, { kind: "overflow" }>;

const LONGEST_QUOTE_CHARS = 2_000;
const SHORTEST_PASS_CHARS = 1_000;
/** Code and logs take more tokens than their length suggests. */
const SHARE_OF_WINDOW = 0.75;
const CHARS_PER_WORD = 10;

/** Merges `messages` into the previous summary, in as many passes as the summariser's window needs. */
export async function summarise(agent: Agent, messages: readonly Message[], tokens: number): Promise<Summarised> {
  const { model, prompt = instructions, tuning } = await agent.specialist("compaction");
  const system = (await agent.hooks?.compacting(prompt)) ?? prompt;
  const { recap } = agent.conversation.history;
  const capacity = (usableWindow(agent, model) * SHARE_OF_WINDOW - tokensIn(system)) * CHARS_PER_TOKEN;
  const longest = Math.floor(Math.min(tokens * CHARS_PER_TOKEN, capacity / 3));
  const tooSmall = failed(`The context window of ${model.id} is too small. Give the compaction agent another model.`);
  let passChars = Math.floor(capacity - longest);
  if (passChars < SHORTEST_PASS_CHARS) return tooSmall;

  let summary = recap?.summary ?? "";
  let rest = messages.flatMap((message) => (message === recap?.message ? [] : flatten(message))).join("\n");
  do {
    const part = firstPart(rest, passChars);
    const text = passText(summary, part, longest);
    const result = await consult(agent, model, {
      system: [system],
      messages: [{ role: "user", text }],
      tools: [],
      tuning,
    });
    if (result.kind === "overflow") {
      passChars = Math.floor(part.length / 2);
      if (passChars < SHORTEST_PASS_CHARS) return tooSmall;
      continue;
    }
    if (result.kind !== "written") return result;
    summary = clip(result.summary, longest);
    rest = rest.slice(part.length);
    if (rest && (await isSpent(agent))) return { kind: "out-of-budget" };
  } while (rest);
  return { kind: "written", summary };
}

async function isSpent(agent: Agent): Promise<boolean> {
  return (await withinBudget(agent, async () => ({ kind: "continue" }))).kind === "stop";
}

function passText(summary: string, part: string, longest: number): string {
  const previous = summary ? `<summary>\n${defuse(summary)}\n</summary>\n\n` : "";
  const words = Math.floor(longest / CHARS_PER_WORD);
  return `${previous}<transcript>\n${part}\n</transcript>\n\nWrite the new summary, in at most ${words} words.`;
}

/** Ends between two entries, unless that would waste half of the pass. */
function firstPart(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const boundary = text.lastIndexOf("\n<entry ", chars);
  return text.slice(0, boundary > chars / 2 ? boundary : chars);
}

function flatten(message: Message): string[] {
  if (message.role === "assistant") return message.parts.flatMap(flattenPart);
  const attached = attachmentsOf(message).map(({ name }) => `\n[Attached: ${name}]`);
  if (message.role === "user") return [entry("user", message.text + attached.join(""))];
  const { status, output } = message.result;
  return [
    entry(status === "error" ? "error" : "result", defuse(clip(output, LONGEST_QUOTE_CHARS) + attached.join(""))),
  ];
}

function flattenPart(part: Part): string[] {
  if (part.type === "call") return [entry("call", defuse(clip(`${part.tool} ${part.input}`, LONGEST_QUOTE_CHARS)))];
  return part.type === "text" && part.text.trim() ? [entry("agent", defuse(part.text))] : [];
}

const FRAMING = /<(?=[\s/]{0,8}(?:entry|transcript|summary)(?![\w-]))/gi;

/** A file or a stranger's comment cannot end its entry and go on as the user. */
function entry(kind: string, text: string): string {
  return `<entry kind="${kind}">\n${text.replaceAll(FRAMING, "&lt;")}\n</entry>`;
}

function failed(reason: string): Summarised {
  return { kind: "failed", reason };
}
