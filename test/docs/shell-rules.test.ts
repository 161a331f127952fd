import { expect, test } from "vitest";
import { explainPermission } from "../../src/cli/explain/permission.ts";
import { tempFolder, writeFiles } from "../support/git.ts";
import { codeIn, section, tableRows } from "./manual.ts";

/** Each table of verdicts follows a line that gives its rules. */
const examples = ["Finding the commands", "What cannot be known"].flatMap((heading) => {
  const [, rules, rest] = /^With ([^\n]*):\n(.*)/ms.exec(section("docs/shell-rules.md", heading));
  return tableRows(rest).flatMap(([lines, verdict]) => codeIn(lines).map((line) => [line, verdict, codeIn(rules)]));
});

test.each(examples)("the verdict on %s is %s", async (line, verdict, rules) => {
  const dir = tempFolder();
  writeFiles(dir, { ".github/agent.yml": `permission:\n  bash: { ${rules.join(", ")} }\n` });
  const { action } = await explainPermission("bash", line, { dir }, { PATH: process.env.PATH });
  expect(action).toBe(verdict);
});
