import { afterAll, afterEach, describe, expect, test } from "vitest";
import { scriptedProviders, startScriptedModel } from "../../src/demo/model/server.ts";
import {
  calls,
  cutOff,
  disconnectsMidReply,
  fails,
  runs,
  says,
  thinks,
  together,
  withUsage,
} from "../../src/demo/model/steps.ts";
import { openModel } from "../../src/model/providers.ts";
import type { Message } from "../../src/session/messages.ts";
import { ask, hello, historyAfter } from "./conversation.ts";

const scripted = await startScriptedModel();
afterAll(() => scripted.close());
afterEach(() => {
  try {
    scripted.verify();
  } finally {
    scripted.reset();
  }
});

function open(provider: (typeof scriptedProviders)[number]) {
  const { model, env } = scripted.settings(provider);
  return openModel(model, { env });
}

/** The conversation as it was sent, without its cache marks. */
function sent({ body }: { body: Record<string, unknown> }): unknown[] {
  return JSON.parse(JSON.stringify(body.messages ?? body.input), (key, value) => {
    if (key === "cache_control") return undefined;
    return Array.isArray(value) ? value.filter((block) => !block.cachePoint) : value;
  });
}

describe.each(scriptedProviders)("%s", (provider) => {
  test("each request extends the one before, reasoning included", async () => {
    const model = await open(provider);
    const messages: Message[] = [hello];
    for (const step of [1, 2, 3]) {
      const thought = ` Thought number ${step}. \n`;
      const reply = together(thinks(thought), says("On it now."), runs("ls -l"), runs("pwd"));
      scripted.script(withUsage(reply, { input: 12, output: 3 }));
      const { parts, usage, finish } = await ask(model, { system: ["A", "B", "C"], messages });
      expect({ usage, finish }).toMatchObject({ usage: { input: 12, output: 3 }, finish: "tool-calls" });
      expect(parts).toMatchObject([
        { type: "reasoning", text: thought },
        { type: "text", text: "On it now." },
        { tool: "bash", input: '{"command":"ls -l"}' },
        { tool: "bash", input: '{"command":"pwd"}' },
      ]);
      messages.push(...historyAfter(model.id, JSON.parse(JSON.stringify(parts))).slice(1));
    }
    const [first = [], second = [], third = []] = scripted.requests.map(sent);
    expect(second.slice(0, first.length)).toEqual(first);
    expect(third.slice(0, second.length)).toEqual(second);
    expect(JSON.stringify(third)).toMatch(/Thought number 1.*Thought number 2/);
    expect(scripted.requests[2]).toMatchObject({ system: "A\n\nB\n\nC", offersTools: true, lastMessage: "a.txt" });
  });

  test("impossible calls, blank text and broken characters do not poison the history", async () => {
    const model = await open(provider);
    scripted.script(together(says(" "), calls("run tests!", "{oops"), calls("x".repeat(99), "[1]")), says("Sorry."));
    const { parts } = await ask(model);
    const messages = historyAfter(model.id, parts).map(
      (message): Message =>
        message.role === "tool" ? { ...message, result: { status: "error", title: "", output: "" } } : message,
    );
    await ask(model, {
      messages: [...messages, { role: "user", text: " " }, { role: "user", text: "Cut \ud83d" }, hello],
    });
    expect(scripted.requests[1]?.text).toMatch(/oops.*no output.*Cut \ufffd.*Hello/s);
  });

  test.each(scriptedProviders.filter((other) => other !== provider))("takes over from %s", async (other) => {
    scripted.script(together(thinks("Let me see."), runs("ls")), says("Done."));
    const earlier = await open(other);
    const messages = historyAfter(earlier.id, (await ask(earlier)).parts);
    await ask(await open(provider), { messages });
    expect(scripted.requests[1]?.messages[1]).toMatchObject({ text: "Let me see.", calls: [{ tool: "bash" }] });
  });

  test("a request without tools keeps past calls, and a standing handler can answer it", async () => {
    const model = await open(provider);
    scripted.always((request) => (request.offersTools ? undefined : says("A summary.")));
    scripted.script(together(thinks("Hmm."), runs("ls -l")));
    const { parts } = await ask(model, { messages: historyAfter(model.id, (await ask(model)).parts), tools: [] });
    expect(parts.at(-1)).toMatchObject({ text: "A summary." });
    expect(scripted.requests[1]?.text).toMatch(/ls -l.*a\.txt/s);
  });

  test("a history that ends with the model's own words is accepted", async () => {
    const model = await open(provider);
    scripted.script(says("More."));
    await ask(model, { messages: historyAfter(model.id, [{ type: "text", text: "Half." }]) });
    expect(scripted.requests[0]?.messages.at(-1)?.role).toBe("user");
  });

  test("a call at the length limit is marked as cut", async () => {
    scripted.script(cutOff(runs("ls")));
    expect(await ask(await open(provider))).toMatchObject({ finish: "length" });
  });

  test("a request beyond the window is an overflow", async () => {
    Object.assign(scripted, { window: 1, overflowIsFault: false });
    await expect(ask(await open(provider))).rejects.toMatchObject({ kind: "overflow" });
  });

  test.each([
    ["a 429 about tokens", fails(429, "Too many tokens: the prompt is too long for your quota.")],
    ["a cut stream", disconnectsMidReply()],
  ])("%s is transient", async (_name, step) => {
    scripted.script(step);
    await expect(ask(await open(provider))).rejects.toMatchObject({ kind: "transient" });
  });
});
