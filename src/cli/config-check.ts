import type { Config } from "../config/config.ts";
import { folderFiles } from "../config/files/folder.ts";
import { loadConfig } from "../config/load.ts";
import { ConfigError, describeProblem } from "../config/problems.ts";
import { modelSecrets } from "../model/providers.ts";
import { createRedactor } from "../transcript/redact.ts";
import { checkoutFolder } from "./checkout.ts";
import { EXIT } from "./exit.ts";
import { readOperator } from "./operator.ts";
import { printable } from "./terminal.ts";

const HIDDEN = "[hidden]";

/** `countersign config check`. The configuration goes to standard output; warnings and problems to standard error. */
export async function checkConfig({ dir }: { dir: string }, env: NodeJS.ProcessEnv): Promise<number> {
  const [folder, operator] = await Promise.all([checkoutFolder(dir), readOperator(env)]);
  const redactor = createRedactor([...modelSecrets(env), ...operator.secrets]);
  const say = (text: string): void => console.error(printable(redactor.text(text)));
  try {
    const { config, warnings, notes } = await loadConfig({ operator, files: folderFiles(folder) });
    for (const text of [...warnings, ...notes]) say(text);
    const plain = (_: string, value: unknown): unknown => {
      if (value instanceof Map) return Object.fromEntries(value);
      return typeof value === "string" ? redactor.text(value) : value;
    };
    console.log(JSON.stringify(withoutCredentials(config), plain, 2));
    return EXIT.finished;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    for (const problem of error.problems) say(describeProblem(problem));
    return EXIT.usage;
  }
}

/** A service's key may be written out, in a header or anywhere in its address. */
function withoutCredentials({ secrets: _, search, mcp, ...config }: Config): object {
  const servers = mcp?.servers.map((server) => ("url" in server ? hidden(server) : server));
  return { ...config, mcp: mcp && { ...mcp, servers }, search: search && hidden(search) };
}

function hidden(service: { url: string; headers: object }): object {
  const headers = Object.fromEntries(Object.keys(service.headers).map((name) => [name, HIDDEN]));
  return { ...service, url: `${new URL(service.url).origin}/${HIDDEN}`, headers };
}
