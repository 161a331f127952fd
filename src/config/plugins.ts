import { isAbsolute, posix } from "node:path";
import type { Files } from "./config.ts";
import { quote } from "./problems.ts";
import { insideRepository } from "./references.ts";
import type { Listed } from "./schema/plugins.ts";

const HOMES = [".opencode", ".github/agent"];
const FOLDERS = { tool: "tool", tools: "tool", plugin: "plugin", plugins: "plugin" } as const;
const SCRIPT = /\.m?[jt]s$/;
/** Types, tests, and the attributes that macOS keeps in `._name`. */
const NOT_TO_LOAD = /\.(?:d|test|spec)\.m?[jt]s$|\/\._[^/]*$/;
const MAX_FILES = 100;

export interface PluginFile {
  /** A `tool` file exports tools, and a `plugin` file functions that return hooks. */
  readonly kind: "tool" | "plugin";
  readonly path: string;
  readonly options?: Readonly<Record<string, unknown>>;
}

export interface PluginsConfig {
  /** On the worker's machine, by absolute path. */
  readonly operator: readonly PluginFile[];
  readonly repository: readonly PluginFile[];
  /** Reads the repository's files from where its configuration came from. */
  readonly read: Files["read"];
}

/** In an `opencode.json`, a path is relative to that file. */
export function besideFile(file: string, listed: readonly Listed[]): Listed[] {
  return listed.map(entryOf).map(({ path, options = {} }) => {
    const relative = /^(?:file:(?:\/\/)?)?(\.\.?\/.*)/.exec(path)?.[1];
    return [relative ? posix.join(posix.dirname(file), relative) : path, options];
  });
}

/** Finds the files, and reads none. `listed` is what all layers name, beginning with the operator's. */
export async function findPlugins(
  files: Files,
  listed: readonly Listed[],
  operators: number,
): Promise<{ plugins?: PluginsConfig; warnings: string[] }> {
  const warnings: string[] = [];
  const ignore = (path: string, fix: string): [] => {
    warnings.push(`The plugin ${quote(path)} is ignored. ${fix}`);
    return [];
  };
  // In a workflow, a relative path would lead into a checkout, whose code must not run beside the secrets.
  const operator = listed
    .slice(0, operators)
    .map(entryOf)
    .flatMap((entry) => (isAbsolute(entry.path) ? entry : ignore(entry.path, "The operator's need an absolute path.")));
  const named = listed
    .slice(operators)
    .map(entryOf)
    .flatMap((entry) => {
      const path = SCRIPT.test(entry.path) && insideRepository(entry.path);
      if (path) return { ...entry, path };
      return ignore(entry.path, "Packages are not installed. Name a .js or .ts file of the repository.");
    });

  const repository = unique([...(await inFolders(files)), ...named]);
  if (repository.splice(MAX_FILES).length > 0) {
    warnings.push(`Only the first ${MAX_FILES} files of tools and plugins are loaded. Join or remove some.`);
  }
  if (operator.length + repository.length === 0) return { warnings };
  return { plugins: { operator: unique(operator), repository, read: (path) => files.read(path) }, warnings };
}

async function inFolders(files: Files): Promise<PluginFile[]> {
  const lists = HOMES.flatMap((home) =>
    Object.entries(FOLDERS).map(async ([name, kind]) =>
      (await files.list(`${home}/${name}`, 1))
        .filter((path) => posix.dirname(path) === `${home}/${name}` && SCRIPT.test(path) && !NOT_TO_LOAD.test(path))
        .map((path) => ({ kind, path })),
    ),
  );
  return (await Promise.all(lists)).flat();
}

function entryOf(listed: Listed): PluginFile {
  const [path, options] = typeof listed === "string" ? [listed] : listed;
  return { kind: "plugin", path, options };
}

/** The last mention of a file gives its options. */
function unique(entries: readonly PluginFile[]): PluginFile[] {
  return [...new Map(entries.map((entry) => [entry.path, entry])).values()];
}
