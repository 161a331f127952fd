import { spawnSync } from "node:child_process";
import { lstatSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ATTRIBUTE = "working-tree-encoding";
const MARKS = [
  ["fffe0000", "UTF-32LE"],
  ["0000feff", "UTF-32BE"],
  ["fffe", "UTF-16LE"],
  ["feff", "UTF-16BE"],
] as const;

/** The encoding that a file's first bytes name, or else its attributes. The file need not exist. */
export function namedEncoding(real: string, root: string, start?: Buffer): string | undefined {
  const marked = MARKS.find(([mark]) => start?.toString("hex", 0, 4).startsWith(mark));
  if (marked) return marked[1];

  // Few projects use the attribute, and the others should not pay for starting git.
  const rules = [join(root, ".git/info/attributes")];
  for (let path = real; path !== dirname(path); path = dirname(path)) rules.push(join(dirname(path), ".gitattributes"));
  if (!rules.some(mentionsAttribute)) return undefined;
  const args = ["-c", "core.fsmonitor=false", "check-attr", "-z", ATTRIBUTE, "--", real];
  const value = spawnSync("git", args, { cwd: root, encoding: "utf8" }).stdout?.split("\0")[2];
  return value && !["unspecified", "unset", "set"].includes(value) ? value : undefined;
}

function mentionsAttribute(file: string): boolean {
  try {
    // A pipe would block, and a folder or a link holds no rules.
    return lstatSync(file, { throwIfNoEntry: false })?.isFile() === true && readFileSync(file).includes(ATTRIBUTE);
  } catch {
    return false;
  }
}
