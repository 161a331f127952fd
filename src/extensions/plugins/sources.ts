import { posix } from "node:path";
import type { PluginsConfig } from "../../config/plugins.ts";
import { candidates, type Sources } from "./protocol.ts";

const MAX_IMPORTS = 500;
const MAX_BYTES = 8 * 2 ** 20;
/** It may match in a comment too, which costs one needless read. The runner is what really resolves imports. */
const RELATIVE_IMPORT = /\b(?:from|import)[\s(]{0,200}["'`](\.\.?\/[^"'`\n\0]{1,300})["'`]/g;

/** The repository's tools and plugins, with all that they import, as the default branch has them. */
export async function gatherSources({ repository, read }: PluginsConfig): Promise<Sources> {
  const sources = new Map<string, string>();
  const wanted = new Set(repository.map(({ path }) => path));
  let size = 0;
  for (const imported of wanted) {
    for (const path of candidates(imported)) {
      if (sources.has(path)) break;
      const bytes = await read(path);
      if (!bytes) continue;
      size += bytes.length;
      if (size > MAX_BYTES) throw new Error(`With their imports they are larger than ${MAX_BYTES / 2 ** 20} MiB.`);
      const text = new TextDecoder().decode(bytes);
      sources.set(path, text);
      for (const [, name = ""] of text.matchAll(RELATIVE_IMPORT)) wanted.add(posix.join(posix.dirname(path), name));
      if (wanted.size > MAX_IMPORTS) throw new Error(`They import more than ${MAX_IMPORTS} files.`);
      break;
    }
  }
  return Object.fromEntries(sources);
}
