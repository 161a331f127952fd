import { expect, test } from "vitest";
import { History } from "../../src/session/history.ts";
import { clip, estimateTokens } from "../../src/session/shorten.ts";

const usage = { input: 1, output: 1, reasoning: 0, cacheRead: 0, cacheWrite: 0 };
const picture = { name: "shot.png", mediaType: "image/png", base64: "AAAA" };
const long = "x".repeat(1_000);

function replay(...events) {
  const history = new History();
  for (const event of events.flat()) history.apply(event);
  expect(history.estimate).toBe(estimateTokens(history.messages));
  return history;
}

function called(tool, input, result) {
  return [
    { type: "step", model: "a/b", parts: [{ type: "call", id: "1", tool, input }], usage },
    { type: "call.finished", call: "1", status: "completed", title: tool, ...result },
  ];
}

test("pruning spares skills and short results, and copes with arguments that are not JSON", () => {
  const { messages } = replay(
    called("skill", "{}", { output: long }),
    called("bash", `{${long}`, { output: "ok" }),
    called("read", "{}", { output: "A picture.", attachments: [picture] }),
    { type: "history.pruned", before: 6 },
  );
  expect(messages[1].result.output).toBe(long);
  expect(messages[2].parts[0].input).not.toContain(long);
  expect(messages[3].result.output).toBe("ok");
  expect(messages[5].result).toEqual({ status: "completed", title: "read", output: expect.stringMatching(/removed/) });
});

test("a request that loses its attachments names them, and is still a request", () => {
  const request = { type: "message", text: "See this.", attachments: [picture] };
  const history = replay(request, { type: "history.stripped" });
  expect(history.messages).toEqual([{ role: "user", text: expect.stringMatching(/^See this\.\n.*shot\.png/) }]);
  expect(history.originOf(history.messages[0])).toBe(request);
});

test("after a summary, only what is still in view counts as quoted", () => {
  const request = (name) => ({
    type: "message",
    text: `${name} quoted. Do ${name}.`,
    asked: `Do ${name}.`,
    quotes: [name],
  });
  const kept = [
    { index: 1, whole: false },
    { index: 2, whole: true },
  ];
  const history = replay(["a", "b", "c", "d"].map(request), {
    type: "history.summarised",
    before: 3,
    kept,
    summary: "S",
  });
  expect([...history.quoted]).toEqual(["c", "d"]);
  expect(history.messages.map(({ text }) => text)).toEqual([
    "<request>\nDo b.\n</request>",
    "c quoted. Do c.",
    expect.stringContaining("<summary>\nS\n</summary>"),
    "d quoted. Do d.",
  ]);
  expect(history.originOf(history.messages[0]).asked).toBe("Do b.");
});

test.each([100, 101, 999, 1_000])("clipping to %i characters keeps both ends within them", (chars) => {
  const clipped = clip(`<${long}>`, chars);
  expect(clipped.length).toBeLessThanOrEqual(chars);
  const [, start, missing, end] = /^(<x+)\n\[(\d+) characters were cut here\.\]\n(x+>)$/.exec(clipped);
  expect(start.length + Number(missing) + end.length).toBe(1_002);
});

test("a message with inserts waits for the open calls, which keep their results", () => {
  const [step, result] = called("bash", "{}", { output: "ok" });
  const inserts = [{ at: 4, call: { type: "call", id: "insert_1", tool: "read", input: "{}" } }];
  const { messages } = replay(
    step,
    { type: "message", text: "See ", inserts },
    { type: "message", text: "Then" },
    result,
    {
      ...result,
      call: "insert_1",
      output: "this",
    },
  );
  expect(messages.map(({ role, text }) => text ?? role)).toEqual(["assistant", "tool", "See this", "Then"]);
});

test("the hosts that one run wanted are not asked about in the next", () => {
  const wanted = { type: "hosts.wanted", hosts: ["example.com"], command: "curl example.com" };
  expect(replay(wanted).wanted).toHaveLength(1);
  expect(replay(wanted, { type: "run.ended" }).wanted).toEqual([]);
  expect(replay(wanted, { type: "hosts.settled" }).wanted).toEqual([]);
});
