import { expect, test } from "vitest";
import { gemini, googleCredentials, standIn, TOKEN } from "../model/stand-ins.ts";
import { countersign, localSetting } from "../support/cli.ts";

test("models lists one provider/model at the start of each line", async () => {
  const [all, one, unknown] = await Promise.all(
    [[], ["Amazon-Bedrock"], ["acme"]].map((words) => countersign(["models", ...words])),
  );
  expect(all.stdout.split("\n").filter((line) => !/^[a-z]+\/\S+ /.test(line))).toEqual([]);
  expect(all.stdout).toMatch(/^anthropic\/claude-sonnet-5-5 +window 1000k +reply +128k +\$2 in, \$10 out/m);
  expect(new Set(one.stdout.match(/^\w+/gm))).toEqual(new Set(["bedrock"]));
  expect(unknown).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("openai, anthropic") });
});

// Google's library loads parts of itself on demand, which a bundle can break.
test("the built command signs in to Vertex, and runs a task there", async () => {
  const [{ folder, env }, vertex, credentials] = await Promise.all([
    localSetting({ ".github/agent.yml": "permission: { bash: allow }" }),
    standIn(gemini),
    googleCredentials(),
  ]);
  const { stdout, stderr } = await countersign(["run", "--model", "vertex/gemini-3.8-flash", "What is here?"], {
    cwd: folder,
    env: { ...env, ...credentials, GOOGLE_VERTEX_BASE_URL: vertex.url },
  });
  expect(stdout, stderr).toContain("One file.");
  expect(vertex.refusals).toEqual([]);
  expect(vertex.requests[1].headers.authorization).toBe(`Bearer ${TOKEN}`);
  expect(JSON.stringify(vertex.requests[1].body.contents.at(-1))).toContain("README.md");
});
