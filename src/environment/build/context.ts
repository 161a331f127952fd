// The files that a Dockerfile may copy. They come through `Files`, so no link leads out of the repository.
import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Files } from "../../config/config.ts";
import { compileGlob } from "../../permission/glob.ts";
import type { ContextFile } from "../../sandbox/images.ts";

const MAX_FILES = 50_000;
const PLAIN_GLOBS = { nobrace: true, noextglob: true };

/** What a COPY's sources stand for. Paths are from the context. */
export interface Selection {
  readonly sources: readonly string[];
  /** Changes when a file does. */
  readonly digest: string;
  files(): AsyncIterable<ContextFile>;
}

export type Context = (patterns: readonly string[]) => Promise<Selection>;

export function buildContext(files: Files, folder: string, dockerfile: string): Context {
  let known: Promise<[(path: string) => boolean, ReadonlyMap<string, string> | undefined]> | undefined;
  const inRepository = (path: string): string => posix.join(folder, path).replace(/^\.(?:\/|$)|\/$/g, "");

  async function ignoreRules(): Promise<(path: string) => boolean> {
    const bytes = (await files.read(`${dockerfile}.dockerignore`)) ?? (await files.read(inRepository(".dockerignore")));
    const lines = new TextDecoder()
      .decode(bytes)
      .split("\n")
      .filter((line) => !line.startsWith("#"));
    const rules = lines.flatMap((line) => {
      const [, negated, pattern = ""] = /^(!?)\s*(.*)/.exec(line.trim()) ?? [];
      return inContext(pattern) ? { negated, matches: compileGlob(inContext(pattern), PLAIN_GLOBS) } : [];
    });
    return (path) => rules.findLast(({ matches }) => withParents(path).some((part) => matches(part)))?.negated === "";
  }

  async function filesAt(path: string): Promise<string[]> {
    const below = await files.list(inRepository(path));
    if (below.length > 0) return below.map((file) => posix.relative(posix.resolve("/", folder), `/${file}`));
    return path && (await files.read(inRepository(path))) ? [path] : [];
  }

  async function content(path: string): Promise<Uint8Array> {
    return (await files.read(inRepository(path))) ?? new Uint8Array();
  }

  return async (patterns) => {
    known ??= Promise.all([ignoreRules(), files.versions?.()]);
    const [isIgnored, versions] = await known;
    const sources = new Set<string>();
    const paths = new Set<string>();
    for (const written of patterns) {
      const pattern = inContext(written);
      const fixed = pattern.replace(/(?:^|\/)[^/]*[*?[].*$/s, "");
      const matches = fixed === pattern ? undefined : compileGlob(pattern, { ...PLAIN_GLOBS, noglobstar: true });
      for (const path of (await filesAt(fixed)).filter((path) => !isIgnored(path))) {
        const source = matches ? withParents(path).find((part) => matches(part)) : pattern;
        if (source === undefined) continue;
        sources.add(source);
        paths.add(path);
      }
      if (!matches && !sources.has(pattern)) {
        throw new Error(
          `${written} is not in the build's context (${folder}) on the default branch, or .dockerignore names it.`,
        );
      }
    }
    if (paths.size > MAX_FILES)
      throw new Error(`It copies over ${MAX_FILES} files. Leave some out with .dockerignore.`);

    // A link's own version says nothing of what it leads to.
    const versionOf = (path: string): string | undefined =>
      versions?.get(Buffer.from(inRepository(path)).toString("latin1"))?.match(/^100.*/)?.[0];
    const hash = createHash("sha256");
    for (const path of paths) {
      hash.update(
        `${path}\0${
          versionOf(path) ??
          createHash("sha256")
            .update(await content(path))
            .digest("hex")
        }\0`,
      );
    }
    return {
      sources: [...sources],
      digest: hash.digest("hex"),
      async *files() {
        // Where the mode is unknown, a script must still run.
        for (const path of paths)
          yield { path, content: await content(path), executable: !versionOf(path)?.startsWith("100644") };
      },
    };
  };
}

/** As for Docker, `..` and a leading slash stop at the context. */
function inContext(path: string): string {
  return posix.resolve("/", path).slice(1);
}

function withParents(path: string): string[] {
  return path.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/"));
}
