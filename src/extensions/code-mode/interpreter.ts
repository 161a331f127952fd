// A bundle of its own, which runs inside the sandbox. The script gets a WebAssembly engine with one way out, a line
// on standard output. In Node itself it could read files and start programs, past every `read` and `bash` rule.
import { createInterface } from "node:readline";
import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSSyncVariant } from "quickjs-emscripten-core";
import { guest } from "./guest.ts";
import type { Job } from "./protocol.ts";

// An import would give the whole CommonJS module, on which `newVariant` silently drops the memory's limit.
const variant: QuickJSSyncVariant = require("@jitl/quickjs-singlefile-cjs-release-sync").default;

const PAGE_BYTES = 65_536;
/** What the engine was linked to start with. */
const INITIAL_PAGES = 256;
/** Small enough that the engine notices an overflow before Node does. */
const STACK_BYTES = 256 * 1024;

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => never };

async function start(line: string): Promise<(results: string) => void> {
  const { now, memoryBytes }: Job = JSON.parse(line);
  // The engine's only clock.
  Date.now = () => now;
  const wasmMemory = new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: memoryBytes / PAGE_BYTES });
  const engine = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory }));
  const runtime = engine.newRuntime({ maxStackSizeBytes: STACK_BYTES });
  const context = runtime.newContext();

  const send = context.newFunction("send", (text) => void process.stdout.write(`${context.getString(text)}\n`));
  const setUp = context.evalCode(
    `((guest, parse) => (job, send) => {
      const { settle, pause } = guest(parse(job), send);
      return { settle: (results) => settle(parse(results)), pause };
    })(${guest}, JSON.parse)`,
    "guest",
  );
  const script = context.callFunction(setUp.unwrap(), context.undefined, context.newString(line), send).unwrap();
  const proceed = (): void => {
    runtime.executePendingJobs().unwrap();
    context.callMethod(script, "pause").unwrap().dispose();
  };
  proceed();
  return (results) => {
    context.newString(results).consume((text) => context.callMethod(script, "settle", [text]).unwrap().dispose());
    proceed();
  };
}

async function main(): Promise<void> {
  let resume: ((results: string) => void) | undefined;
  for await (const line of createInterface({ input: process.stdin })) {
    if (resume) resume(line);
    else resume = await start(line);
  }
}

main().catch((error: Error) =>
  process.stdout.write(`${JSON.stringify({ error: error.message || "out of memory" })}\n`),
);
