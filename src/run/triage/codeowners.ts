import ignore, { type Ignore } from "ignore";
import type { CommitFiles } from "../../git/types.ts";

/** In the order in which GitHub looks. Only the first that exists counts. */
const LOCATIONS = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];
/** GitHub ignores a larger file. */
const MAX_BYTES = 3 * 1024 * 1024;

/** The logins and teams that own these paths, once for each path. As on GitHub, the last matching line decides. */
export async function ownersOf(files: Pick<CommitFiles, "read">, paths: readonly string[]): Promise<string[]> {
  const owners: string[] = [];
  let unclaimed = paths;
  for (const line of (await readLines(files)).toReversed()) {
    const [pattern, ...words] = line.replace(/(?:^|\s)#.*/s, "").match(/(?:\\.|\S)+/g) ?? [];
    // CODEOWNERS has no negation.
    if (!pattern || pattern.startsWith("!")) continue;
    const covers = matcher(pattern);
    const left = unclaimed.filter((path) => !covers(path));
    const logins = words.filter((word) => word.startsWith("@")).map((word) => word.slice(1));
    owners.push(...Array.from({ length: unclaimed.length - left.length }, () => logins).flat());
    unclaimed = left;
    if (left.length === 0) break;
  }
  return owners;
}

async function readLines(files: Pick<CommitFiles, "read">): Promise<string[]> {
  for (const path of LOCATIONS) {
    const bytes = await files.read(path);
    if (bytes) return bytes.length > MAX_BYTES ? [] : new TextDecoder().decode(bytes).split("\n");
  }
  return [];
}

/** Unlike in `.gitignore`, brackets are only themselves, and `docs/*` stops short of the folders in `docs`. */
function matcher(pattern: string): (path: string) => boolean {
  const shallow = /(?<!\*\*)\/\*$/.test(pattern);
  // A large repository has thousands of lines, and few of them are worth compiling.
  const literals = pattern.split(/[*?\\/]/);
  let rule: Ignore | undefined;
  return (path) => {
    if (!literals.every((literal) => path.includes(literal))) return false;
    rule ??= ignore({ ignorecase: false, allowRelativePaths: true }).add(pattern.replace(/\\?([[\]])/g, "\\$1"));
    const folder = path.slice(0, Math.max(0, path.lastIndexOf("/")));
    return rule.ignores(path) && !(shallow && folder && rule.ignores(folder));
  };
}
