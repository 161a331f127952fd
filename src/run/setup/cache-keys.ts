import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Config } from "../../config/config.ts";
import { compileWildcard } from "../../permission/wildcard.ts";
import type { Inputs } from "../../sandbox/protocol/setup.ts";
import { isManifest, pathMatcher } from "./paths.ts";

/** Part of every key, so entries of another format are never opened, and age out. */
const FORMAT = 1;

/** A commit's files, as `Mirror.versions` gives them. */
type Versions = ReadonlyMap<string, string>;

/** Covers what is known before `setup` runs. `system` is the engine's name for what the sandbox runs on. */
export async function keyOf(config: Config, system: string, versions: Versions): Promise<string> {
  const { files } = config.setupCache;
  const isNamed = files.length > 0 ? await pathMatcher(files) : () => false;
  const isKeyFile = (path: string): boolean => isManifest(path) || isNamed(Buffer.from(path, "latin1").toString());
  // A command may get by without a host that it is refused, and leave something else behind.
  const network = [config.permission, config.limits.permission].map((rules) =>
    rules.filter(({ permission }) => compileWildcard(permission)("network")).map((rule) => [rule.pattern, rule.action]),
  );
  const keyFiles = [...versions].filter(([path]) => isKeyFile(path));
  return digest([FORMAT, system, config.setup, network, config.egress.private, keyFiles]);
}

/** Covers what `setup` turned out to use. Commits with the same key and the same digest can share its result. */
export function digestOf(inputs: Inputs, commit: string, versions: Versions): string {
  if (inputs.commit) return commit;
  const listed = new Set(inputs.folders);
  // An entry must not be laid over files that a later commit has put in its place.
  const made = new Set(inputs.made);
  const names = new Set<string>();
  for (const file of versions.keys()) {
    for (let path = file; path !== "."; path = posix.dirname(path)) {
      if (made.has(path) || listed.has(posix.dirname(path))) names.add(path);
    }
  }
  return digest([inputs.files.map((path) => versions.get(path)), [...names]]);
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}
