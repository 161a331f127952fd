import { join } from "node:path";
import { z } from "zod";
import { remainingMs } from "../../../agent/budget.ts";
import { LIMITS } from "../../../config/limits.ts";
import type { Environment } from "../../../environment/environment.ts";
import { describeEnding, hasFailed } from "../../../session/proof.ts";
import { defineTool, type Tool, type ToolContext, ToolError } from "../../../tools/tool.ts";
import { removeFolder } from "../../folder.ts";
import type { Job } from "../../job.ts";
import type { FullCheck } from "../../proof/compare.ts";
import { checkWorkspace } from "../../rehearse.ts";
import type { CommandResult } from "../../setup/commands.ts";
import { actionOn, closedRegistries, readRecipe } from "./recipe.ts";

const PASSED_OUTPUT_CHARS = 1_000;

/** Lets the model try its file in a fresh sandbox. The hosts that this needs are asked for like a command's. */
export function tryEnvironmentTool(job: Job, path: string): Tool {
  async function askFor(hosts: readonly string[]): Promise<void> {
    const open = hosts.filter((host) => actionOn(job, host) === "ask");
    if (open.length > 0)
      await job.session.record({ type: "hosts.wanted", hosts: open, command: `Build the environment of ${path}` });
  }

  async function build(environment: Environment, { signal, progress }: ToolContext): Promise<FullCheck[]> {
    const folder = join(job.folder, "trial");
    const refused = new Set<string>();
    const finished = (result: CommandResult): void => {
      for (const host of result.refused ?? []) refused.add(host);
    };
    const options = { folder, signal, limitMs: Math.max(remainingMs(job), 1), watcher: { output: progress, finished } };
    try {
      const checks = await checkWorkspace({ ...job, environment }, options);
      await askFor([...refused]);
      return checks;
    } finally {
      await removeFolder({ folder, log: job.log });
    }
  }

  return defineTool({
    name: "try_environment",
    description: `Builds the environment that your ${path} describes on a clean checkout, in a fresh sandbox, and runs its checks.`,
    input: z.object({}),
    permission: "try_environment",
    // It changes nothing here, but two trials must not run at once.
    writes: true,
    repeatable: true,
    title: () => "the environment",
    needs: async () => [],
    async run(_, context) {
      const file = await context.sandbox.call("file.load", { path, maxBytes: LIMITS.bytes }, context);
      if (file.kind !== "file") throw new ToolError(`Write ${path} first, within ${LIMITS.bytes / 1024} KiB.`);
      const recipe = await readRecipe(job, path, Buffer.from(file.base64, "base64"));
      if ("problem" in recipe) throw new ToolError(`${path} cannot be used. ${recipe.problem}`);
      const closed = closedRegistries(job, recipe);
      await askFor(closed);
      if (closed.length > 0)
        throw new ToolError(`Nothing ran: images from ${closed.join(", ")} need an approval. Official images do not.`);

      const results = await build(recipe, context).catch((error: Error) => {
        context.signal.throwIfAborted();
        throw new ToolError(`The environment could not be built. ${error.message}`);
      });
      const verdict = results.some(hasFailed) ? "The environment does not work yet." : "Every command passed.";
      return { output: [...results.map(describe), verdict].join("\n\n") };
    },
  });
}

function describe(result: FullCheck): string {
  const failed = hasFailed(result);
  const output = failed ? result.output : result.output.slice(-PASSED_OUTPUT_CHARS).toWellFormed();
  return `${result.phase}: $ ${result.command}\n${output.trimEnd()}\n[It ${failed ? describeEnding(result) : "passed"}.]`;
}
