import { rmSync } from "node:fs";
import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { policyOf } from "../../agent/natures.ts";
import type { Config } from "../../config/config.ts";
import type { Connection } from "../../extensions/mcp/connection.ts";
import type { Status } from "../../extensions/mcp/link.ts";
import { toolName } from "../../extensions/mcp/names.ts";
import { promptsOf, usageOf } from "../../extensions/mcp/prompts.ts";
import { Servers } from "../../extensions/mcp/servers.ts";
import { guardCheckout } from "../../run/checkout/guard.ts";
import { openWeb } from "../../sandbox/egress/web.ts";
import { selectEngine } from "../../sandbox/engines.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { stateFolder } from "../../session/state-folder.ts";
import { openCheckout } from "../checkout.ts";
import { asUsageError, EXIT } from "../exit.ts";
import { engineChoice } from "../operator.ts";
import { interruption } from "../signals.ts";
import { printable } from "../terminal.ts";

const LIFETIME_MS = 600_000;

/** `countersign mcp list`. Warnings go to standard error. */
export async function listServers(options: { dir: string; sandbox?: string }, env: NodeJS.ProcessEnv): Promise<number> {
  const { folder, config } = await openCheckout(options, env);
  const { mcp } = config;
  if (!mcp) {
    console.log("No MCP server is configured. docs/mcp.md says how to add one.");
    return EXIT.finished;
  }
  const signal = interruption();
  const web = openWeb({ env, private: config.egress.private });
  const warn = async (text: string): Promise<void> => console.error(printable(text));
  const servers = new Servers({ config, web, signal, warn }, mcp, env);
  const needsSandbox = mcp.servers.some((server) => server.enabled && "command" in server);
  const sandbox = needsSandbox ? await startSandbox(folder, config, options.sandbox, env) : undefined;
  try {
    const reports = await Promise.all(
      mcp.servers.map(async (server) => ({
        name: server.name,
        ...(server.enabled
          ? await examine(
              servers.connection(server, () => sandbox as Sandbox),
              signal,
            )
          : { status: "disabled", lines: [] }),
      })),
    );
    for (const { name, status, lines } of reports)
      console.log(printable([`${name}: ${status}`, ...lines].join("\n  ")));
    return reports.every(({ status }) => status === "connected" || status === "disabled") ? EXIT.finished : EXIT.failed;
  } finally {
    await servers.close();
    await sandbox?.close();
  }
}

async function examine(connection: Connection, signal: AbortSignal): Promise<{ status: Status; lines: string[] }> {
  const { name } = connection.server;
  const tools = await connection.tools();
  if (connection.failure) return { status: connection.failure.status, lines: [] };
  const prompts = await promptsOf(connection, signal).catch(() => []);
  const lines = [
    ...tools.map((tool) => `tool ${toolName(name, tool.name)}`),
    ...prompts.map((prompt) => `prompt ${usageOf(name, prompt)}`),
  ];
  return { status: "connected", lines };
}

async function startSandbox(
  workspace: string,
  config: Config,
  flag: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Sandbox> {
  const { fallbackImage: image } = config;
  const engine = await selectEngine(engineChoice(flag, env), { image, env }).catch(asUsageError);
  const sandboxed = engine.name !== "none";
  const policy = policyOf(config, config.defaultAgent, { sandboxed });
  const admits = (subject: string): boolean => policy.judge({ permission: "network", subject }).action === "allow";
  const egress = { admits, private: config.egress.private };
  const data = stateFolder(env);
  await mkdir(data, { recursive: true, mode: 0o700 });
  const scratch = await mkdtemp(join(data, "stand-ins-"));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  const guard = await guardCheckout({ root: workspace, data, sandboxed, policy });
  return guard
    .apply(engine, scratch)
    .start({ workspace, inPlace: true, borrowed: [], image, label: "mcp", lifetimeMs: LIFETIME_MS, egress });
}
