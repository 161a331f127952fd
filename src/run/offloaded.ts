// The thread that `offload` starts, a bundle of its own. It carries out one task.
import { parentPort, workerData } from "node:worker_threads";
import type { Answer, Order } from "../session/offload.ts";

/** Each task, and the module that exports it under that name. */
const MODULES: Readonly<Record<string, () => Promise<object>>> = {
  analyseShell: () => import("../permission/shell/analyse.ts"),
  applyHunks: () => import("../tools/patch/hunks.ts"),
  compareAsAsked: () => import("./proof/judge.ts"),
  editText: () => import("../tools/matching/edit-text.ts"),
  excerptOf: () => import("./proof/results/failing-lines.ts"),
  overwrite: () => import("../tools/changes/codec.ts"),
  parseResults: () => import("./proof/results/read.ts"),
  printBriefDiffs: () => import("../tools/changes/diffs.ts"),
  printWholeDiffs: () => import("../tools/changes/diffs.ts"),
};

async function answer({ name, args }: Order): Promise<Answer> {
  try {
    const tasks = (await MODULES[name]?.()) as Record<string, (...args: unknown[]) => unknown> | undefined;
    if (!tasks?.[name]) throw new Error(`No task is called ${name}.`);
    return { value: await tasks[name](...args) };
  } catch (error) {
    return { error: (error as Error).message };
  }
}

parentPort?.postMessage(await answer(workerData));
