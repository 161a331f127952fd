import { expect, test } from "vitest";
import { lspTool } from "../../src/extensions/language/lsp.ts";
import { FORMATTERS, SERVERS } from "../../src/extensions/language/well-known.ts";
import { githubTools } from "../../src/run/tools/github.ts";
import { batch } from "../../src/tools/batch.ts";
import { planExit } from "../../src/tools/plan-exit.ts";
import { describeTool } from "../../src/tools/registry.ts";
import { searchTools } from "../../src/tools/search.ts";
import { skillTool } from "../../src/tools/skill.ts";
import { taskTool } from "../../src/tools/task.ts";
import { todowrite } from "../../src/tools/todowrite.ts";
import { webfetchTool } from "../../src/tools/webfetch.ts";
import { codeIn, PAGES, section, tableRows } from "./manual.ts";

const withoutAsides = (cell) => cell.replace(/\([^)]*\)|: .*/g, "");

test.each([
  ["docs/tools.md", [batch, taskTool([]), todowrite, skillTool([]), planExit]],
  ["docs/web-tools.md", [webfetchTool({}), ...searchTools({}, {}), ...githubTools({})]],
])("%s gives the parameters of the tools that a run adds", (page, tools) => {
  const rows = PAGES.get(page).text.matchAll(/^\| `(\w+)` \|([^|]*)\|/gm);
  const documented = new Map([...rows].map(([, name, cell]) => [name, codeIn(withoutAsides(cell))]));
  for (const { name, inputSchema } of tools.map(describeTool)) {
    const { properties, required = [] } = inputSchema;
    const parameters = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
    expect([name, documented.get(name)]).toEqual([name, parameters]);
  }
});

test.each([
  ["Servers", 1, Object.keys(SERVERS)],
  ["Formatters", 0, Object.keys(FORMATTERS)],
  ["The `lsp` tool", 0, describeTool(lspTool({})).inputSchema.properties.operation.enum],
])("the table under %s has exactly the real names", (heading, column, names) => {
  const rows = tableRows(section("docs/language-servers.md", heading));
  expect(rows.flatMap((cells) => codeIn(withoutAsides(cells[column]))).sort()).toEqual(names.toSorted());
});
