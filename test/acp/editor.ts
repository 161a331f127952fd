import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk/unstable";
import { expect, onTestFinished } from "vitest";
import { countersign } from "../support/cli.ts";

/** The SDK's own client, on the built command. `picks` are the options that its user will choose, in turn. */
export async function startEditor({ env, folder }) {
  const child = countersign(["acp"], { env, stdin: "pipe" });
  const updates = [];
  const asked = [];
  const picks = [];
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", async ({ params }) => {
      asked.push(params);
      const pick = picks.shift();
      return { outcome: { outcome: "selected", optionId: typeof pick === "function" ? await pick() : pick } };
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  onTestFinished(async () => {
    child.kill();
    await child;
  });
  const of = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);

  return {
    introduction: await agent.request("initialize", { protocolVersion: 1 }),
    agent,
    updates,
    asked,
    picks,
    of,
    text: (kind = "agent_message_chunk") => of(kind).reduce((text, { content }) => text + (content.text ?? ""), ""),
    /** The calls as the editor would now show them. */
    calls: () =>
      of("tool_call").map(({ toolCallId }) =>
        Object.assign({}, ...updates.filter((update) => update.toolCallId === toolCallId)),
      ),
    open: (method = "session/new", params = {}) => agent.request(method, { cwd: folder, mcpServers: [], ...params }),
    prompt: (sessionId, ...blocks) =>
      agent.request("session/prompt", {
        sessionId,
        prompt: blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block)),
      }),
    async quit() {
      child.stdin.end();
      const { exitCode, stdout } = await child;
      expect(exitCode).toBe(0);
      for (const line of stdout.split("\n")) expect(JSON.parse(line).jsonrpc).toBe("2.0");
    },
  };
}
