// Module hooks by which Node 20 runs this project's TypeScript: `node --import ./bench/typescript.mjs FILE.ts`.
import { readFile } from "node:fs/promises";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";
import { transform } from "esbuild";

// Node loads the hooks again in a thread of their own.
if (isMainThread) register(import.meta.url);

export async function load(url, context, next) {
  const file = new URL(url);
  const loader = file.search === "?raw" ? "text" : file.pathname.endsWith(".ts") ? "ts" : undefined;
  if (!loader) return next(url, context);
  const options = { loader, format: "esm", target: "node20.19", sourcefile: url, sourcemap: "inline" };
  const { code } = await transform(await readFile(file, "utf8"), options);
  return { format: "module", source: code, shortCircuit: true };
}
