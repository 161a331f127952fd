import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, says } from "../../src/demo/model/steps.ts";
import { countersign, localSetting } from "../support/cli.ts";
import { serveLoopback } from "../support/loopback.ts";

test("the built command loads the libraries that a fetch needs", async () => {
  const site = await serveLoopback((_, response) => response.setHeader("content-type", "text/html").end("<h1>Hi</h1>"));
  const { folder, data, model, env } = await localSetting();
  const operator = join(data, "operator.yml");
  await writeFile(operator, "egress: { private: [127.0.0.1] }\npermission: { network: { 127.0.0.1: allow } }\n");
  model.script(calls("webfetch", { url: site.url }), says("It says hi."));
  await countersign(["run", "read it"], { env: { ...env, COUNTERSIGN_CONFIG: operator }, cwd: folder });
  expect(model.requests.at(-1).lastMessage).toContain("\n# Hi\n");
});
