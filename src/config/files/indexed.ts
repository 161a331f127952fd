import { posix } from "node:path";
import type { Files } from "../config.ts";

/** For a commit in a mirror, where each call starts a process: one listing then answers every miss. */
export function indexedFiles(files: Files): Files {
  let listing: Promise<ReadonlySet<string>> | undefined;
  const paths = (): Promise<ReadonlySet<string>> => {
    listing ??= files.list("").then((all) => new Set(all));
    return listing;
  };
  return {
    read: async (path) => ((await paths()).has(path) ? files.read(path) : undefined),
    async list(folder) {
      const prefix = posix.join(".", folder, "/").replace(/^\.\/$/, "");
      return [...(await paths())].filter((path) => path.startsWith(prefix));
    },
  };
}
