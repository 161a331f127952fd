// How long one run's work on a large input keeps the worker's event loop from all the others.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { readResults } from "../src/run/proof/results/read.ts";
import { noEngine } from "../src/sandbox/engines/none.ts";
import { builtinTools, parseCall } from "../src/tools/registry.ts";
import { type ToolContext, ToolError } from "../src/tools/tool.ts";
import { createRedactor } from "../src/transcript/redact.ts";
import { secretsIn } from "../src/transcript/secret-scan.ts";
import type { Figure, Measure } from "./figure.ts";

const MIB = 2 ** 20;
const AT_MOST_MS = 250;

export const measure: Measure = async (workspace) => {
  writeFileSync(join(workspace, "bundle.js"), Buffer.alloc(5 * MIB, "var a = 1; "));
  writeFileSync(join(workspace, "lines.txt"), `${"x\n".repeat(3 * MIB)}last\n`);
  const spec = { workspace, borrowed: [], image: "", label: "bench", lifetimeMs: 600_000 };
  const sandbox = noEngine(process.env).start(spec);
  const { signal } = new AbortController();
  const context: ToolContext = { sandbox, signal, seen: new Map(), allows: () => true, progress() {} };
  const parse = (tool: string, input: object) =>
    parseCall(builtinTools, { type: "call", id: "1", tool, input: JSON.stringify(input) });
  async function edit(filePath: string, oldString: string): Promise<unknown> {
    const { tool, input } = parse("edit", { filePath, oldString, newString: "new" });
    await tool.needs(input, context);
    await tool.preview?.(input, context);
    return tool.run(input, context);
  }
  const script = parse("bash", { command: "a;".repeat(60_000) });
  const log = `TAP version 13\n${"ok 1 - it works\n".repeat(MIB / 4)}`;
  const change = Buffer.alloc(25 * MIB, "const a = b;\n");

  const cases: Record<string, () => Promise<unknown>> = {
    "An edit that matches nothing in a line of 5 MiB": () =>
      edit("bundle.js", "let b").catch((error) => error instanceof ToolError || Promise.reject(error)),
    "An edit of 3 million lines, with its preview": () => edit("lines.txt", "last"),
    "A script of 60,000 commands": () => script.tool.needs(script.input, context),
    "A test log of 4 MiB": () => readResults(log, []),
    "The secret scan of 25 MiB": () => secretsIn(createRedactor(["a dummy password"]), change),
  };
  const figures: Figure[] = [];
  try {
    for (const [name, work] of Object.entries(cases)) {
      const delay = monitorEventLoopDelay({ resolution: 1 });
      delay.enable();
      await sleep(10);
      await work();
      await sleep(10);
      delay.disable();
      figures.push({ name, value: delay.max / 1e6, unit: "ms", atMost: AT_MOST_MS });
    }
  } finally {
    await sandbox.close();
  }
  return figures;
};
