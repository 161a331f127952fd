import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { languageSettings, programsOf } from "../../src/config/schema/languages.ts";
import { languages } from "../../src/extensions/language/languages.ts";
import { PATIENCE } from "../../src/extensions/language/limits.ts";
import { parseCall, runTool } from "../../src/tools/registry.ts";
import { workspace } from "../tools/workspace.ts";

export const installed = (path: string) => join(fileURLToPath(new URL("../../node_modules", import.meta.url)), path);
export const PYRIGHT = [process.execPath, installed("pyright/langserver.index.js"), "--stdio"];

/** A workspace whose edits are watched as `settings` say. The agent may not read a path with "secret" in it. */
export function project(settings, files = {}, patience = {}) {
  const warnings: string[] = [];
  const config = {
    lsp: programsOf(languageSettings.lsp.parse(settings.lsp)),
    formatter: programsOf(languageSettings.formatter.parse(settings.formatter)),
  };
  const warn = async (text) => void (warnings.includes(text) || warnings.push(text));
  const extension = languages({ config, warn }, { ...PATIENCE, check: 30_000, ...patience });
  const space = workspace(files, { watchEdit: extension.watchEdit, allows: ({ subject }) => !/secret/.test(subject) });
  onTestFinished(() => extension.close());
  const { context } = space;
  async function parse(args) {
    const tools = await extension.tools({ sandbox: context.sandbox, readOnly: false });
    return parseCall(tools, { type: "call", id: "1", tool: "lsp", input: JSON.stringify(args) });
  }
  return {
    ...space,
    extension,
    warnings,
    write: async (filePath, content) => (await space.step("write", { filePath, content })).output,
    async lspNeeds(filePath) {
      const { tool, input } = await parse({ operation: "documentSymbol", filePath });
      return (await tool.needs(input, context)).map(({ permission, subject }) => `${permission} ${subject}`);
    },
    async lsp(operation, filePath, line?, character?, query?) {
      const { tool, input } = await parse({ operation, filePath, line, character, query });
      await tool.needs(input, context);
      return (await runTool(tool, input, context)).output;
    },
  };
}
