import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { runs, says } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { ENGINES } from "../support/engines.ts";
import { tempFolder } from "../support/git.ts";
import { describeWith } from "../support/needs.ts";
import { useWorkflows } from "../support/workflow.ts";

const workflow = useWorkflows();

function runner() {
  const { repo, issue, model, job } = workflow(policy({ setup: "echo $RANDOM$RANDOM-$(cat README.md) > ~/made" }));
  const env = { RUNNER_TOOL_CACHE: tempFolder() };
  const store = join(env.RUNNER_TOOL_CACHE, "countersign", String(repo.id));
  const inputs = { sandbox: "bwrap", "state-key": "a dummy key for the state" };
  return {
    repo,
    stored: () => readdirSync(store).map((name) => join(store, name)),
    warm: (more = {}) => job({ event: "schedule", inputs: { ...inputs, "warm-cache": "true", ...more }, env }),
    /** What a job's `setup` had made. */
    async look(thread = issue, more = {}) {
      model.script(runs("cat ~/made"), says("Looked."));
      thread.comment("/agent look");
      const { exitCode, log } = await job({ inputs: { ...inputs, ...more }, env });
      expect(exitCode, log).toBe(0);
      return model.requests.at(-1).lastMessage.split("\n")[0];
    },
  };
}

describeWith("bwrap", ENGINES.find(({ name }) => name === "bwrap").present, "the Action's cache", () => {
  test("a later job starts from it, unless it was altered or has another key", async () => {
    const { repo, stored, look } = runner();
    const first = await look();
    expect(await look()).toBe(first);
    const [path] = stored();
    const sealed = readFileSync(path);
    expect(sealed.includes(first)).toBe(false);
    expect(() => gunzipSync(sealed.subarray(12))).toThrow();

    sealed[sealed.length - 1] ^= 1;
    writeFileSync(path, sealed);
    const second = await look();
    expect(second).not.toBe(first);
    expect(await look(repo.createIssue(), { "state-key": "another dummy key for it" })).not.toBe(second);
  });

  test("warm-cache fills it with no model, and a branch's setup never enters it", async () => {
    const { repo, stored, warm, look } = runner();
    expect((await warm()).outputs).toMatchObject({
      outcome: "finished",
      "cache-key": expect.stringMatching(/^countersign-/),
    });
    expect((await warm()).outputs).toMatchObject({ outcome: "finished", "cache-key": "" });
    const before = stored().map((path) => readFileSync(path));

    expect(await look(repo.openPullRequest({ files: { "README.md": "theirs\n" } }))).toMatch(/-theirs$/);
    expect(stored().map((path) => readFileSync(path))).toEqual(before);
  });
});
