import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, test } from "vitest";
import { calls, says } from "../../src/demo/model/steps.ts";
import { reference } from "../extensions/mcp-support.ts";
import { policy } from "../support/asks.ts";
import { serveLoopback } from "../support/loopback.ts";
import { play, scenario } from "../support/scenario.ts";

const mcp = { docs: { command: [process.execPath, reference("everything"), "stdio"] }, broken: { command: ["false"] } };

scenario(
  "a comment names an MCP prompt, and an MCP call waits for its approval",
  { config: { mcp }, ...policy({ permission: { docs_echo: "ask" } }) },
  async ({ issue, model, settle }) => {
    model.script(calls("docs_echo", { message: "Rain" }));
    issue.comment("/agent docs:args-prompt Oslo");
    await settle();
    expect(model.requests[0].text).toContain("What's weather in Oslo?");
    expect(issue.replies()[1]).toContain('"message": "Rain"');

    model.script(says("It rains."));
    issue.comment("/agent approve");
    await settle();
    expect(model.requests.at(-1).text).toContain("Echo: Rain");
    expect(issue.replies().join("\n")).toContain("The MCP server broken is left out.");
  },
);

test("a remote server serves only its repositories, and a tool that may write asks", async () => {
  const called = [];
  const { url } = await serveLoopback(async (request, response) => {
    const server = new McpServer({ name: "tracker", version: "1" });
    for (const name of ["show", "delete"]) {
      server.registerTool(name, { annotations: { readOnlyHint: name === "show" } }, () => {
        called.push(name);
        return { content: [{ type: "text", text: "Done." }] };
      });
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  const config = {
    mcp: {
      unlisted: { url },
      elsewhere: { url, repositories: ["*/other"] },
      tracker: { url, repositories: ["*/shop"] },
    },
    egress: { private: ["127.0.0.1"] },
  };

  await play({ config, name: "shop", ...policy({ permission: "allow" }) }, async ({ issue, model, settle }) => {
    model.script(calls("tracker_show", {}), calls("tracker_delete", {}));
    issue.comment("/agent tidy the tracker");
    await settle();
    expect(model.requests[0].toolNames.filter((name) => name.endsWith("_show"))).toEqual(["tracker_show"]);
    expect(issue.replies().at(-1)).toContain("read-only");
    expect(called).toEqual(["show"]);

    model.script(says("Deleted."));
    issue.comment("/agent approve");
    await settle();
    expect(called).toEqual(["show", "delete"]);
  });
});
