import { describe, expect, onTestFinished, test } from "vitest";
import { openModel } from "../../src/model/providers.ts";
import { providers, startAimock, type Turn } from "../support/aimock.ts";
import { ask, historyAfter } from "./conversation.ts";

describe.each(providers)("%s against aimock", (provider) => {
  async function open(...turns: Turn[]) {
    const mock = await startAimock(turns);
    onTestFinished(mock.close);
    const { model, env } = mock.settings(provider);
    return { mock, model: await openModel(model, { env }) };
  }

  test("streams reasoning and text", async () => {
    const { model } = await open({ reasoning: "A greeting is due.", text: "Hello to you too." });
    const { parts, finish, deltas } = await ask(model);
    expect(finish).toBe("stop");
    expect(parts).toMatchObject([
      { type: "reasoning", text: "A greeting is due." },
      { type: "text", text: "Hello to you too." },
    ]);
    const pieces = deltas.flatMap((delta) => (delta.type === "text" ? [delta.text] : []));
    expect(pieces.length).toBeGreaterThan(1);
    expect(pieces.join("")).toBe("Hello to you too.");
  });

  test("calls a tool and is given its result", async () => {
    const { mock, model } = await open({ tool: "bash", input: { command: "ls" } }, { text: "One file." });
    const first = await ask(model);
    const id = first.parts.find((part) => part.type === "call")?.id;
    expect(first).toMatchObject({
      finish: "tool-calls",
      deltas: [{ type: "call.pending", call: id, tool: "bash" }],
    });
    expect(first.parts.at(-1)).toEqual({ type: "call", id, tool: "bash", input: '{"command":"ls"}' });
    const second = await ask(model, { messages: historyAfter(model.id, first.parts) });
    expect(second.parts.at(-1)).toEqual({ type: "text", text: "One file." });
    expect(mock.requests()[1]?.messages.at(-1)).toMatchObject({ role: "tool", tool_call_id: id, content: "a.txt" });
    expect(mock.unusedTurns()).toEqual([]);
  });

  test("takes a 429 about tokens for a rate limit, and tries only once", async () => {
    const { mock, model } = await open({ status: 429, message: "Too many tokens, please wait.", retryAfter: 7 });
    await expect(ask(model)).rejects.toMatchObject({
      kind: "transient",
      retryAfterMs: 7000,
      message: expect.stringContaining("Too many tokens"),
    });
    expect(mock.requests()).toHaveLength(1);
  });

  test("recognises an overflow", async () => {
    const { model } = await open({ status: 400, message: "Input is too long for requested model." });
    await expect(ask(model)).rejects.toMatchObject({ kind: "overflow" });
  });

  test("takes a cut stream for a passing fault", async () => {
    const { model } = await open({ text: "This reply is far too long to arrive in one piece.", cut: true });
    await expect(ask(model)).rejects.toMatchObject({ name: "ModelError", kind: "transient" });
  });
});
