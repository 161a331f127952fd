import type { Json, Message } from "./messages.ts";

/** What a conversation's requests begin with. Providers bind their cache and the model's reasoning to it. */
export interface Opening {
  readonly model: string;
  readonly system: readonly string[];
  readonly tools: readonly {
    readonly name: string;
    readonly description: string;
    readonly inputSchema: { readonly [key: string]: Json };
  }[];
}

/** The sections of the system prompt and the tools that the model takes to be current: their names, by digest. */
export type Known = Record<"sections" | "tools", Readonly<Record<string, string>>>;

/** How a step's request differed from the one before: it opened anew, or a note said what had changed. */
export type PromptChange = { readonly known: Known } & ({ readonly opening: Opening } | { readonly note: string });

export interface FixedPrompt extends Opening {
  readonly known: Known;
  /** Each note, by the number of the model's replies before it. */
  readonly notes: ReadonlyMap<number, Message>;
}

/** The prompt for the step that follows `messages`. */
export function applyChange(
  fixed: FixedPrompt | undefined,
  change: PromptChange | undefined,
  messages: readonly Message[],
): FixedPrompt | undefined {
  if (!change) return fixed;
  const { known } = change;
  if ("opening" in change) return { ...change.opening, known, notes: new Map() };
  const replies = messages.filter(({ role }) => role === "assistant").length;
  return fixed && { ...fixed, known, notes: new Map(fixed.notes).set(replies, { role: "user", text: change.note }) };
}

/** A note goes straight after a step's results, so that a request which came since has the last word. */
export function withNotes(messages: readonly Message[], { notes }: FixedPrompt): readonly Message[] {
  if (notes.size === 0) return messages;
  let replies = 0;
  let due: Message | undefined;
  return messages.flatMap((message, index) => {
    if (message.role === "assistant") due = notes.get(++replies);
    if (!due || messages[index + 1]?.role === "tool") return message;
    const note = due;
    due = undefined;
    return [message, note];
  });
}
