import { expect } from "vitest";
import { calls, reports } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { published } from "../support/delivered.ts";
import { PYRIGHT } from "../support/languages.ts";
import { scenario } from "../support/scenario.ts";

const rules = policy({
  lsp: { pyright: { command: PYRIGHT }, broken: { command: ["sh", "-c", "exit 3"], extensions: [".py"] } },
  formatter: {
    spaces: { command: ["sh", "-c", 'text=$(sed "s/ *$//" "$0"); echo "$text" > "$0"'], extensions: [".py"] },
  },
});
const files = { ...rules.files, "price.py": "old: str = 1\n\ndef total(count: int) -> int:\n    return count\n" };

scenario("pyright reports the type error that the agent introduced", { ...rules, files }, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(
    calls("edit", { filePath: "price.py", oldString: "return count", newString: "return str(count)" }),
    calls("lsp", { operation: "hover", filePath: "price.py", line: 3, character: 5 }),
    calls("edit", { filePath: "price.py", oldString: "str(count)", newString: "count * 2   " }),
    reports("Double the total"),
  );
  issue.comment("/agent double the total");
  await settle();
  const results = model.requests[3].messages.filter(({ role }) => role === "tool").map(({ text }) => text);
  expect(results[0].match(/^price\.py:\d.*/gm)).toEqual([
    expect.stringContaining('price.py:4:12 Type "str" is not assignable to return type "int"'),
  ]);
  expect(results[1]).toContain("def total(count: int) -> int");
  expect(results[2]).toContain("spaces reformatted price.py");
  expect(results[2]).not.toContain("New errors");
  expect(repo.file("price.py", "agent/issue-1")).toContain("return count * 2\n");
  expect(published(repo, ".md")).toContain("The language server broken has stopped: its process ended with code 3");
});
