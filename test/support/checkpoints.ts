import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { Checkpoints, packsOf } from "../../src/agent/checkpoints.ts";
import { snapshotHandlers } from "../../src/host/snapshots.ts";
import { snapshotResults } from "../../src/sandbox/protocol/snapshots.ts";
import { Session } from "../../src/session/session.ts";
import { bashTargets } from "../../src/tools/bash-targets.ts";
import { git, gitEnv, tempFolder, writeFiles } from "./git.ts";

/** Runs a line of bash, and gives what it printed, whether or not it succeeded. */
export function shell(cwd, line) {
  return spawnSync("bash", ["-c", line], { cwd, env: { ...gitEnv, GIT_EDITOR: "true" }, encoding: "latin1" }).stdout;
}

/** A clone that borrows its objects, as a workspace does from the mirror. */
export function cloneFor(origin, folder = tempFolder()) {
  git(
    folder,
    "-c",
    "protocol.file.allow=always",
    "clone",
    "-q",
    "--shared",
    "--recurse-submodules",
    origin.folder,
    ".",
  );
  return folder;
}

/**
 * A run's real checkpoints, with the tool host's snapshots in this process. `move` takes the run to a new sandbox, on
 * the workspace that `checkOut` makes.
 */
export async function checkpointedRun(origin, checkOut = () => cloneFor(origin)) {
  const blobs = new Map();
  const session = await Session.open({
    read: async () => [],
    append: async () => {},
    putBlob: async (name, bytes) => void (blobs.has(name) || blobs.set(name, bytes)),
    getBlob: async (name) => blobs.get(name),
  });
  const run = await session.startRun({});
  const { signal } = new AbortController();
  let checkpoints: Checkpoints;
  let calls = 0;

  async function save(options) {
    checkpoints.take(options);
    await checkpoints.saved();
  }

  async function call(work, metadata) {
    const id = `call-${++calls}`;
    await session.record({ type: "call.started", call: id, writes: true });
    const notes = await checkpoints.noteWritten(await work(), signal);
    await session.record({
      type: "call.finished",
      call: id,
      ms: 1,
      status: "completed",
      title: id,
      output: "",
      metadata,
    });
    await save();
    return [...notes, ...checkpoints.noteLeftOut()].join("\n");
  }

  const self = {
    run,
    session,
    root: "",
    get tree() {
      return run.checkpoints.at(-1).tree;
    },
    /** Each resolves to the notes that the model is given. */
    bash: (line) =>
      call(async () => {
        const began = Date.now();
        shell(self.root, line);
        return { ...(await bashTargets(line)), withinMs: Date.now() - began };
      }),
    write: (files) =>
      call(
        () => {
          writeFiles(self.root, files);
          return { paths: Object.keys(files) };
        },
        { written: Object.keys(files) },
      ),
    finish: () => save({ full: true }),
    async move() {
      self.root = checkOut();
      const context = { root: self.root, scratch: tempFolder(), signal };
      const sandbox = {
        call: async (method, params) => snapshotResults[method].parse(await snapshotHandlers[method](params, context)),
      };
      checkpoints = new Checkpoints({ session, run, sandbox, commit: origin.commit });
      await checkpoints.restore();
      await save({ full: true });
    },
    /** A repository with what the worker gets to see, imported as strictly. */
    async stage() {
      const folder = tempFolder();
      git(folder, "init", "--quiet", "--bare");
      writeFiles(folder, { "objects/info/alternates": join(origin.folder, ".git/objects") });
      for (const input of await Promise.all(packsOf(run).map((name) => session.journal.getBlob(name)))) {
        execFileSync("git", ["index-pack", "--strict", "--stdin"], { cwd: folder, env: gitEnv, input });
      }
      return folder;
    },
    /** The change, as `git diff --name-status` gives it. */
    async changes() {
      const listing = git(await self.stage(), "diff-tree", "-r", "--name-status", run.checkpoints[0].tree, self.tree);
      return listing.replaceAll("\t", " ").split("\n").filter(Boolean);
    },
  };
  await self.move();
  return self;
}
