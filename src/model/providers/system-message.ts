import type { LanguageModelV3Middleware } from "@ai-sdk/provider";

/** Many open models' chat templates refuse a second system message. */
export const oneSystemMessage: LanguageModelV3Middleware = {
  specificationVersion: "v3",
  async transformParams({ params }) {
    const system = params.prompt.filter((message) => message.role === "system");
    if (system.length < 2) return params;
    const content = system.map((message) => message.content).join("\n\n");
    return { ...params, prompt: [{ role: "system", content }, ...params.prompt.slice(system.length)] };
  },
};
