import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { analyseShell } from "../permission/shell/analyse.ts";
import description from "./bash.md?raw";
import { bashNeeds } from "./bash-needs.ts";
import { callHost } from "./host.ts";
import { roomIn } from "./limits.ts";
import { defineTool, ToolError } from "./tool.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
const NO_SUCH_PROGRAM =
  "Nothing was run: apply_patch is not a program. Send one patch as the whole command, in a heredoc that opens with apply_patch <<'EOF', and run other commands in a call of their own.";

export const bash = defineTool({
  name: "bash",
  description,
  input: z.object({
    command: z.string().min(1),
    timeout: z.int().min(1).optional(),
    workdir: z.string().optional(),
    description: z.string().optional(),
  }),
  permission: "bash",
  writes: true,
  title: ({ command }) => command,
  async needs({ command, workdir }, context) {
    if (await appliesPatch(command)) throw new ToolError(NO_SUCH_PROGRAM);
    return bashNeeds(command, workdir, context);
  },
  preview: async ({ command, workdir }) => ({ form: "command", text: command, workdir }),

  async run({ command, timeout = DEFAULT_TIMEOUT_MS, workdir }, context) {
    // The command starts in the folder that the rules judged, which `link/..` taken as text would not be.
    const cwd = workdir ? (await callHost(context, "file.resolve", { path: workdir })).path : undefined;
    const { exitCode, timedOut, output, savedTo } = await callHost(context, "process.run", {
      command,
      cwd,
      timeoutMs: timeout,
      ...roomIn(context.limits),
    });
    const parts = [
      savedTo && `[Only the end is shown. Use read or grep on ${savedTo} for the rest.]`,
      // Some projects force colours, which can be most of the output.
      stripVTControlCharacters(output).trimEnd(),
      timedOut ? `[Stopped after ${timeout} ms. If it needs longer, raise timeout.]` : describeExit(exitCode),
    ];
    return { output: parts.filter(Boolean).join("\n"), metadata: { exitCode } };
  },
});

/** A patch by itself has become a call of `apply_patch` by now. Among other commands, they would run without it. */
async function appliesPatch(command: string): Promise<boolean> {
  if (!command.includes("*** Begin Patch")) return false;
  return (await analyseShell(command, "")).commands.some(({ subject }) => /^apply_?patch\b/.test(subject));
}

function describeExit(exitCode: number | null): string {
  return exitCode === null ? "[Ended by a signal.]" : `[Exit code ${exitCode}]`;
}
