import { readFileSync, statSync } from "node:fs";
import { parseEnv } from "node:util";
import { decode } from "../config/formats/source.ts";

const FILE = ".env";

/** Adds the working directory's `.env` to the environment, which wins over it. A folder of that name is Python's. */
export function loadEnvFile(env: NodeJS.ProcessEnv): void {
  const found = statSync(FILE, { throwIfNoEntry: false });
  if (!found || found.isDirectory()) return;
  // Node's own loader takes a byte-order mark for part of the first name.
  const settings = parseEnv(decode({ path: FILE, bytes: readFileSync(FILE) }));
  for (const [name, value] of Object.entries(settings)) env[name] ??= value;
}
