import { expect } from "vitest";
import { calls, says } from "../../src/demo/model/steps.ts";
import { reference } from "../extensions/mcp-support.ts";
import { policy } from "../support/asks.ts";
import { scenario } from "../support/scenario.ts";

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
