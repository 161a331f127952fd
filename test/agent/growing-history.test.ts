import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fails, says, thinks, together } from "../../src/demo/model/steps.ts";
import { isSummariser, pages, readsPage, smallWindow } from "../support/compaction.ts";

const BOUND =
  "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

const thinking = (step, index) => together(thinks(`Thought ${index}.`), step);
const thoughts = ({ body }) => JSON.stringify(body.messages).match(/Thought \d+/g) ?? [];

describe.each(["anthropic", "bedrock"])("%s", (provider) => {
  test("compaction drops the reasoning that it invalidates, and keeps what comes after", async () => {
    const { model, play, run } = await smallWindow({ provider, window: 9_000 });
    play(pages(40).map(thinking));
    const { outcome, all } = await run();
    expect(outcome).toMatchObject({ kind: "finished" });
    expect(all("step.failed")).toEqual([]);
    const rewrites = all("history.pruned").length + all("history.summarised").length;
    const steps = model.requests.filter((request) => !isSummariser(request));
    const forgetful = steps.slice(1).filter((request, index) => !thoughts(request).includes(`Thought ${index}`));
    expect(rewrites).toBeGreaterThan(0);
    expect(forgetful).toHaveLength(rewrites);
  });
});

test("refused reasoning is dropped once and for good, and a refusal without any ends the run", async () => {
  const { model, run } = await smallWindow({ provider: "anthropic" });
  model.script(thinking(readsPage(0), 0), fails(400, BOUND), thinking(says("Read."), 1));
  expect((await run()).outcome).toMatchObject({ kind: "finished" });

  model.script(fails(400, BOUND), fails(400, BOUND));
  expect((await run("Go on.")).outcome).toMatchObject({ kind: "failed", reason: expect.stringContaining("bound") });
  expect(model.requests.map(thoughts)).toEqual([[], ["Thought 0"], [], ["Thought 1"], []]);
});

test("a session from before prompts were stored goes on without its reasoning", async () => {
  const { model, run, data } = await smallWindow({ provider: "bedrock" });
  model.script(thinking(readsPage(0), 0), says("Read."));
  await run();
  const files = await readdir(data, { recursive: true });
  const journal = join(
    data,
    files.find((file) => file.endsWith("journal.jsonl")),
  );
  const asReleased = (line) =>
    line &&
    JSON.stringify(JSON.parse(line), (key, value) => (["prompt", "countersign"].includes(key) ? undefined : value));
  await writeFile(journal, (await readFile(journal, "utf8")).split("\n").map(asReleased).join("\n"));

  model.script(thinking(readsPage(1), 1), says("Read on."));
  expect((await run("Go on.")).outcome).toMatchObject({ kind: "finished" });
  expect(model.requests.slice(2).map(thoughts)).toEqual([[], ["Thought 1"]]);
  expect(model.requests[2].text).toContain("entry 20 of the log");
});
