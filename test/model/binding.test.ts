import { afterAll, describe, expect, test } from "vitest";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { fails, says, thinks, together } from "../../src/demo/model/steps.ts";
import { openModel } from "../../src/model/providers.ts";
import { ask, bash, hello } from "./conversation.ts";

const scripted = await startScriptedModel();
afterAll(() => scripted.close());

const picture = { ...hello, attachments: [{ name: "a.png", mediaType: "image/png", base64: "AAAA" }] };

describe.each(["anthropic", "bedrock"])("%s", (provider) => {
  test.each([
    ["nothing", () => ({}), "1 2 3"],
    ["the system prompt", () => ({ system: ["Be long."] }), ""],
    ["a tool", () => ({ tools: [{ ...bash, description: "Run." }] }), ""],
    ["the first message", (messages) => ({ messages: messages.with(0, { role: "user", text: "[Deleted]" }) }), ""],
    ["a later message", (messages) => ({ messages: messages.with(2, { role: "user", text: "[Deleted]" }) }), "1"],
    ["a reply's model", (messages) => ({ messages: messages.with(3, { ...messages[3], model: "p/m" }) }), "1"],
    [
      "an attachment, which the provider refuses,",
      () => {
        scripted.script(fails(400, "Could not process image"));
        return {};
      },
      "1 2",
    ],
  ])("when %s changes, earlier and later thoughts stay, and those in between go", async (_name, change, kept) => {
    scripted.reset();
    const { model: id, env } = scripted.settings(provider);
    const model = await openModel(id, { env });
    let prompt = { messages: [hello] };
    for (const step of [1, 2, 3, 4, 5]) {
      if (step === 4) prompt = { ...prompt, ...change(prompt.messages) };
      scripted.script(together(thinks(`Thought ${step}`), says("So.")));
      const { parts } = await ask(model, prompt);
      prompt.messages = [...prompt.messages, { role: "assistant", model: id, parts }, step === 2 ? picture : hello];
    }
    const signed = JSON.stringify(scripted.requests.at(-1).body).match(/(?<=Thought )\d(?=","signature")/g);
    expect(signed.join(" ")).toBe(`${kept} 4`.trim());
    scripted.verify();
  });
});
