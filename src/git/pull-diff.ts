import { parsePatch } from "diff";
import type { Repository } from "./command.ts";
import { sinceMergeBase } from "./diff.ts";

/** A file of a pull request, as it differs from the merge base. */
export interface ChangedFile {
  readonly path: string;
  /** Set for a rename. */
  readonly oldPath?: string;
  readonly status: "added" | "modified" | "deleted" | "renamed";
  readonly additions: number;
  readonly deletions: number;
  readonly binary: boolean;
  readonly generated: boolean;
  readonly tooLarge: boolean;
  /** None for a file that is binary, generated or too large. */
  readonly hunks: readonly Hunk[];
}

/** With three lines of context, as GitHub shows it. */
export interface Hunk {
  readonly oldStart: number;
  readonly oldLines: number;
  readonly newStart: number;
  readonly newLines: number;
  /** Each begins with `+`, `-`, a space, or `\` for git's remark on a missing line break. */
  readonly lines: readonly string[];
}

type Listed = Omit<ChangedFile, "generated" | "tooLarge" | "hunks">;

const MAX_FILE_CHARS = 400_000;
const MAX_TOTAL_CHARS = 16_000_000;
const STATUSES: Readonly<Record<string, ChangedFile["status"]>> = { A: "added", D: "deleted", R: "renamed" };
const GENERATED =
  /(?:^|\/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|Package\.resolved)$|\.(?:lock|lockfile|lock\.json|min\.(?:m?js|css)|(?:m?js|css)\.map)$/;

/** Every file that `head` changed since it left `base`. */
export async function pullDiff(repository: Repository, base: string, head: string): Promise<ChangedFile[]> {
  const compare = await sinceMergeBase(repository, base, head);
  const listed = parseListing(await repository.fields([...compare, "--raw", "--numstat", "-z"]));
  if (listed.length === 0) return [];
  const generated = await generatedAmong(repository, base, listed);
  const patches = await readPatches(repository, compare, generated);

  return listed.map((file, index) => {
    const patch = patches[index];
    const hunks = patch ? (parsePatch(patch)[0]?.hunks ?? []) : [];
    return { ...file, generated: generated[index] === true, tooLarge: patch === undefined, hunks };
  });
}

/** The hunk that shows this line of the new file. GitHub takes a comment on no other line. */
export function hunkAt({ hunks }: ChangedFile, line: number): Hunk | undefined {
  return hunks.find(({ newStart, newLines }) => line >= newStart && line < newStart + newLines);
}

/** Git lists every file's status, and then every file's counts. In both, a rename has two paths. */
function parseListing(fields: readonly string[]): Listed[] {
  const named: Pick<Listed, "path" | "oldPath" | "status">[] = [];
  let at = 0;
  const next = (): string => fields[at++] ?? "";
  while (fields[at]?.startsWith(":")) {
    const status = STATUSES[next().split(" ")[4]?.[0] ?? ""] ?? "modified";
    named.push({ status, ...(status === "renamed" && { oldPath: next() }), path: next() });
  }
  return named.map((file) => {
    const [added, deleted] = next().split("\t");
    if (file.status === "renamed") at += 2;
    return { ...file, binary: added === "-", additions: Number(added) || 0, deletions: Number(deleted) || 0 };
  });
}

/** The base's attributes decide, so that a change cannot excuse itself from being read. */
async function generatedAmong(repository: Repository, base: string, files: readonly Listed[]): Promise<boolean[]> {
  const input = files.map(({ path }) => `${path}\0`).join("");
  const output = await repository.withIndex(base, (env) =>
    repository.text(["check-attr", "--cached", "-z", "--stdin", "linguist-generated"], { env, input }),
  );
  const fields = output.split("\0");
  return files.map(({ path }, index) => {
    const value = fields[index * 3 + 2];
    return value === "unspecified" ? GENERATED.test(path) : value === "set" || value === "true";
  });
}

/** Each file's hunks as text, or `undefined` where they pass a limit. */
async function readPatches(
  repository: Repository,
  compare: readonly string[],
  skipped: readonly boolean[],
): Promise<(string | undefined)[]> {
  const patches: (string | undefined)[] = [];
  let header = "";
  let used = 0;
  for await (const line of repository.lines([...compare, "--patch"])) {
    if (line.startsWith("diff --git ")) {
      // A file that became a link has two parts with the same header. The second shows what it is now.
      if (line === header) patches.pop();
      used += patches.at(-1)?.length ?? 0;
      header = line;
      patches.push("");
    }
    const index = patches.length - 1;
    const patch = patches[index];
    if (patch === undefined || skipped[index] || (patch === "" && !line.startsWith("@@ "))) continue;
    const fits = patch.length + line.length <= Math.min(MAX_FILE_CHARS, MAX_TOTAL_CHARS - used);
    patches[index] = fits ? patch + line : undefined;
  }
  return patches;
}
