import { EMPTY_TREE, hash, type Repository } from "./command.ts";
import { linesWithin } from "./render-diff.ts";

interface Section {
  readonly header: string;
  readonly path: string;
  text: string;
  bytes: number;
  shown: boolean;
}

/** Shows each file whole or not at all, so that one huge file does not crowd out those after it. */
export async function boundedDiff(
  repository: Repository,
  base: string,
  head: string,
  maxBytes: number,
): Promise<string> {
  const compare = await sinceMergeBase(repository, base, head);
  const paths = await repository.fields([...compare, "--name-only", "-z"]);

  const sections: Section[] = [];
  let used = 0;
  const drop = (section: Section): void => {
    if (section.shown) used -= section.bytes;
    section.shown = false;
    section.text = "";
  };
  for await (const line of repository.lines(["-c", "core.quotePath=false", ...compare, "--patch"])) {
    // A file that became a link has two parts with the same header.
    if (line.startsWith("diff --git ") && line !== sections.at(-1)?.header) {
      sections.push({ header: line, path: paths[sections.length] ?? "", text: "", bytes: 0, shown: true });
    }
    const section = sections.at(-1);
    if (!section?.shown) continue;
    const bytes = Buffer.byteLength(line);
    section.text += line;
    section.bytes += bytes;
    used += bytes;
    if (used > maxBytes) drop(section);
  }
  if (sections.every(({ shown }) => shown)) return sections.map(({ text }) => text).join("");

  const reserve = Math.min(maxBytes / 4, 4096);
  for (const section of sections.toReversed()) if (used > maxBytes - reserve) drop(section);
  const omitted = sections.filter(({ shown }) => !shown).map(({ path }) => path);
  return sections.map(({ text }) => text).join("") + omissionNote(omitted, maxBytes - used);
}

function omissionNote(paths: readonly string[], maxBytes: number): string {
  const lines = [`\nFiles left out for size (${paths.length}):\n`, ...paths.map((path) => `${JSON.stringify(path)}\n`)];
  return linesWithin(lines, maxBytes);
}

/** The command that compares `head` with where it left `base`. It lacks only the format of its output. */
export async function sinceMergeBase(repository: Repository, base: string, head: string): Promise<string[]> {
  const start = (await repository.text(["merge-base", hash(base), hash(head)], { answers: [1] })) || EMPTY_TREE;
  return ["diff-tree", "-r", "--find-renames", start, head];
}
