import type { Part } from "../session/messages.ts";

const OPENING = /^\s*(?:<(think|thinking|thought|reasoning|seed:think)>|<\|channel>thought|\[THINK\])/;
const CLOSINGS: Readonly<Record<string, string>> = { "<|channel>thought": "<channel|>", "[THINK]": "[/THINK]" };
/** Where a chat template opens the tag itself, only its end is written: at the start of a line, or straight after a sentence. */
const LONE_CLOSING = /(?<=^|[.!?。])<\/think>/m;

/** Turns the reasoning that a model wrote in tags, at the start of its text, into parts of their own. */
export function withWrittenReasoning(parts: readonly Part[]): Part[] {
  const first = parts.findIndex(({ type }) => type === "text");
  return parts.flatMap((part, index): Part[] => {
    if (index !== first || part.type !== "text") return [part];
    const found: Part[] = [];
    let rest = part.text;
    for (let next = leading(rest) ?? unopened(rest); next; next = leading(rest)) {
      if (next.text.trim()) found.push({ type: "reasoning", text: next.text.trim(), tags: next.tags });
      rest = next.rest.trimStart();
    }
    return rest ? [...found, { ...part, text: rest }] : found;
  });
}

interface Split {
  readonly tags: readonly [string, string];
  readonly text: string;
  readonly rest: string;
}

function leading(text: string): Split | undefined {
  const [start, name] = OPENING.exec(text) ?? [];
  if (!start) return undefined;
  const opening = start.trim();
  const closing = CLOSINGS[opening] ?? `</${name}>`;
  let end = text.indexOf(closing);
  // Reasoning may speak of its own tag.
  while (end > 0 && text[end - 1] === "`" && text[end + closing.length] === "`") end = text.indexOf(closing, end + 1);
  if (end < 0) end = text.length;
  return { tags: [opening, closing], text: text.slice(start.length, end), rest: text.slice(end + closing.length) };
}

function unopened(text: string): Split | undefined {
  const end = text.search(LONE_CLOSING);
  const before = text.slice(0, end);
  const isQuoted = before.includes("<think>") || before.split("`").length % 2 === 0;
  if (end < 0 || isQuoted) return undefined;
  return { tags: ["<think>", "</think>"], text: before, rest: text.slice(end + "</think>".length) };
}
