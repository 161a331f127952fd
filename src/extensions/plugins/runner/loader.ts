import { readFileSync, statSync } from "node:fs";
import { type InitializeHook, isBuiltin, type LoadHook, type ResolveHook } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { candidates, type Sources } from "../protocol.ts";

/** No such folder exists, so a path that a plugin builds from its own never leads to the workspace's copy. */
export const DEFAULT_BRANCH = "/default-branch/";
/** The global under which the main thread keeps the modules that it provides. */
export const PROVIDED = "countersign.provided";
const SCHEME = "provided:";

export interface LoaderData {
  readonly sources?: Sources;
  /** The names that each provided module exports. */
  readonly provided: Readonly<Record<string, readonly string[]>>;
}

let data: LoaderData;

export const initialize: InitializeHook<LoaderData> = (given) => {
  data = given;
};

export const resolve: ResolveHook = (specifier, context, next) => {
  const { parentURL = "" } = context;
  if (isBuiltin(specifier) || (!data.sources && isInstalled(parentURL))) return next(specifier, context);
  if (Object.hasOwn(data.provided, specifier)) return { url: SCHEME + specifier, shortCircuit: true };
  const path = /^(?:\.{0,2}\/|file:)/.test(specifier) && fileURLToPath(new URL(specifier, parentURL));
  const found = path && candidates(path).find(exists);
  if (found) return { url: pathToFileURL(found).href, shortCircuit: true };
  if (!data.sources) return next(specifier, context);
  throw new Error(
    path
      ? `${path.replace(DEFAULT_BRANCH, "")} is not among the files taken from the default branch.`
      : `It imports the package ${specifier}, which is not provided. Commit a bundle that includes it.`,
  );
};

export const load: LoadHook = async (url, context, next) => {
  if (url.startsWith(SCHEME)) return asModule(reexport(url.slice(SCHEME.length)));
  if (!url.startsWith("file:") || (!data.sources && isInstalled(url))) return next(url, context);
  const path = fileURLToPath(url);
  const text = (data.sources?.[path.slice(DEFAULT_BRANCH.length)] ?? readFileSync(path, "utf8")).replace(/^\uFEFF/, "");
  if (/\.m?js$/.test(path)) return asModule(text);
  if (path.endsWith(".json")) return asModule(`export default JSON.parse(${JSON.stringify(text)});`);
  if (!/\.m?ts$/.test(path)) return asModule(`export default ${JSON.stringify(text)};`);
  const { transform } = await import("sucrase");
  return asModule(transform(text, { transforms: ["typescript"], disableESTransforms: true }).code);
};

function exists(path: string): boolean {
  if (!data.sources) return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  return path.startsWith(DEFAULT_BRANCH) && Object.hasOwn(data.sources, path.slice(DEFAULT_BRANCH.length));
}

function isInstalled(url: string): boolean {
  return url.includes("/node_modules/");
}

function reexport(name: string): string {
  const module = `globalThis[Symbol.for("${PROVIDED}")]["${name}"]`;
  const names = data.provided[name] ?? [];
  return names.map((key) => `const _${key} = ${module}.${key}; export { _${key} as ${key} };`).join("\n");
}

function asModule(source: string): ReturnType<LoadHook> {
  return { format: "module", source, shortCircuit: true };
}
