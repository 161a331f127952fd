import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { connectGitHub } from "../../src/github/client.ts";

const json =
  (body, status = 200) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
const hangUp = (response) => response.destroy();
const silence = () => {};
const cutMidway = (response) =>
  response.writeHead(201, { "content-type": "application/json" }).write('{"id":', () => response.destroy());

const comment = (id, text) => ({
  id,
  html_url: `${id}`,
  user: { login: "bot" },
  body: `${text}\n\n<!-- countersign:k -->`,
});

/** A server that gives these answers in turn. */
async function answering(...answers) {
  const methods = [];
  const server = createServer((request, response) => {
    methods.push(request.method);
    request.resume().on("end", () => answers.shift()(response));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const github = connectGitHub({
    repository: { id: 1, owner: "acme", name: "shop" },
    apiUrl: `http://127.0.0.1:${server.address().port}`,
    token: async () => "dummy",
    self: async () => ({ login: "bot" }),
    patience: { timeoutMs: answers.includes(silence) ? 2_000 : 30_000, backoffMs: 1 },
  });
  return { methods, say: (body) => github.ensureComment({ thread: 1 }, { key: "k", body }) };
}

test.each([
  ["a cut connection", hangUp],
  ["half an answer", cutMidway],
  ["a timeout", silence],
])("looks before it posts again after %s", async (_, fault) => {
  const { methods, say } = await answering(json([]), fault, json([comment(5, "a")]));
  expect(await say("a")).toEqual({ id: 5, url: "5" });
  expect(methods).toEqual(["GET", "POST", "GET"]);
});

test("makes a deleted comment again", async () => {
  const { methods, say } = await answering(
    json([comment(5, "a")]),
    json({}, 404),
    json([]),
    json(comment(6, "b"), 201),
  );
  await say("a");
  expect(await say("b")).toEqual({ id: 6, url: "6" });
  expect(methods).toEqual(["GET", "PATCH", "GET", "POST"]);
});
