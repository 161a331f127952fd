import type { LanguageModelV3Message, LanguageModelV3Middleware, LanguageModelV3TextPart } from "@ai-sdk/provider";

/** Past calls can be refused in a request that offers no tools, and Bedrock's package deletes them unasked. */
export const toolHistoryAsText: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  transformParams: async ({ params }) =>
    params.tools?.length ? params : { ...params, prompt: params.prompt.map(withoutTools) },
};

function withoutTools(message: LanguageModelV3Message): LanguageModelV3Message {
  const note = (label: string, value: unknown): LanguageModelV3TextPart => ({
    type: "text",
    text: `[${label}] ${JSON.stringify(value)}`,
  });
  if (message.role === "tool") {
    const results = message.content.filter((part) => part.type === "tool-result");
    return { role: "user", content: results.map((part) => note(`Result of ${part.toolName}`, part.output)) };
  }
  if (message.role !== "assistant") return message;
  const content = message.content
    .filter((part) => part.type !== "reasoning")
    .map((part) => (part.type === "tool-call" ? note(`Called ${part.toolName}`, part.input) : part));
  return { role: "assistant", content };
}
