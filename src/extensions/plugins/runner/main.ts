// The process that holds plugins: a repository's in the sandbox, or the operator's beside the worker.
import { spawn } from "node:child_process";
import { isMainThread } from "node:worker_threads";
import { ON_SIDE_LINE } from "../protocol.ts";

// Node loads this same bundle again on a thread of its own, for these.
export { initialize, load, resolve } from "./loader.ts";

if (isMainThread && process.argv.includes(ON_SIDE_LINE)) {
  void import("./serve.ts").then(({ serve }) => serve(__filename));
} else if (isMainThread) {
  // A sandbox offers only the standard streams, and Node can renumber those only for a new process.
  const runner = spawn(process.execPath, [__filename, ON_SIDE_LINE], { stdio: ["ignore", 2, 2, 0, 1] });
  runner.on("exit", (code) => process.exit(code ?? 1));
}
