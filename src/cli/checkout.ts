import { realpath, stat } from "node:fs/promises";
import { primaryAgents } from "../config/agents.ts";
import type { Config } from "../config/config.ts";
import { folderFiles } from "../config/files/folder.ts";
import type { Layer } from "../config/layer.ts";
import { loadConfig } from "../config/load.ts";
import { serversFor } from "../config/schema/mcp.ts";
import { UsageError } from "./exit.ts";
import { readOperator } from "./operator.ts";
import { printable } from "./terminal.ts";

export interface Checkout {
  readonly folder: string;
  readonly operator: Layer;
  readonly config: Config;
}

/** A local checkout with its configuration, whose warnings go to standard error. */
export async function openCheckout(
  options: { dir: string; model?: string },
  env: NodeJS.ProcessEnv,
): Promise<Checkout> {
  const [folder, operator] = await Promise.all([checkoutFolder(options.dir), readOperator(env)]);
  const { config, warnings } = await loadConfig({
    operator,
    files: folderFiles(folder),
    overrides: { model: options.model },
  });
  for (const warning of warnings) console.error(printable(warning));
  return { folder, operator, config: { ...config, ...(await meantFor(folder, config, env)) } };
}

/** An entry that names its repositories is not for a clone of another. */
async function meantFor(
  folder: string,
  { registries, mcp }: Config,
  env: NodeJS.ProcessEnv,
): Promise<Pick<Config, "registries" | "mcp">> {
  if (![...registries, ...(mcp?.servers ?? [])].some(({ repositories }) => repositories)) return { registries, mcp };
  const [{ execa }, { listsRepository }] = await Promise.all([import("execa"), import("../environment/registries.ts")]);
  const options = { cwd: folder, env, extendEnv: false, reject: false };
  const { stdout = "" } = await execa("git", ["remote", "get-url", "origin"], options);
  const fullName = /([^/:]+\/[^/]+?)(?:\.git)?\/?$/.exec(stdout)?.[1];
  return {
    registries: registries.filter(({ repositories }) => !repositories || listsRepository(repositories, fullName)),
    mcp: serversFor(mcp, { fullName, private: true }),
  };
}

export function requireAgent({ agents }: Config, name: string | undefined, role: "primary" | "any"): void {
  const names = (role === "any" ? [...agents.values()] : primaryAgents(agents)).map((agent) => agent.name);
  if (name !== undefined && !names.includes(name)) throw new UsageError(`Set --agent to one of ${names.join(", ")}.`);
}

export async function checkoutFolder(dir: string): Promise<string> {
  const isFolder = (await stat(dir).catch(() => undefined))?.isDirectory();
  if (!isFolder) throw new UsageError(`There is no folder ${dir}. Set --dir to a checkout.`);
  return realpath(dir);
}
