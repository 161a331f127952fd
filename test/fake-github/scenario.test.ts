import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { says } from "../../src/demo/model/steps.ts";
import { play, scenario } from "../support/scenario.ts";

const starts = [];

/** Stands in for the product, so that only the harness is under test. */
async function entrance(env) {
  const heard = [];
  starts.push({ env, heard });
  const nothing = async () => {};
  return {
    deliver: async ({ payload }) => heard.push(payload.comment.body) && 200,
    idle: nothing,
    restart: nothing,
    close: nothing,
  };
}

scenario(
  "the entrance hears what people say",
  { entrance, files: { "a.txt": "a\n" } },
  async ({ repo, issue, settle }) => {
    issue.comment("Hello");
    await settle();
    expect([starts.at(-1).heard, repo.file("a.txt")]).toEqual([["Hello"], "a\n"]);
  },
);

test("scenarios share the product until its settings change", async () => {
  const repositories = new Set();
  const story = async ({ repo }) => void repositories.add(repo.fullName);
  await play({ entrance }, story);
  const before = starts.length;
  await play({ entrance }, story);
  expect([starts.length - before, repositories.size]).toEqual([0, 2]);
  await play({ entrance, config: { setup: ["true"] } }, story);
  expect(await readFile(starts[before].env.COUNTERSIGN_CONFIG, "utf8")).toBe('triage: false\nsetup:\n  - "true"\n');
});

test("a scenario fails for a leftover folder, an unused step and an unknown route, naming each", async () => {
  const played = play({ entrance }, async ({ github, model, data }) => {
    await mkdir(join(data, "runs/abandoned"), { recursive: true });
    model.script(says("Never asked for."));
    await fetch(`${github.url}/emojis`);
  });
  await expect(played).rejects.toThrow(/abandoned.*Unused step.*Unknown route: GET \/emojis/s);
});
