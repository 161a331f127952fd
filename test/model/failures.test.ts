import { inspect } from "node:util";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { disconnectsMidReply, fails, hangs, overflows, rateLimited } from "../../src/demo/model/steps.ts";
import { openModel } from "../../src/model/providers.ts";
import { ask } from "./conversation.ts";
import { type Answer, awsEvents, events, refusal, serve } from "./wire.ts";

async function failure(id: string, answer: Answer) {
  const { env } = await serve(answer);
  return ask(await openModel(id, { env })).then(
    () => expect.unreachable("The call succeeded."),
    (error) => error,
  );
}

const chatText = { choices: [{ delta: { content: "Half" } }] };
const responsesText = { type: "response.output_item.added", output_index: 0, item: { type: "message", id: "m" } };
const bedrockText = { contentBlockDelta: { contentBlockIndex: 0, delta: { text: "Half" } } };
const chat = "openai-compatible/m";

test.each([
  [chat, "429 that sounds like an overflow", refusal(429, { message: "prompt is too long" }), "transient"],
  [chat, "spent quota", refusal(429, { message: "Pay up", code: "insufficient_quota" }), "fatal"],
  [chat, "a gateway's page", { status: 502, body: "<h1>Bad gateway</h1>" }, "transient"],
  [chat, "400 with a status in its text", refusal(400, { message: "Line 503 is malformed" }), "fatal"],
  [chat, "overflow by code", refusal(400, { message: "No", code: "context_length_exceeded" }), "overflow"],
  [chat, "overflow in an odd body", { status: 400, body: '{"detail":"maximum context length is 4096"}' }, "overflow"],
  [chat, "413", { status: 413, body: "" }, "overflow"],
  [chat, "no finish reason", events(chatText), "transient"],
  [chat, "an error in the stream", events(chatText, { error: { message: "Overloaded", code: 503 } }), "transient"],
  [chat, "a refusal in the stream", events(chatText, { error: { message: "No credit", code: 402 } }), "fatal"],
  ["openai/gpt-5", "no finish reason", events(responsesText), "transient"],
  [
    "openai/gpt-5",
    "overflow in the stream",
    events({ type: "error", sequence_number: 1, error: { type: "t", code: "context_length_exceeded", message: "No" } }),
    "overflow",
  ],
  ["bedrock/m", "no finish reason", awsEvents(bedrockText), "transient"],
  ["bedrock/m", "throttling", awsEvents({ throttlingException: { message: "Input is too long" } }), "transient"],
  ["bedrock/m", "late overflow", awsEvents({ validationException: { message: "Input is too long" } }), "overflow"],
  ["bedrock/m", "late refusal", awsEvents({ validationException: { message: "Bad schema" } }), "fatal"],
  [
    "bedrock/m",
    "a full window",
    awsEvents({ messageStop: { stopReason: "model_context_window_exceeded" } }),
    "overflow",
  ],
])("%s: %s", async (id, _name, answer, kind) => {
  expect(await failure(id, answer)).toMatchObject({ name: "ModelError", kind });
});

test.each([
  [{ "retry-after-ms": "250", "retry-after": "9" }, 250],
  [{ "retry-after": "1.5" }, 1500],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, 0],
  [{ "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" }, expect.toSatisfy((wait) => wait > 1e9)],
  [{ "retry-after": "soon" }, undefined],
  [{}, undefined],
])("reads the wait from %j", async (headers, wait) => {
  expect((await failure(chat, refusal(429, { message: "Wait" }, headers))).retryAfterMs).toEqual(wait);
});

test("a refused key is named, and never shown", async () => {
  const error = await failure("openai/gpt-5", refusal(401, { message: "Incorrect key: dummy-openai-key." }));
  expect(error).toMatchObject({ kind: "fatal", message: expect.stringContaining("OPENAI_API_KEY") });
  expect(error.message).toContain("Incorrect key: [redacted].");
  expect(inspect(error, { depth: null })).not.toContain("dummy-openai-key");
});

describe("against the scripted model", async () => {
  const scripted = await startScriptedModel();
  const env = { OPENAI_BASE_URL: scripted.url, OPENAI_API_KEY: scripted.key };
  beforeEach(() => scripted.reset());
  afterAll(() => scripted.close());

  test.each([
    ["a rate limit", rateLimited(), { kind: "transient", retryAfterMs: 1 }],
    ["an outage", fails(503, "Down"), { kind: "transient", retryAfterMs: 1 }],
    ["an overflow", overflows(), { kind: "overflow" }],
    ["a dropped connection", disconnectsMidReply(), { kind: "transient" }],
  ])("%s", async (_name, step, expected) => {
    scripted.script(step);
    await expect(ask(await openModel(chat, { env }))).rejects.toMatchObject(expected);
    scripted.verify();
  });

  test("stopping rejects with the signal's reason", async () => {
    const stop = new AbortController();
    const reason = new Error("Stopped by the maintainer");
    scripted.script(() => {
      stop.abort(reason);
      return hangs();
    });
    await expect(ask(await openModel(chat, { env }), {}, stop.signal)).rejects.toBe(reason);
  });
});

test("a provider that sends no headers is given up on", async () => {
  const scripted = await startScriptedModel();
  scripted.script(hangs());
  const env = { OPENAI_BASE_URL: scripted.url, OPENAI_API_KEY: scripted.key };
  const asked = ask(await openModel(chat, { env, silenceMs: 20 })).finally(scripted.close);
  await expect(asked).rejects.toMatchObject({ kind: "transient", message: expect.stringContaining("sent nothing") });
});

test.each([
  [chat, events(chatText)],
  ["openai/gpt-5", events(responsesText)],
  ["bedrock/m", awsEvents(bedrockText)],
])("%s is given up on when it falls silent part of the way through", async (id, answer) => {
  const { env } = await serve({ ...answer, headers: { "content-length": "100000" } });
  const asked = ask(await openModel(id, { env, silenceMs: 200 }));
  await expect(asked).rejects.toMatchObject({ kind: "transient", message: expect.stringContaining("sent nothing") });
});

test.each([chat, "openai/gpt-5", "anthropic/claude-sonnet-4-5"])(
  "%s: an event that never ends is abandoned, and its prompt is charged",
  async (id) => {
    const { env } = await serve({ body: Buffer.concat([Buffer.from("data: "), Buffer.alloc(65 * 2 ** 20, "a")]) });
    const model = await openModel(id, { env, settings: { price: { input: 1, output: 1 } } });
    const reply = await ask(model, { messages: [{ role: "user", text: "word".repeat(100_000) }] });
    expect(reply).toMatchObject({ parts: [], finish: "length", cost: expect.closeTo(0.1, 3) });
  },
);
