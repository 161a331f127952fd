import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Config } from "../../config/config.ts";
import type { Recipe } from "../../config/schema/environment.ts";
import { compileWildcard } from "../../permission/wildcard.ts";
import { WORD } from "../../sandbox/protocol/constants.ts";
import type { Inputs } from "../../sandbox/protocol/setup.ts";
import { isManifest, pathMatcher } from "./paths.ts";

/** Part of every key, so entries of another format are never opened, and age out. */
const FORMAT = 2;

const SETTINGS =
  /^\.|\.config\.|\.(?:toml|ya?ml|json|ini|cfg|conf|gyp|properties|xml|mk)$|^(?:rust-toolchain|(?:gnu)?makefile)$/i;
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

/** A commit's files, as `Mirror.versions` gives them. */
export type Versions = ReadonlyMap<string, string>;

/** Covers what is known before `setup` runs. `system` is the engine's name for what the sandbox runs on. */
export async function keyOf(config: Config, environment: Recipe, system: string, versions: Versions): Promise<string> {
  const { setup, variables, services } = environment;
  const { files } = config.setupCache;
  const isNamed = files.length > 0 ? await pathMatcher(files) : () => false;
  const isKeyFile = (path: string): boolean => isManifest(path) || isNamed(Buffer.from(path, "latin1").toString());
  // A command may get by without a host that it is refused, and leave something else behind.
  const network = [config.permission, config.limits.permission].map((rules) =>
    rules.filter(({ permission }) => compileWildcard(permission)("network")).map((rule) => [rule.pattern, rule.action]),
  );
  const keyFiles = [...versions].filter(([path]) => isKeyFile(path));
  return digest([FORMAT, system, setup, variables, services, network, config.egress.private, keyFiles]);
}

/** Covers what `setup` turned out to use. Commits with the same key and the same digest can share its result. */
export function digestOf(inputs: Inputs, commit: string, versions: Versions): string {
  if (inputs.commit) return commit;
  const listed = new Set(inputs.folders);
  // An entry must not be laid over files that a later commit has put in its place.
  const made = new Set(inputs.made);
  // A test for a file leaves no trace. So a name counts if `setup` could know it: from a command, from a file that it
  // read, or because tools look for such settings beside what they read.
  const known = new Set(inputs.words);
  const visited = new Set([".", ...inputs.files.map((path) => posix.dirname(path))]);
  const names = new Map<string, boolean>();
  for (const [file, version] of versions) {
    for (let path = file; path !== "."; path = posix.dirname(path)) {
      const [folder, name] = [posix.dirname(path), posix.basename(path)];
      const sought =
        name.match(WORD)?.every((word) => known.has(word)) !== false || (visited.has(folder) && SETTINGS.test(name));
      if (sought || made.has(path) || listed.has(folder))
        names.set(path, path === file && version.endsWith(EMPTY_BLOB));
    }
  }
  return digest([inputs.files.map((path) => versions.get(path)), [...names]]);
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}
