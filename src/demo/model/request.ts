import type { Binding } from "./turns.ts";

export interface RequestMessage {
  readonly role: "system" | "user" | "assistant" | "tool";
  readonly text: string;
  readonly calls: readonly { readonly id: string; readonly tool: string; readonly input: string }[];
  /** The id of the call that a tool message answers. */
  readonly answers?: string;
}

/** What the model was asked, whatever the wire format. */
export interface ModelRequest {
  /** The JSON body as it arrived. */
  readonly body: Record<string, unknown>;
  readonly model: string;
  /** Every system message, joined. */
  readonly system: string;
  /** The conversation, without the system messages. */
  readonly messages: readonly RequestMessage[];
  readonly toolNames: readonly string[];
  readonly offersTools: boolean;
  /** The text of the newest message: a prompt, or a tool's result. */
  readonly lastMessage: string;
  /** All that the model could read: system text, messages and the arguments of calls. */
  readonly text: string;
  /** Set in the dialects of Claude. */
  readonly binding?: Binding;
}

export function describeRequest(
  body: Record<string, unknown>,
  { model, messages, toolNames, binding }: Pick<ModelRequest, "model" | "messages" | "toolNames" | "binding">,
): ModelRequest {
  return {
    body,
    model,
    toolNames,
    binding,
    offersTools: toolNames.length > 0,
    system: messages.flatMap((message) => (message.role === "system" ? [message.text] : [])).join("\n\n"),
    messages: messages.filter((message) => message.role !== "system"),
    lastMessage: messages.at(-1)?.text ?? "",
    get text(): string {
      return messages.flatMap((message) => [message.text, ...message.calls.map((call) => call.input)]).join("\n\n");
    },
  };
}

/** Providers insist that every call is answered once, straight after the message that made it. */
export function findPairingFault(messages: readonly RequestMessage[]): string | undefined {
  let waiting = new Set<string | undefined>();
  for (const message of messages) {
    if (message.role === "tool") {
      if (!waiting.delete(message.answers)) return `The tool result ${message.answers} follows no such call.`;
      continue;
    }
    if (waiting.size > 0) break;
    waiting = new Set(message.calls.map((call) => call.id));
  }
  return waiting.size > 0 ? `These tool calls have no result: ${[...waiting].join(", ")}.` : undefined;
}
