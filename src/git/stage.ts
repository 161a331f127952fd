import { EMPTY_TREE, hash, type Repository } from "./command.ts";
import { checkListing, editTree, listEdits, partOfChange, readVersions, treeOf } from "./edits.ts";
import { externalsOf } from "./externals.ts";
import { fileVersions } from "./files.ts";
import { stagedContent, withLfsContent } from "./lfs/staged.ts";
import { newObjects, packTrees } from "./objects.ts";
import { push, type Remote } from "./remote.ts";
import type { Author, Change, Stage } from "./types.ts";

const mergeAuthor: Author = { name: "Countersign", email: "merge@countersign.invalid", date: new Date(0) };

export function createStage(repository: Repository, remote: Remote): Stage {
  const commit: Stage["commit"] = async ({ tree, parents, message, author }) => {
    const identity = { NAME: author.name, EMAIL: author.email, DATE: `@${Math.floor(+author.date / 1000)} +0000` };
    const env = Object.fromEntries(
      Object.entries(identity).flatMap(([key, value]) => [
        [`GIT_AUTHOR_${key}`, value],
        [`GIT_COMMITTER_${key}`, value],
      ]),
    );
    const args = ["commit-tree", treeOf(tree), ...parents.flatMap((parent) => ["-p", hash(parent)])];
    return repository.text(args, { env, input: `${message.replaceAll("\0", "").trimEnd()}\n` });
  };

  const merge = async (...sides: string[]): Promise<{ tree: string; conflicts: string[]; clean: boolean }> => {
    const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...sides.map(hash)];
    const { output, exitCode } = await repository.run(args, { answers: [1] });
    const [tree = "", ...conflicts] = output.toString().split("\0").filter(Boolean);
    return { tree, conflicts, clean: exitCode === 0 };
  };

  return {
    commit,
    externals: (tree) => externalsOf(repository, tree),
    lfsContent: (pointers) => stagedContent(repository, pointers),
    withLfsContent: (tree) => withLfsContent(repository, tree),
    merge: (ours, theirs) => merge(ours, theirs).then(({ tree, conflicts }) => ({ tree, conflicts })),
    pack: (trees, known) => packTrees(repository, trees, known),
    newObjects: (id) => newObjects(repository, id),
    edits: (from, to) => listEdits(repository, from, to),
    read: (versions) => readVersions(repository, versions),
    part: (change, includes) => partOfChange(repository, change, includes),

    async importPack(pack) {
      await repository.run(["index-pack", "--strict", "--stdin"], { input: pack });
    },

    async changes(from, to) {
      await checkListing(repository, to);
      const flags = ["-r", "-z", "--no-renames", "--raw", "--numstat"];
      return parseChanges(await repository.fields(["diff-tree", ...flags, treeOf(from), treeOf(to)]));
    },

    async diff(from, to) {
      const args = ["-c", "core.quotePath=false", "diff-tree", "--patch", treeOf(from), treeOf(to)];
      return (await repository.run(args)).output.toString();
    },

    async patch(from, to) {
      return (await repository.run(["diff-tree", "--patch", "--binary", treeOf(from), treeOf(to)])).output;
    },

    async replacements(before, after) {
      const diff = await repository.text(["diff", "--unified=0", hash(before.id), hash(after.id)]);
      const headers = diff.matchAll(/(?<=\n)@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/g);
      return Array.from(headers, ([, from, removed, to, added]) => ({
        before: slice(Number(from), Number(removed ?? 1)),
        after: slice(Number(to), Number(added ?? 1)),
      }));
    },

    async transplant({ from, to, onto }) {
      const trees = await repository.text(["rev-parse", treeOf(from), treeOf(to), treeOf(onto)]);
      const [before, after = "", target] = trees.split("\n");
      if (before === target) return { kind: "merged", tree: after };

      // Before version 2.40, git takes the base of a merge from history alone.
      const draft = (tree: string, ...parents: string[]): Promise<string> =>
        commit({ tree, parents, message: "Merge", author: mergeAuthor });
      const base = await draft(from);
      const sides = await Promise.all([draft(onto, base), draft(to, base)]);
      const { tree, conflicts, clean } = await merge(...sides);
      return clean ? { kind: "merged", tree } : { kind: "conflict", paths: conflicts };
    },

    withFiles: (base, files) =>
      editTree(repository, base ?? EMPTY_TREE, async (env) => {
        const entries: string[] = [];
        for (const [path, input] of files) {
          const blob = await repository.text(["hash-object", "-w", "--stdin"], { input });
          entries.push("--cacheinfo", `100644,${blob},${path}`);
        }
        await repository.run(["update-index", "--add", "--replace", ...entries], { env });
      }),

    async contains(tip, ancestor) {
      const known = await repository.run(["cat-file", "-e", hash(ancestor)], { answers: [1] });
      if (known.exitCode !== 0) return false;
      return (
        (await repository.run(["merge-base", "--is-ancestor", ancestor, hash(tip)], { answers: [1] })).exitCode === 0
      );
    },

    async mergeBase(one, other) {
      return (await repository.text(["merge-base", hash(one), hash(other)], { answers: [1] })) || undefined;
    },

    versions: (tree) => fileVersions(repository, tree),
    push: (id, branch) => push(repository, remote, id, branch),
  };
}

/** For an empty range, a hunk's header names the line before it. */
function slice(line: number, count: number): [number, number] {
  return count === 0 ? [line, line] : [line - 1, line - 1 + count];
}

/** Git gives a summary and a path for each file, and then the line counts of each, in the same order. */
function parseChanges(fields: readonly string[]): Change[] {
  const count = fields.length / 3;
  return fields.slice(2 * count).map((counts, index): Change => {
    const letter = fields[2 * index]?.at(-1);
    const [additions, deletions] = counts.split("\t");
    return {
      path: fields[2 * index + 1] ?? "",
      status: letter === "A" ? "added" : letter === "D" ? "deleted" : "modified",
      ...(additions !== "-" && { additions: Number(additions), deletions: Number(deletions) }),
    };
  });
}
