import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { runs, says } from "../../src/demo/model/steps.ts";
import { countersign, localSetting } from "../support/cli.ts";
import { commitFiles, createRepository, git, tempFolder, writeFiles } from "../support/git.ts";

const configured = (config) => ({ ".github/agent.yml": stringify(config) });

async function verify(folder, ...flags) {
  const args = ["verify", "--dir", folder, "--sandbox", "none", ...flags];
  const result = await countersign(args, { env: { COUNTERSIGN_DATA: tempFolder() } });
  return { ...result, json: flags.includes("--json") && JSON.parse(result.stdout) };
}

const stateOf = (folder) =>
  readdirSync(folder, { recursive: true }).map((path) => `${path} ${statSync(join(folder, path)).size}`);

test("it checks a copy that has the uncommitted changes and no ignored file, and leaves the checkout alone", async () => {
  const { folder } = createRepository({ "a.txt": "old\n", "gone.txt": "", ".gitignore": "*.local\n" });
  git(folder, "rm", "--quiet", "gone.txt");
  const config = {
    variables: { MODE: "fast" },
    setup: ["echo installed > made.local"],
    start: ["echo started >> made.local"],
    verify: ["ls; cat a.txt made.local; echo $MODE $CI; git diff --exit-code"],
  };
  writeFiles(folder, { "a.txt": "new\n", "secret.local": "", ...configured(config) });
  const before = stateOf(folder);

  const { exitCode, json, stderr } = await verify(folder, "--json");
  expect([exitCode, json.passed], stderr).toEqual([0, true]);
  expect(json.checks.map(({ phase }) => phase)).toEqual(["setup", "start", "verify"]);
  expect(json.checks[2].output).toBe("a.txt\nmade.local\nnew\ninstalled\nstarted\nfast true\n");
  expect(json.environment.sources.setup).toBe(".github/agent.yml:3");
  expect(stderr).toMatch(/setup: \$ echo installed[\s\S]*fast true/);
  expect(stateOf(folder)).toEqual(before);
});

test.each([
  [{ verify: ["echo broken; exit 3", "true"] }, "exited with 3."],
  [{ setup: ["exit 4"], verify: ["true"] }, "exited with 4 during setup"],
  [{ verify: ["node --test"] }, "The checks ran no test"],
  [{ verify: [] }, "No checks were found"],
])("%j exits with 1", async (config, words) => {
  const { exitCode, stdout } = await verify(createRepository(configured(config)).folder);
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining(words)]);
});

test("a wrong key is an error with its file, line and fix", async () => {
  const { folder } = createRepository({ ".github/agent.yml": "verify: 'true'\nresources: { memory: 8 }\n" });
  const { exitCode, stderr } = await verify(folder);
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/^\.github\/agent\.yml:2: .*512m or 8g/)]);
});

test.each([
  ["a shallow clone", (origin, folder) => git(folder, "clone", "--quiet", "--depth=1", `file://${origin}`, ".")],
  ["a linked worktree with no branch", (origin, folder) => git(origin, "worktree", "add", "--detach", folder)],
  ["a repository with no commit", (_, folder) => git(folder, "init", "--quiet")],
  ["a folder that is no repository", () => {}],
])("it works in %s", async (_, make) => {
  const [origin, folder] = [createRepository({ a: "1" }).folder, tempFolder()];
  commitFiles(origin, { a: "2" });
  make(origin, folder);
  writeFiles(folder, { a: "2", ...configured({ verify: ["grep 2 a"] }) });
  const { exitCode, stderr } = await verify(folder);
  expect(exitCode, stderr).toBe(0);
});

test("run has the variables, and with --setup also runs setup and start", async () => {
  const config = { variables: { MODE: "fast" }, setup: ["touch installed"], start: ["echo no server; exit 5"] };
  const { folder, model, run } = await localSetting(configured(config));
  model.script(runs("echo $MODE"), says("Looked."));
  await run("look");
  expect([model.requests[1].lastMessage.split("\n")[0], existsSync(join(folder, "installed"))]).toEqual([
    "fast",
    false,
  ]);

  model.script(says("Looked."));
  const { exitCode, stderr } = await run("--setup", "look");
  expect([exitCode, existsSync(join(folder, "installed"))]).toEqual([0, true]);
  expect(JSON.stringify(model.requests[2].messages)).toContain("no server");
  expect(stderr).toContain("exited with 5");
});
