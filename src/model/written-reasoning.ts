import type { Delta, Part } from "../session/messages.ts";

type Tags = readonly [opening: string, closing: string];

const TAGS: readonly Tags[] = [
  ...["think", "thinking", "thought", "reasoning", "seed:think"].map((name): Tags => [`<${name}>`, `</${name}>`]),
  ["<|channel>thought", "<channel|>"],
  ["[THINK]", "[/THINK]"],
];
/** The most that is held back from watchers while it may still become an opening tag. */
const UNDECIDED_CHARS = 100;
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

/** Passes text on as it streams, but as reasoning while it is inside such tags. `end` passes on what is still held. */
export function sortingText(onDelta: (delta: Delta) => void): { add(text: string): void; end(): void } {
  let held = "";
  let within: Tags | undefined;
  let settled = false;

  function pass(length: number): void {
    // A character is never parted.
    const text = held.slice(0, Math.max(0, length)).replace(/[\uD800-\uDBFF]$/, length < held.length ? "" : "$&");
    if (text) onDelta({ type: within ? "reasoning" : "text", text });
    held = held.slice(text.length);
  }

  function add(text: string): void {
    held += text;
    while (within || !settled) {
      if (within) {
        const end = held.indexOf(within[1]);
        pass(end < 0 ? held.length - within[1].length : end);
        if (end < 0) return;
        [held, within] = [held.slice(within[1].length), undefined];
      }
      const start = held.trimStart();
      within = tagsAt(start);
      if (within) held = start.slice(within[0].length);
      else if (held.length < UNDECIDED_CHARS && TAGS.some(([opening]) => opening.startsWith(start))) return;
      else settled = true;
    }
    pass(held.length);
  }

  return { add, end: () => pass(held.length) };
}

function tagsAt(text: string): Tags | undefined {
  return TAGS.find(([opening]) => text.startsWith(opening));
}

interface Split {
  readonly tags: Tags;
  readonly text: string;
  readonly rest: string;
}

function leading(whole: string): Split | undefined {
  const text = whole.trimStart();
  const tags = tagsAt(text);
  if (!tags) return undefined;
  const [opening, closing] = tags;
  let end = text.indexOf(closing);
  // Reasoning may speak of its own tag.
  while (end > 0 && text[end - 1] === "`" && text[end + closing.length] === "`") end = text.indexOf(closing, end + 1);
  if (end < 0) end = text.length;
  return { tags, text: text.slice(opening.length, end), rest: text.slice(end + closing.length) };
}

function unopened(text: string): Split | undefined {
  const end = text.search(LONE_CLOSING);
  const before = text.slice(0, end);
  const isQuoted = before.includes("<think>") || before.split("`").length % 2 === 0;
  if (end < 0 || isQuoted) return undefined;
  return { tags: ["<think>", "</think>"], text: before, rest: text.slice(end + "</think>".length) };
}
