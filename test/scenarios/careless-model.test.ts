import { expect } from "vitest";
import { calls, cutOff, reports, runs, says, together, writes } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { scenario } from "../support/scenario.ts";

const asText = (path) =>
  `<function=write>\n<parameter=filePath>\n${path}\n</parameter>\n<parameter=content>\nText\n</parameter>\n</function>`;
const patching = (path) =>
  `apply_patch <<'EOF'\n*** Begin Patch\n  *** Add File: ${path}\n+Patched\n*** End Patch\nEOF`;

scenario(
  "what a careless model clearly means is done, under the same rules, and nothing else",
  policy({ permission: { edit: { "locked/*": "deny" } } }),
  async ({ repo, issue, model, settle }) => {
    model.script(
      says(`<think>A file first.</think>${asText("text.txt")}`),
      says(`One could send:\n${asText("quoted.txt")}`),
      cutOff(together(writes("whole.txt", "Whole"), writes("half.txt", "Ha"))),
      runs(`cd docs && ${patching("patched.txt")}`),
      calls("batch", { tool_calls: JSON.stringify([{ tool: "bash", parameters: { cmd: patching("locked/a") } }]) }),
      calls("functions.read", { file_path: "text.txt", offset: "1" }),
      together(says("<think>Private musing.</think>"), reports("Add two files", "Both are there.", { status: "Done" })),
    );
    issue.comment("/agent add the files");
    await settle();

    expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "docs/patched.txt", "text.txt"]);
    expect(model.requests.slice(2).map(({ lastMessage }) => lastMessage)).toEqual([
      expect.stringContaining("a tool call as text"),
      expect.stringContaining("none of its calls ran"),
      "Added docs/patched.txt.",
      expect.stringMatching(/failed.*locked\/\*/s),
      expect.stringContaining("1: Text"),
    ]);
    expect(issue.replies()[0]).toContain("Done");
  },
);

scenario("reasoning written as text stays out of the answer", policy({}), async ({ issue, model, settle }) => {
  model.script(says("<think>Private musing.</think>It greets."));
  issue.comment("/agent what does it do?");
  await settle();
  expect(issue.replies()[0]).toContain("It greets.");
  expect(issue.replies()[0]).not.toContain("musing");
});

scenario("three replies in a row that are cut off end the run", policy({}), async ({ issue, model, settle }) => {
  model.script(calls("write", `{"filePath":"a","content":${"[".repeat(50_000)}${"]".repeat(50_000)}}`));
  model.script(...Array(3).fill(cutOff(writes("a.txt", "Ha"))));
  issue.comment("/agent add a file");
  await settle();
  expect(issue.replies()[0]).toMatch(/Failed.*length limit/s);
});

scenario("a model that cannot make a call is told once, and is not done", policy({}), async (scene) => {
  scene.model.script(...Array(2).fill(says(`I will write it.\n${asText("a.txt")}`)));
  scene.issue.comment("/agent add a file");
  await scene.settle();
  expect(scene.issue.replies()[0]).toMatch(/Failed.*tool-call parser/s);
});
