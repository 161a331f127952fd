// The process that holds plugins: a repository's in the sandbox, or the operator's beside the worker.
import { isMainThread } from "node:worker_threads";

// Node loads this same bundle again on a thread of its own, for these.
export { initialize, load, resolve } from "./loader.ts";

if (isMainThread) void import("./serve.ts").then(({ serve }) => serve(__filename));
