import { expect, test } from "vitest";
import { createHistory } from "../../src/model/history.ts";
import type { Message } from "../../src/session/messages.ts";
import { hello, historyAfter } from "./conversation.ts";

const call = { type: "call", id: "a", tool: "bash", input: "{}" } as const;
const convert = (messages: Message[], history = createHistory("p/m")) => history({ system: [], messages, tools: [] });

test("a message is converted once", () => {
  const history = createHistory("p/m");
  const messages = historyAfter("p/m", [call]);
  expect(convert([...messages, hello], history)[1]).toBe(convert(messages, history)[1]);
});

test("another model's reasoning becomes text, and its data and ids stay behind", () => {
  const provider = { bedrock: { signature: "signed" } };
  const parts = [
    { type: "reasoning", text: "Hmm.", provider },
    { type: "reasoning", text: "", provider },
    { ...call, id: "functions.bash:0", provider },
  ] as const;
  const prompt = convert([...historyAfter("other/m", parts), ...historyAfter("other/m", parts)]);
  expect(prompt[1]?.content).toEqual([
    { type: "text", text: "Hmm." },
    { type: "tool-call", toolCallId: expect.stringMatching(/^\w{1,40}$/), toolName: "bash", input: {} },
  ]);
  const [firstCall, firstResult, secondCall, secondResult] = JSON.stringify(prompt).match(/call_\w+/g) ?? [];
  expect([firstResult, secondResult]).toEqual([firstCall, secondCall]);
  expect(secondCall).not.toBe(firstCall);
});

test.each([
  ['{"command":', { invalid_arguments: '{"command":' }],
  ["[1]", { invalid_arguments: "[1]" }],
  ["null", { invalid_arguments: "null" }],
  ["", {}],
  ['{"text":"\\ud83d"}', { text: "\ufffd" }],
])("the arguments %j are sent as an object", (input, sent) => {
  expect(convert(historyAfter("p/m", [{ ...call, input }]))[1]?.content).toMatchObject([{ input: sent }]);
});

test.each([
  [" \n", "(no output)"],
  ["cut \ud83d", "cut \ufffd"],
])("the output %j is sent as %j", (output, value) => {
  expect(convert(historyAfter("p/m", [call], output))[2]?.content).toMatchObject([{ output: { value } }]);
});

test("a made-up tool name is sent in a form that providers accept", () => {
  const [, assistant, result] = convert(historyAfter("p/m", [{ ...call, tool: "run tests!" }]));
  expect([assistant, result]).toMatchObject(Array(2).fill({ content: [{ toolName: "run_tests_" }] }));
});

test("a reply with only reasoning and blank text is left out", () => {
  const prompt = convert(
    historyAfter("p/m", [
      { type: "reasoning", text: "Hmm." },
      { type: "text", text: " " },
    ]),
  );
  expect(prompt.map(({ role }) => role)).toEqual(["user"]);
});

test("attachments follow the last result of their step", () => {
  const attachments = [
    { name: "a.png", mediaType: "image/png", base64: "AAAA" },
    { name: "a.tiff", mediaType: "image/tiff", base64: "AAAA" },
  ];
  const messages = historyAfter("p/m", [call, { ...call, id: "b" }]);
  messages[2] = { role: "tool", call, result: { status: "completed", title: "", output: "Read.", attachments } };
  const prompt = convert(messages);
  expect(prompt.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "tool", "user"]);
  expect(prompt[4]?.content).toMatchObject([
    { text: "Attached: a.png" },
    { type: "file", mediaType: "image/png" },
    { text: expect.stringContaining("a.tiff is left out") },
  ]);
});
