import { once } from "node:events";
import { createServer } from "node:http";
import { stringify } from "yaml";
import { reports, runs, writes } from "../../src/demo/model/steps.ts";

export const commandOf = (id) => `node release.cjs ${id}`;
export const fileOf = (id) => `notes/${id}.txt`;

/** Hears of each run of the command that needs an approval. The command lasts until `heard` resolves. */
export async function startWitness(heard: (id: number) => Promise<unknown>) {
  const server = createServer((request, response) => {
    heard(Number(request.url.slice(1))).finally(() => response.end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

/** A repository whose release script reaches the witness through the egress gate, so no crash can undo its effect. */
export function projectFiles(witness: string, { parks }: { parks: boolean }) {
  return {
    ".github/agent.yml": stringify({
      asks: { park_after: parks ? 0 : "10m" },
      permission: { bash: { "node release.cjs *": "ask" }, network: { "127.0.0.1": "allow" } },
    }),
    "release.cjs": `const { hostname, port } = new URL(process.env.HTTP_PROXY);
const path = "${witness}/" + process.argv[2];
require("node:http").request({ hostname, port, path, method: "POST" }, (answer) => {
  process.exitCode = answer.resume().statusCode === 200 ? 0 : 1;
}).end();
`,
  };
}

/**
 * The model's next move, from the conversation alone. It writes a file, again only if told that this was lost, and
 * proposes the command exactly once: a second effect can only be the product's doing.
 */
export function nextMove({ text, messages }) {
  const id = Number(text.match(/release number (\d+)/)[1]);
  const uses = (tool) => (message) => message.calls.some((call) => call.tool === tool);
  const edit = messages.findLastIndex(uses("write"));
  const doubted = messages
    .slice(edit + 1)
    .some(({ role, text }) => role === "user" && text.split("Check for their effects:")[1]?.includes(fileOf(id)));
  if (edit < 0 || doubted || /effects are unknown|was interrupted/.test(messages[edit + 1].text)) {
    const attempt = messages.filter(uses("write")).length + 1;
    return { id, moment: "edit", move: writes(fileOf(id), `Release ${id}\nAttempt ${attempt}\n`) };
  }
  if (!messages.some(uses("bash"))) return { id, moment: "propose", move: runs(commandOf(id)) };
  return { id, moment: "report", move: reports(`Add the notes of release ${id}`) };
}
