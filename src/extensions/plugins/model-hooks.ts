import { z } from "zod";
import type { Model, Prompt, ToolSpec } from "../../model/model.ts";
import type { Part, Reply } from "../../session/messages.ts";
import type { InChat } from "./api.d.ts";
import type { Chain } from "./chain.ts";
import { forPlugins, fromPlugins, messagesSchema } from "./messages.ts";

const systemSchema = z.object({ system: z.array(z.string()) });
const textSchema = z.object({ text: z.string() });
const paramsSchema = z.object({
  temperature: z.number().min(0).optional(),
  topP: z.number().min(0).optional(),
  options: z.record(z.string(), z.unknown()),
});
const definitionSchema = z.object({
  description: z.string(),
  parameters: z.object({ type: z.literal("object") }).catchall(z.json()),
}) as z.ZodType<{ description: string; parameters: ToolSpec["inputSchema"] }>;

export function aboutModel({ id }: Model): Pick<InChat, "model" | "provider"> {
  const [providerID = "", ...name] = id.split("/");
  return { model: { providerID, id: name.join("/") }, provider: { id: providerID } };
}

/** A model with other members. A spread would read `contextWindow`, which loads the price list. */
export function amended(model: Model, members: Partial<Model>): Model {
  return Object.create(model, Object.getOwnPropertyDescriptors(members));
}

/** The model, with the hooks around each of an agent's steps. The journal keeps the prompt as it was before them. */
export function steered(model: Model, chain: Chain): Model {
  const about = aboutModel(model);
  const definitions = new WeakMap<ToolSpec, ToolSpec>();

  async function define(tool: ToolSpec): Promise<ToolSpec> {
    const known = definitions.get(tool);
    if (known) return known;
    const was = { description: tool.description, parameters: tool.inputSchema };
    const { description, parameters } = await chain.pass(
      "tool.definition",
      { toolID: tool.name },
      was,
      definitionSchema,
    );
    const defined = { name: tool.name, description, inputSchema: parameters };
    definitions.set(tool, defined);
    return defined;
  }

  async function transform(history: Prompt["messages"]): Promise<Prompt["messages"]> {
    if (!chain.has("experimental.chat.messages.transform")) return history;
    const was = { messages: forPlugins(history) };
    const now = await chain.pass("experimental.chat.messages.transform", about, was, messagesSchema);
    return now === was ? history : fromPlugins(now.messages, history);
  }

  async function prepare(prompt: Prompt): Promise<Prompt> {
    const { temperature, topP, options = {} } = prompt.tuning ?? {};
    const params = await chain.pass("chat.params", about, { temperature, topP, options }, paramsSchema);
    const was = { system: [...prompt.system] };
    const { system } = await chain.pass("experimental.chat.system.transform", about, was, systemSchema);
    const tools: ToolSpec[] = [];
    for (const tool of prompt.tools) tools.push(await define(tool));
    return { system, tools, messages: await transform(prompt.messages), tuning: { ...prompt.tuning, ...params } };
  }

  async function complete(reply: Reply): Promise<Reply> {
    const parts: Part[] = [];
    for (const part of reply.parts) {
      const changed =
        part.type === "text" && (await chain.pass("experimental.text.complete", {}, { text: part.text }, textSchema));
      parts.push({ ...part, ...changed });
    }
    return { ...reply, parts };
  }

  return amended(model, {
    reply: async (prompt, stream) => complete(await model.reply(await prepare(prompt), stream)),
  });
}
