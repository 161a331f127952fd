import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { noEngine } from "../../src/sandbox/engines/none.ts";
import type { CallOptions, Engine, Sandbox, SandboxSpec } from "../../src/sandbox/sandbox.ts";
import { TEST_IMAGE } from "./engines.ts";

/** A real tool host on `workspace`, by default with the engine `none`. It is closed when the test ends. */
export function startSandbox(workspace: string, options: Partial<SandboxSpec> & { engine?: Engine } = {}) {
  const { engine = noEngine(process.env), borrowed = [], ...spec } = options;
  const sandbox = engine.start({ workspace, borrowed, image: TEST_IMAGE, label: "test", lifetimeMs: 300_000, ...spec });
  onTestFinished(() => sandbox.close());
  return sandbox;
}

/** An empty folder that is deleted when the test ends. */
export function emptyFolder(prefix = "countersign-test-") {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), prefix)));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

type RunOptions = CallOptions & { cwd?: string; timeoutMs?: number; maxLines?: number; maxBytes?: number };

export function run(sandbox: Sandbox, command: string, { signal, onOutput, ...params }: RunOptions = {}) {
  const defaults = { timeoutMs: 100_000, maxLines: 2000, maxBytes: 50_000 };
  return sandbox.call("process.run", { command, ...defaults, ...params }, { signal, onOutput });
}
