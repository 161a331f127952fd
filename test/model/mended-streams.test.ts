import { expect, test } from "vitest";
import { openModel } from "../../src/model/providers.ts";
import { textOf } from "../../src/session/history.ts";
import { ask, historyAfter } from "./conversation.ts";
import { refusal, serve } from "./wire.ts";

const chat = "openai-compatible/m";
const claude = "anthropic/claude-sonnet-5-5";
const DONE = "[DONE]";

const stream = (...events) => ({
  body: events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join(""),
});
const delta = (delta, finish_reason = undefined) => ({ choices: [{ delta, finish_reason }] });
const hi = delta({ content: "Hi" });
const stop = delta({}, "stop");
const calling = (...tool_calls) => delta({ tool_calls });
const ls = { name: "bash", arguments: '{"command":"ls"}' };
const pwd = { name: "bash", arguments: '{"command":"pwd"}' };

const start = { type: "message_start", message: { usage: { input_tokens: 1 } } };
const block = [
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
  { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Hi" } },
  { type: "content_block_stop", index: 0 },
];
const reason = { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 1 } };
const end = { type: "message_stop" };

const reply = async (id, answer) => ask(await openModel(id, await serve(answer)));

test.each([
  ["[DONE] and no finish reason", chat, stream(hi, DONE)],
  ["an empty finish reason on every event", chat, stream(delta({ content: "Hi" }, ""), DONE)],
  ["no blank line after the last event", chat, { body: stream(hi, DONE).body.trim() }],
  ["null between events", chat, stream(hi, "null", stop)],
  ["a ping in JSON", chat, stream({ type: "ping" }, hi, DONE)],
  ["a heartbeat in plain text", chat, stream("keep-alive", hi, "", DONE)],
  ["a gateway's bill", chat, stream(hi, stop, { object: "billing.summary", billing: {} }, DONE)],
  ["null for the choices", chat, stream(hi, { choices: null }, stop)],
  ["null for the error", chat, stream({ ...hi, error: null }, stop)],
  [
    "another role, and a date in words",
    chat,
    stream({ ...delta({ role: "model", content: "Hi" }), created: "x" }, stop),
  ],
  ["the whole message again at the end", chat, stream(hi, { choices: [{ message: { content: "Hi" } }] }, stop)],
  ["one JSON document", chat, { body: JSON.stringify({ choices: [{ message: { content: "Hi" } }] }, null, 2) }],
  ["a gateway's own events", claude, stream(start, { type: "keepalive" }, ...block, "null", reason, end, DONE)],
  ["no usage", claude, stream({ ...start, message: {} }, ...block, { ...reason, usage: undefined }, end)],
  ["no message_stop", claude, stream(start, ...block, reason)],
])("a reply with %s is whole", async (_name, id, answer) => {
  expect((await reply(id, answer)).parts).toMatchObject([{ type: "text", text: "Hi" }]);
});

test("usage counts in an event without choices", async () => {
  const { usage } = await reply(chat, stream(hi, stop, { usage: { prompt_tokens: 7, completion_tokens: 2 } }));
  expect(usage).toMatchObject({ input: 7, output: 2 });
});

test.each([
  ["arguments as an object", [calling({ index: 0, function: { ...ls, arguments: { command: "ls" } } })], [ls]],
  ["the id first, and as a number", [calling({ index: 0, id: 1 }), calling({ index: 0, function: ls })], [ls]],
  [
    "an empty name before the real one",
    [
      calling({ index: 0, id: "a", function: { name: "", arguments: '{"command":' } }),
      calling({ index: 0, function: { name: "bash", arguments: '"ls"}' } }),
    ],
    [ls],
  ],
  ["one index for all", [ls, pwd].map((call, id) => calling({ index: 0, id: `c${id}`, function: call })), [ls, pwd]],
  ["the older function_call", [delta({ function_call: ls })], [ls]],
  ["the finish reason twice", [calling({ index: 0, id: "a", function: ls }), stop, stop], [ls]],
])("calls with %s are read", async (_name, events, calls) => {
  const { parts } = await reply(chat, stream(...events, DONE));
  expect(parts).toMatchObject(calls.map(({ name, arguments: input }) => ({ tool: name, input })));
});

test.each([
  ["no end at all", chat, stream(hi)],
  ["an empty finish reason and no end", chat, stream(delta({ content: "Hi" }, ""))],
  ["half an event", chat, { body: `${stream(hi).body}data: {"choices":[{"del` }],
  ["a damaged event", chat, stream(hi, '{"choices":[{"del', stop, DONE)],
  ["half a document", chat, { body: '{"choices":[{"message":{"content":"Hi' }],
  ["nothing before [DONE]", chat, stream(DONE)],
  ["words that may be a failure", chat, stream(hi, "upstream timed out", DONE)],
  ["a failure of no known shape", chat, stream(hi, { detail: "The worker died" }, DONE)],
  ["a failure as a string", chat, stream(hi, { error: "Generation failed" }, stop, DONE)],
  ["a failure in a field of its own", chat, { body: `${stream(hi).body}error: {"code":500}\n\n${stream(DONE).body}` }],
  ["a server out of resources", chat, stream(hi, delta({}, "insufficient_system_resource"), DONE)],
  ["an aborted request", chat, stream(hi, delta({}, "abort"), DONE)],
  ["a broken upstream", chat, stream(hi, delta({}, "error"), DONE)],
  ["a call that the server could not parse", chat, refusal(400, { message: "Failed", code: "tool_use_failed" })],
  ["no stop reason", claude, stream(start, ...block, DONE)],
])("a reply with %s is asked for again", async (_name, id, answer) => {
  await expect(reply(id, answer)).rejects.toMatchObject({ kind: "transient" });
});

test.each([
  ["max_tokens", "length"],
  ["model_length", "length"],
  ["sensitive", "content-filter"],
  ["eos", "other"],
])("the finish reason %s is %s", async (raw, finish) => {
  expect(await reply(chat, stream(hi, delta({}, raw)))).toMatchObject({ finish });
});

test.each([
  "tokens in request more than max tokens allowed",
  "The input (9 tokens) is longer than the model's context length (8 tokens).",
  "Please reduce the length of the messages or completion.",
  "The number of tokens to keep from the initial prompt is greater than the context length",
  "prompt token count of 9 exceeds the limit of 8",
  "invalid params, context window exceeds limit",
  "Your request exceeded model token limit: 8",
  "Prompt exceeds max length",
  "Prompt too long",
  "Range of input length should be [1, 8]",
  "Input length 9 exceeds the maximum allowed input length of 8 tokens.",
  "Input tokens exceed the configured limit of 8 tokens.",
  "`inputs` tokens + `max_new_tokens` must be <= 8",
  "input (9 tokens) is larger than the max context size (8 tokens)",
  "Prompt has 9 tokens, but the configured context size is 8 tokens",
  "context_overflow",
])("%j is a full context", async (message) => {
  await expect(reply(chat, refusal(400, { message }))).rejects.toMatchObject({ kind: "overflow" });
});

const full = "This model's maximum context length is 8 tokens.";

test.each([
  ["a 500 about the context", refusal(500, { message: "Context size has been exceeded." }), "overflow"],
  ["a router's wrapping", refusal(400, { message: "Provider returned error", metadata: { raw: full } }), "overflow"],
  ["a 413 over a minute's quota", refusal(413, { message: "Too large", code: "rate_limit_exceeded" }), "overflow"],
  ["a bare error in the stream", stream({ object: "error", message: full, code: 400 }, DONE), "overflow"],
  ["an error under the status 200", { body: JSON.stringify({ error: { message: full } }) }, "overflow"],
  ["too high a limit on the reply", refusal(400, { message: "max_tokens exceeds the limit of 8192" }), "fatal"],
  ["too long a tool name", refusal(400, { message: "tools[0].name: string too long" }), "fatal"],
  ["a stale thought signature", refusal(400, { message: "Corrupted thought signature." }), "reasoning"],
  ["another account's reasoning", refusal(400, { message: "No", code: "invalid_encrypted_content" }), "reasoning"],
])("%s is classed as it should be", async (_name, answer, kind) => {
  await expect(reply(chat, answer)).rejects.toMatchObject({ kind });
});

test.each([
  ["<think>Hmm.</think>\n\nFixed.", ["Hmm."], "Fixed."],
  ["\n<thinking>A</thinking><thinking>B</thinking>Fixed.", ["A", "B"], "Fixed."],
  ["<think>\n\n</think>\n\nFixed.", [], "Fixed."],
  ["Hmm.\n</think>\n\nFixed.", ["Hmm."], "Fixed."],
  ["Hmm.</think>Fixed.", ["Hmm."], "Fixed."],
  ["<thought>What is `</thought>`?</thought>A tag.", ["What is `</thought>`?"], "A tag."],
  ["<|channel>thought\nHmm.<channel|>Fixed.", ["Hmm."], "Fixed."],
  ["[THINK]Hmm.[/THINK]Fixed.", ["Hmm."], "Fixed."],
  ["<think>It never ends", ["It never ends"], ""],
  ...[
    "The parser strips <think>a.</think> now.",
    "It failed on a lone </think> tag.",
    "The input was:\n```\na\n</think>\n```",
  ].map((text) => [text, [], text]),
])("the text %j has the reasoning %j", async (content, thoughts, text) => {
  const { parts } = await reply(chat, stream(...[...content].map((piece) => delta({ content: piece })), stop));
  expect(parts.filter(({ type }) => type === "reasoning").map((part) => part.text)).toEqual(thoughts);
  expect(textOf(parts)).toBe(text);
});

test.each([
  ["<think>A < 😀 b, and so on.</think>So <think>.", "A < 😀 b, and so on.", "So <think>."],
  ["<thin ice", "", "<thin ice"],
  ["<", "", "<"],
])("watchers see %j sorted as it streams", async (content, reasoning, text) => {
  const { deltas } = await reply(chat, stream(...[...content].map((piece) => delta({ content: piece })), stop));
  const seen = (kind) => deltas.flatMap((each) => (each.type === kind ? each.text.toWellFormed() : [])).join("");
  expect([seen("reasoning"), seen("text")]).toEqual([reasoning, text]);
});

test("reasoning that came as text goes back as text", async () => {
  const { env, requests } = await serve(stream(delta({ content: "<think>Hmm.</think>So." }), stop), stream(hi, stop));
  const model = await openModel(chat, { env });
  await ask(model, { messages: historyAfter(chat, (await ask(model)).parts) });
  expect(requests[1].body.messages[2]).toEqual({ role: "assistant", content: "<think>\nHmm.\n</think>\n\nSo." });
});
