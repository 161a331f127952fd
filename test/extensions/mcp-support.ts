import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { loadConfig, parseOperator } from "../../src/config/load.ts";
import { Servers } from "../../src/extensions/mcp/servers.ts";
import { openWeb } from "../../src/sandbox/egress/web.ts";
import { parseCall, runTool } from "../../src/tools/registry.ts";
import { filesOf } from "../config/support.ts";
import { emptyFolder, startSandbox } from "../support/sandbox.ts";

export const MODULES = fileURLToPath(new URL("../../node_modules", import.meta.url));
export const reference = (name, file = "index.js") => `${MODULES}/@modelcontextprotocol/server-${name}/dist/${file}`;

export function operatorOf(settings, env = {}) {
  return parseOperator({ file: { path: "operator.yml", bytes: Buffer.from(JSON.stringify(settings)) }, env });
}

/** The operator's servers as an agent meets them, over a real tool host and the guarded way out. */
export async function serversOf(mcp, { env = {}, listed = ["127.0.0.1"], sandbox = undefined } = {}) {
  const { config } = await loadConfig({ files: filesOf({}), operator: operatorOf({ mcp }, env) });
  const user = { name: "build", readOnly: false, sandbox: sandbox ?? startSandbox(emptyFolder()) };
  const warnings = [];
  const { signal } = new AbortController();
  const warn = async (text) => void warnings.push(text);
  const around = { config, signal, warn, web: openWeb({ env: {}, private: listed }) };
  const servers = new Servers(around, config.mcp, { COUNTERSIGN_DATA: emptyFolder(), ...env });
  onTestFinished(() => servers.close());
  const tools = (more = {}) => servers.tools({ ...user, ...more });
  return {
    warnings,
    tools,
    names: async (more = {}) => (await tools(more)).filter(({ unlisted }) => !unlisted).map(({ name }) => name),
    async call(name, args = {}, more = {}) {
      const { tool, input } = parseCall(await tools(more), { tool: name, input: JSON.stringify(args) });
      return runTool(tool, input, { sandbox: user.sandbox, signal, progress() {} });
    },
  };
}
