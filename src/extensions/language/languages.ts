import { SandboxError } from "../../sandbox/sandbox.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { Extension, Surroundings } from "../extension.ts";
import { Formatters } from "./formatters.ts";
import { PATIENCE } from "./limits.ts";
import { lspTool } from "./lsp.ts";
import { watchErrors } from "./new-errors.ts";
import { Programs } from "./programs.ts";
import { Servers } from "./servers.ts";
import { FORMATTERS, SERVERS } from "./well-known.ts";

/** Language servers and formatters. No fault of theirs fails an edit. */
export function languages({ config, warn }: Surroundings, patience = PATIENCE): Required<Omit<Extension, "hooks">> {
  const servers = new Servers(new Programs("language server", config.lsp, SERVERS, warn), patience, warn);
  const formatters = new Formatters(new Programs("formatter", config.formatter, FORMATTERS, warn), patience, warn);
  const tools = config.lsp ? [lspTool(servers)] : [];

  async function spared<T>(work: Promise<T>, { signal }: ToolContext): Promise<T | undefined> {
    try {
      return await work;
    } catch (error) {
      if (signal.aborted || error instanceof SandboxError) throw error;
      await warn(`An edit was not checked or formatted: ${(error as Error).message}`);
      return undefined;
    }
  }

  return {
    // A server runs the repository's code, and without a sandbox nothing would keep that from writing.
    tools: async ({ readOnly, sandbox }) => (readOnly && sandbox.engine === "none" ? [] : tools),

    async watchEdit({ paths, approved, created }, context) {
      const newErrors = await spared(watchErrors(servers, paths, context), context);
      return async () => {
        const formatted = approved ? undefined : await spared(formatters.format({ paths, created }, context), context);
        const errors = newErrors && (await spared(newErrors(), context));
        return { notes: [...(formatted?.notes ?? []), ...(errors ?? [])], seen: formatted?.seen ?? {} };
      };
    },

    close: () => servers.close(),
  };
}
