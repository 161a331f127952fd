// Random work in a workspace, with real git as the judge. SNAPSHOT_CASES and SNAPSHOT_SEED run other cases.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkpointedRun, cloneFor, shell } from "../support/checkpoints.ts";
import { commitFiles, createRepository, git, tempFolder } from "../support/git.ts";

const FILES = ["a", "b.cs", "in.log", "new.log", "d/x", "d/y.log", "d/e/z.cs", "dist/out", "n/new", "é *"];
const file = fc.constantFrom(...FILES);
const quoted = (paths) => paths.map((path) => `'${path}'`);
const path = fc.constantFrom(...quoted([...FILES, "a/in", "d", "d/e", "dist", "n"]));
const text = fc.constantFrom("", "1\n", "2\n", "1\r\n2\r\n", "1\n2\r\n3\n", "1\n2\n3\n");
const printed = text.map((each) => `printf '${each.replaceAll("\r", "\\r").replaceAll("\n", "\\n")}'`);
const branch = fc.constantFrom("one", "two", "one/sub");

/** A shell line with arbitrary parts. */
const line = (strings, ...parts) => fc.tuple(...parts).map((values) => String.raw({ raw: strings }, ...values));
const any = fc.constantFrom;

const ignoreRule = any("*.log", "!*.log", "dist", "d/", "n", "!d/y.log", "*.cs", "a");
const attribute = any("*.cs text", "* text=auto", "*.cs eol=crlf", "* -text", "d/* text eol=lf");
const CONFLICT = `git add -A; git commit -qm base; git checkout -qb side-$(git rev-list --all --count); echo ours > a; git commit -qam ours; git checkout -q -; echo theirs > a; git commit -qam theirs`;

const command = fc.oneof(
  line`${printed} > ${path}`,
  line`p=${path}; rm -rf "$p"; mkdir -p "$(dirname "$p")"; ${printed} > "$p"`,
  line`rm -rf ${path}`,
  line`${any("mv", "git mv", "cp -r")} ${path} ${path}`,
  line`${any("chmod +x", "touch", "git update-index --chmod=+x")} ${any(...quoted(FILES))}`,
  line`p=${path}; rm -rf "$p"; ln -s ${any("a", "d", "nowhere")} "$p"`,
  line`git ${any("add -f", "add -N", "add -Nf", "rm -rq --cached", "rm -rqf", "checkout -q HEAD --", "reset -q --")} ${path}`,
  line`git update-index --${any("", "", "no-")}${any("assume-unchanged", "skip-worktree")} ${path}`,
  line`echo '${ignoreRule}' >> ${any(".gitignore", "d/.gitignore", ".git/info/exclude")}`,
  line`echo '${attribute}' >> ${any(".gitattributes", ".git/info/attributes")}`,
  line`${any("rm .gitignore", "rm .gitattributes", "git config core.fileMode false", "git config core.autocrlf input")}`,
  line`git ${any("add -A", "add -u", "status", "commit -qm one", "commit -qam two", "commit -q --amend -m three")}`,
  line`git ${any("reset -q --hard", "reset -q HEAD~", "reset -q --soft HEAD~", "clean -qfd", "gc -q --prune=now", "tag -am tag v2")}`,
  line`git ${any("checkout -qb", "checkout -q", "branch -D", "merge -q", "rebase -q", "checkout -q --detach")} ${branch}`,
  line`git stash ${any("-q", "-qu", "-qa", "pop -q", "apply -q --index", "drop -q")}`,
  line`${fc.constant(CONFLICT)}; git ${any("merge -", "rebase -", "cherry-pick @{-1}")}`,
  line`git ${any("merge", "rebase", "cherry-pick")} --${any("abort", "continue")}`,
  line`${any(
    "git -C sub checkout -q HEAD~",
    "git -C sub checkout -q HEAD~ && git add sub",
    "echo changed > sub/file",
    "echo changed > sub/file && git -C sub commit -qam local",
    "git rm -qf sub",
    "git rm -q --cached sub",
    "git submodule -q deinit -f sub",
    `git update-index --add --cacheinfo 160000,${"1".repeat(40)},sub`,
    `git update-index --add --cacheinfo 160000,${"2".repeat(40)},other && mkdir -p other`,
  )}`,
  line`git init -q n; echo inner > n/inner; ${any(":", "git -C n add -A; git -C n commit -qm inner", "git -C n add -A; git -C n commit -qm inner; git add n")}`,
);

const step = fc.oneof(
  { weight: 12, arbitrary: fc.record({ bash: command }) },
  { weight: 3, arbitrary: fc.record({ write: fc.oneof(file, fc.constant("sub/written")), text }) },
  { weight: 1, arbitrary: fc.record({ park: fc.constant(true) }) },
  { weight: 1, arbitrary: fc.record({ crashDuring: command }) },
);

/** What git would commit, found without touching the workspace's index or objects. A nested repository is a folder. */
function oracle(root, scratch) {
  return shell(
    root,
    `export GIT_INDEX_FILE=${scratch}/index GIT_OBJECT_DIRECTORY=${scratch} GIT_ALTERNATE_OBJECT_DIRECTORIES=$PWD/.git/objects
    cp -p .git/index $GIT_INDEX_FILE
    mapfile -t nested < <(find . -mindepth 2 -type d -name .git -prune -printf '%h\\n')
    for at in "\${!nested[@]}"; do
      mv "\${nested[at]}/.git" ${scratch}/hidden-$at
      git update-index --force-remove "\${nested[at]}"
    done
    git add -A && git write-tree
    for at in "\${!nested[@]}"; do mv ${scratch}/hidden-$at "\${nested[at]}/.git"; done`,
  ).trim();
}

/** Git's state, as git itself tells it. A link to a nested repository is dropped on purpose. */
function gitState(root) {
  return shell(
    root,
    `cat .git/HEAD .git/*_HEAD .git/MERGE_MSG .git/rebase-merge/* .git/info/*
    git for-each-ref; git stash list; git log -g --all --format=%H; git config --local --get-regexp '^core'
    git ls-files --stage -v | awk '$2 != 160000 || $5 ~ /^(sub|other)$/'
    git fsck --connectivity-only --no-dangling 2>&1 | grep -v '^notice'
    test -e sub/.git && git ls-files --error-unmatch sub && git -C sub rev-parse HEAD`,
  );
}

function read(root, name) {
  try {
    return readFileSync(join(root, name), "latin1");
  } catch {
    return undefined;
  }
}

/** Whether git rereads an untouched file depends on the clock, which matters for those that it would convert. */
const TOUCH_CONVERTIBLE = "grep -rlZ $'\\r' . --exclude-dir=.git | xargs -0r touch -d \"@$((RANDOM * 9999))\"";

test("a checkpoint is what git would commit, and neither a park nor a crash loses any of git's state", async () => {
  const module = createRepository({ file: "one\n" });
  commitFiles(module.folder, { file: "two\n" });
  const { folder } = createRepository({ a: "a\n", "b.cs": "1\r\n2\r\n", "d/x": "x\n", "d/e/z.cs": "z\n" });
  git(folder, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", module.folder, "sub");
  const rules = { ".gitignore": "*.log\ndist\n", ".gitattributes": "*.cs text\n" };
  const origin = {
    folder,
    commit: commitFiles(folder, { ...rules, "in.log": "", "d/y.log": "y\n", "dist/out": "built\n" }),
  };
  const template = cloneFor(origin);
  const scratch = tempFolder();
  let setups = 0;

  function checkOut() {
    const root = tempFolder();
    execFileSync("cp", ["-a", `${template}/.`, root]);
    shell(root, `echo ${++setups} | tee setup-${setups % 3} > setup.log`);
    return root;
  }

  async function holds(steps) {
    const workspace = await checkpointedRun(origin, checkOut);
    let writes = 0;
    const everything = () => ({
      tree: oracle(workspace.root, scratch),
      git: gitState(workspace.root),
      behind: workspace.run.leftBehind.map(({ path }) => [path, read(workspace.root, path)]),
    });

    for (const each of [...steps, { park: true }]) {
      const { root } = workspace;
      if (each.park || each.crashDuring) {
        const index = read(root, ".git/index");
        if (each.park) await workspace.finish();
        expect(read(root, ".git/index")).toBe(index);
        const before = everything();
        if (each.crashDuring) shell(root, each.crashDuring);
        await workspace.move();
        shell(workspace.root, TOUCH_CONVERTIBLE);
        expect(everything()).toEqual(before);
        expect(workspace.tree).toBe(before.tree);
        continue;
      }
      if (each.bash) await workspace.bash(`${each.bash}\n${TOUCH_CONVERTIBLE}`);
      else if (
        shell(
          root,
          `mkdir -p "$(dirname '${each.write}')" && p=$(realpath '${each.write}') && test "$p" = "$PWD/${each.write}" -a ! -d "$p" && echo free`,
        )
      ) {
        const notes = await workspace.write({ [each.write]: `${each.text}write ${++writes}` });
        const inTree = shell(await workspace.stage(), `git cat-file -p '${workspace.tree}:${each.write}'`);
        expect(notes.includes("will not be published"), notes).toBe(!inTree.endsWith(`write ${writes}`));
      }
      expect(workspace.tree).toBe(oracle(root, scratch));
    }
    git(await workspace.stage(), "rev-list", "--objects", workspace.tree);
  }

  const { SNAPSHOT_CASES = 5, SNAPSHOT_SEED = 1 } = process.env;
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 16 }), holds), {
    numRuns: Number(SNAPSHOT_CASES),
    seed: Number(SNAPSHOT_SEED),
    endOnFailure: true,
  });
}, 3_600_000);
