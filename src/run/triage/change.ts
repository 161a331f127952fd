// What can be said of a pull request's change without a model.
import type { ChangedFile } from "../../git/pull-diff.ts";
import type { Size } from "../../github/words/triage.ts";
import { element } from "../../session/element.ts";

const MAX_LISTED = 200;
const MAX_PATH_CHARS = 300;
const MAX_FILE_CHARS = 8_000;
const MAX_DIFF_CHARS = 48_000;

/** The files that someone wrote, the most changed first. */
export function written(files: readonly ChangedFile[]): ChangedFile[] {
  return files.filter(({ generated }) => !generated).sort((a, b) => linesOf(b) - linesOf(a));
}

export function sizeOf(files: readonly ChangedFile[]): Size {
  const own = written(files);
  return {
    files: own.length,
    additions: own.reduce((sum, { additions }) => sum + additions, 0),
    deletions: own.reduce((sum, { deletions }) => sum + deletions, 0),
    binary: own.filter(({ binary }) => binary).length,
    renamed: own.filter(({ status }) => status === "renamed").length,
    generated: files.length - own.length,
    unread: excerpts(own).unread,
  };
}

/** The change as the model reads it. Whoever opened the pull request, others may have pushed to it. */
export function quoteChange(files: readonly ChangedFile[]): string {
  if (files.length === 0) return "It changes no files.";
  const own = written(files);
  const listed = [...own, ...files.filter(({ generated }) => generated)].slice(0, MAX_LISTED).map(describe);
  if (files.length > MAX_LISTED) listed.push(`(${files.length - MAX_LISTED} more files are left out.)`);
  const { texts, unread } = excerpts(own);
  return [
    element("changed-files", { trust: "untrusted" }, listed.join("\n")),
    ...(texts.length > 0 ? [element("diff", { trust: "untrusted" }, texts.join("\n"))] : []),
    ...(unread > 0 ? [`The changes of ${unread} of these files are cut short or left out, for size.`] : []),
  ].join("\n\n");
}

function excerpts(files: readonly ChangedFile[]): { texts: string[]; unread: number } {
  const texts: string[] = [];
  let [room, unread] = [MAX_DIFF_CHARS, 0];
  for (const file of files.filter((each) => linesOf(each) > 0)) {
    if (file.tooLarge || room <= 0) {
      unread += 1;
      continue;
    }
    const hunks = file.hunks.map(
      ({ oldStart, newStart, lines }) => `@@ -${oldStart} +${newStart} @@\n${lines.join("\n")}`,
    );
    const whole = `=== ${nameOf(file.path)}\n${hunks.join("\n")}`;
    const text = whole.length > MAX_FILE_CHARS ? `${whole.slice(0, MAX_FILE_CHARS)}\n(The rest is left out.)` : whole;
    if (text !== whole) unread += 1;
    texts.push(text);
    room -= text.length;
  }
  return { texts, unread };
}

function describe({ path, oldPath, status, binary, generated, additions, deletions }: ChangedFile): string {
  const facts = [
    oldPath === undefined ? status : `renamed from ${nameOf(oldPath)}`,
    binary ? "binary" : `+${additions} -${deletions}`,
    ...(generated ? ["generated, not shown"] : []),
  ];
  return `${nameOf(path)} (${facts.join(", ")})`;
}

function nameOf(path: string): string {
  return JSON.stringify(path.slice(-MAX_PATH_CHARS));
}

function linesOf({ additions, deletions }: ChangedFile): number {
  return additions + deletions;
}
