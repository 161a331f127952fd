import { copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { init } from "../../src/cli/init/init.ts";
import { PLACEHOLDER_ACTION } from "../../src/cli/init/workflow.ts";
import { createRepository, tempFolder } from "../support/git.ts";
import { describeWith } from "../support/needs.ts";

const ACTIONLINT = join(process.env.WORKFLOW_TOOLS ?? "", "actionlint");
const EXAMPLES = readdirSync("examples").map((name) => `examples/${name}`);

test.each(EXAMPLES)("%s is in the manual", (path) => {
  expect(readFileSync("docs/action.md", "utf8")).toContain(`(../${path})`);
});

describeWith("actionlint", existsSync(ACTIONLINT), "actionlint", () => {
  /** Only for a local action does it know the inputs and outputs, so the workflow is linted both ways. */
  async function lint(workflow: string) {
    const { folder } = createRepository({
      ".github/workflows/published.yml": workflow,
      ".github/workflows/local.yml": workflow.replaceAll(PLACEHOLDER_ACTION, "./"),
    });
    copyFileSync("action.yml", join(folder, "action.yml"));
    const { exitCode, all } = await execa(ACTIONLINT, ["-no-color"], { cwd: folder, all: true, reject: false });
    return { exitCode, all };
  }

  test.each(EXAMPLES)("passes %s", async (path) => {
    expect(await lint(readFileSync(path, "utf8"))).toEqual({ exitCode: 0, all: "" });
  });

  test.each(["openai", "openai-compatible", "bedrock", "vertex", "llama.cpp"])(
    "passes what init writes for %s",
    async (provider) => {
      const dir = tempFolder();
      await init({ dir, model: `${provider}/some.model-v1:0` });
      const workflow = readFileSync(join(dir, ".github/workflows/countersign.yml"), "utf8");
      expect(await lint(workflow)).toEqual({ exitCode: 0, all: "" });
    },
  );

  test("notices an input that the Action lacks", async () => {
    const { all } = await lint(readFileSync("examples/comments.yml", "utf8").replace("state-key:", "state_key:"));
    expect(all).toContain('input "state_key" is not defined');
  });
});
