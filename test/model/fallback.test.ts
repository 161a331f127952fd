import { expect, test } from "vitest";
import { withFallbacks } from "../../src/model/fallback.ts";
import { ModelSetupError, openModel } from "../../src/model/providers.ts";
import { ask } from "./conversation.ts";
import { events, refusal, serve } from "./wire.ts";

const up = events({ choices: [{ delta: { content: "Hi." }, finish_reason: "stop" }] });
const down = refusal(503, { message: "Down." });

/** Each model has a server of its own, with these answers. */
async function line(answers, attempts, prompt = {}) {
  const servers = {};
  for (const [name, own] of Object.entries(answers)) servers[`${name}/m`] = own && (await serve(...own));
  const open = async (id) => {
    if (!servers[id]) throw new ModelSetupError("Not set up.");
    return openModel(id, { env: {}, settings: { endpoint: { url: servers[id].url } } });
  };
  const notices = [];
  const [first, ...ids] = Object.keys(servers);
  const model = withFallbacks(await open(first), { ids, open, notice: async (text) => void notices.push(text) });
  const outcomes = [];
  while (outcomes.length < attempts) {
    const { model: answered, kind } = await ask(model, prompt).catch((error) => error);
    outcomes.push(answered?.[0] ?? kind[0].toUpperCase());
  }
  return { outcomes: outcomes.join(""), notices, servers };
}

// A letter is the model that answered, or T for transient, F for fatal and O for overflow.
test.each([
  ["a short fault", { a: [down, down, up, down, up], b: [] }, "TTaTa", 0],
  ["an outage", { a: [down, down, down], b: [up, up] }, "TTbb", 1],
  ["a long wait", { a: [refusal(429, {}, { "retry-after": "3600" })], b: [up] }, "b", 1],
  ["a refusal", { a: Array(3).fill(refusal(401, {})), b: [] }, "FFF", 0],
  ["fallbacks that fail too", { a: [down, down, down], b: undefined, c: [refusal(401, {})], d: [up] }, "TTd", 1],
  ["everything down, then the first back", { a: [down, down, down, up], b: [down] }, "TTTa", 0],
  ["the fallback down in its turn", { a: [down, down, down, up], b: [up, down, down, down] }, "TTbTTa", 2],
  ["a fallback with a smaller window", { a: [down, down, down], b: [refusal(413, {}), up] }, "TTOb", 1],
])("%s", async (_, answers, expected, handovers) => {
  const { outcomes, notices } = await line(answers, expected.length);
  expect(outcomes).toBe(expected);
  expect(notices).toHaveLength(handovers);
});

test("a fallback gets neither the first provider's headers nor its options", async () => {
  const prompt = { headers: { "x-first": "dummy-first-key" }, tuning: { options: { top_k: 5 } } };
  const { servers } = await line({ a: [down, down, down], b: [up] }, 3, prompt);
  const seen = Object.values(servers).map(({ requests: [{ headers, body }] }) => [headers["x-first"], body.top_k]);
  expect(seen).toEqual([
    ["dummy-first-key", 5],
    [undefined, undefined],
  ]);
});
