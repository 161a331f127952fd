import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compilePolicy } from "../../../src/permission/policy.ts";
import { Backups } from "../../../src/run/checkout/backups.ts";
import { guardCheckout } from "../../../src/run/checkout/guard.ts";
import { startRecording } from "../../../src/run/checkout/record.ts";
import { scanCheckout } from "../../../src/run/checkout/scan.ts";
import { tooLarge } from "../../../src/run/checkout/too-large.ts";
import { undoLastRun } from "../../../src/run/checkout/undo.ts";
import { shell } from "../../support/checkpoints.ts";
import { createRepository, tempFolder } from "../../support/git.ts";

const NINE = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const FILES = { ".gitignore": "*.log\ndist\nlocal/\n", a: NINE, b: "b\n", "d/x": "x\n", "src/build/y": "y\n" };
const WORK = `echo mine >> b; git add b; echo more >> b; echo new > new; echo log > run.log; ln -s a link
  mkdir -p local/empty; echo notes > local/é; chmod 700 local; printf 'odd' > $'local/\\xff'`;

/** A person's checkout, with runs whose whole work is one line of bash. */
function checkout(work = WORK) {
  const { folder: root } = createRepository(FILES);
  shell(root, work);
  const backups = new Backups(root, tempFolder());
  let runs = 0;
  return {
    root,
    backups,
    read: (path) => readFileSync(join(root, path), "utf8"),
    async run(line, { engine = "bwrap", session = "s", run = `run-${++runs}` } = {}) {
      const recording = await startRecording(backups, { session, run });
      const policy = compilePolicy({ rules: [], sandboxed: true });
      const guard = await guardCheckout({ root, data: backups.data, sandboxed: engine !== "none", policy });
      await recording.begin(guard, engine === "none");
      shell(root, line);
      await recording.end([]);
    },
    async undo(session) {
      const undone = await undoLastRun(backups, session);
      if (typeof undone === "string") return undone;
      return { ...undone, results: Object.fromEntries(undone.outcomes.map(({ path, result }) => [path, result])) };
    },
    /** Every file, and git's state as git tells it. */
    state: () =>
      shell(
        root,
        `find . -path ./.git -prune -o -printf '%p %y %m %l\\n' -type f -exec cat {} ';' | sort
        git ls-files --stage -v; git for-each-ref; git stash list; cat .git/HEAD; git status --short`,
      ),
  };
}

test("any work on the files and on git is undone, run by run", async () => {
  const path = fc.constantFrom("a", "b", "d", "d/x", "new", "link", "local", "local/é", "run.log", "src/build", "n/m");
  const command = fc.oneof(
    fc
      .tuple(fc.constantFrom("rm -rf", "echo z >", "chmod 751", "mkdir -p", "git add -f"), path)
      .map((it) => it.join(" ")),
    fc.tuple(fc.constantFrom("mv", "cp -r", "ln -sfT"), path, path).map((it) => it.join(" ")),
    fc
      .tuple(path, fc.constantFrom("mkdir -p", "echo z >", "ln -s d"))
      .map(([at, make]) => `rm -rf ${at}; ${make} ${at}`),
    fc.constantFrom(
      ...[
        "clean -qfdx",
        "reset -q --hard",
        "stash -qa",
        "commit -qam One",
        "checkout -qb side",
        "gc -q",
        "init -q n",
      ].map((words) => `git ${words}`),
      "echo '*' > .gitignore",
    ),
  );
  const line = fc.array(command, { minLength: 3, maxLength: 6 }).map((commands) => commands.join("\n"));
  async function holds(lines) {
    const { run, undo, state } = checkout();
    const states = [];
    for (const each of lines) {
      states.push(state());
      await run(each, { engine: "none" });
    }
    for (const before of states.reverse()) {
      expect(Object.values((await undo()).results)).not.toContain("left");
      expect(state()).toBe(before);
    }
  }
  const { UNDO_CASES = 6, UNDO_SEED = 1 } = process.env;
  const options = { numRuns: Number(UNDO_CASES), seed: Number(UNDO_SEED), endOnFailure: true };
  await fc.assert(fc.asyncProperty(fc.tuple(line, line), holds), options);
}, 600_000);

test("what a person changes after the run stays, and nothing that undo replaces is thrown away", async () => {
  const { root, run, undo, read } = checkout();
  await run("sed -i 1s/1/agent/ a; echo agent | tee b made made-too > d/x; rm run.log new");
  shell(root, "sed -i 9s/9/person/ a; echo person | tee b made-too new later");

  const { results, aside } = await undo();
  expect(results).toEqual({
    ...{ a: "merged", b: "left", "d/x": "restored", made: "removed" },
    ...{ "made-too": "left", new: "left", "run.log": "restored" },
  });
  expect(["a", "d/x", "run.log"].map(read)).toEqual([NINE.replace("9", "person"), "x\n", "log\n"]);
  expect(["b", "made-too", "new", "later"].map(read)).toEqual(Array(4).fill("person\n"));
  expect(shell(aside, "cat before/b before/new replaced/made replaced/d/x")).toBe("b\nmine\nmore\nnew\nagent\nagent\n");
  expect(await undo()).toBe("nothing");
});

test("a commit that a person makes on top of the run's stays, with its index", async () => {
  const { root, run, undo } = checkout();
  await run("git commit -qam Agent", { engine: "none" });
  shell(root, "git add new; git commit -qm Person");
  expect((await undo()).results).toEqual({ ".git": "left" });
  expect(shell(root, "git log --format=%s -2; git diff --cached")).toBe("Person\nAgent\n");
});

test("a run that parked is undone whole, but for what was done while it waited", async () => {
  const { root, run, undo, read } = checkout();
  await run("echo other > new", { session: "other" });
  await run("rm run.log", { run: "parks" });
  shell(root, "echo person > b");
  await run("rm a b", { run: "parks" });
  await run("rm d/x", { session: "other" });
  await undo("s");
  expect(["a", "b", "run.log", "new"].map(read)).toEqual([NINE, "person\n", "log\n", "other\n"]);
  expect(existsSync(join(root, "d/x"))).toBe(false);
});

test("dependencies and builds are exempt, but not source under a like name or a clone among them", async () => {
  const { root, run, undo } = checkout(`mkdir -p node_modules/x dist cache env; touch env/pyvenv.cfg
    echo 1 | tee node_modules/x/i dist/built dist/tracked src/build/new cache/draft.log; git add -f dist/tracked
    git init -q node_modules/clone; echo 1 > node_modules/clone/work`);
  await run(
    "rm -r .gitignore dist src cache env node_modules/x node_modules/clone/work; mkdir dist; echo 2 > dist/again",
  );
  await undo();
  expect(shell(root, "find cache dist env node_modules src -name .git -prune -o -type f -print | sort")).toBe(
    "cache/draft.log\ndist/again\ndist/tracked\nnode_modules/clone/work\nsrc/build/new\nsrc/build/y\n",
  );
});

test("undo writes through no link that leads out of the checkout", async () => {
  const { root, run, undo } = checkout();
  const outside = tempFolder();
  await run("rm d/x");
  shell(root, `rmdir d; ln -s ${outside} d`);
  expect((await undo()).results).toEqual({ "d/x": "left" });
  expect(shell(outside, "ls")).toBe("");
});

test("with no sandbox, a file that was too large to copy is named, and is not removed from where it was moved", async () => {
  const { root, run, undo } = checkout("truncate -s 200M dump");
  await run("mv dump moved", { engine: "none" });
  expect((await undo()).results).toEqual({ dump: "failed" });
  expect(existsSync(join(root, "moved"))).toBe(true);
});

test("past the limits, the heaviest untracked folders are given up, and a compiled file needs no protection", async () => {
  const { root } = checkout(`mkdir many heavy small; touch many/{1..30} small/note; truncate -s 90 heavy/{1..3}
    truncate -s 200 small/dump app; chmod +x app`);
  const limits = { fileBytes: 100, bytes: 200, files: 20 };
  const { unkept, rebuilt } = tooLarge(await scanCheckout(root, new Set()), new Set(["app"]), limits);
  expect([unkept.sort(), rebuilt]).toEqual([["heavy", "many", "small/dump"], ["app"]]);
});
