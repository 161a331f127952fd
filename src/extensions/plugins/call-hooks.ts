import { posix } from "node:path";
import { z } from "zod";
import type { CallPart } from "../../session/messages.ts";
import type { Tool } from "../../tools/tool.ts";
import type { Chain } from "./chain.ts";
import type { AgentHooks } from "./hooks.ts";
import { shellWord } from "./shell-word.ts";

const argsSchema = z.object({ args: z.record(z.string(), z.unknown()) });
const envSchema = z.object({ env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string().regex(/^[^\0]*$/)) });
const resultSchema = z.looseObject({ output: z.string() });
const statusSchema = z.object({ status: z.enum(["ask", "deny", "allow"]) });

type Args = Record<string, unknown>;

export function callHooks(chain: Chain, workspace: string): Pick<AgentHooks, "before" | "watched" | "objects"> {
  /** The variables are written into the command, so that the rules judge them, and an ask shows them, with it. */
  async function withEnvironment(args: Args, about: object): Promise<Args> {
    const cwd = posix.resolve(workspace, String(args.workdir ?? "."));
    const { env } = await chain.pass("shell.env", { ...about, cwd }, { env: {} }, envSchema);
    const words: string[] = [];
    for (const [name, value] of Object.entries(env)) {
      if (!chain.secrets.some((secret) => value.includes(secret))) words.push(`${name}=${shellWord(value)}`);
      else await chain.warn(`A plugin's variable ${name} is left out: no secret enters the sandbox.`);
    }
    if (words.length === 0 || typeof args.command !== "string") return args;
    return { ...args, command: `export ${words.join(" ")}\n${args.command}` };
  }

  return {
    async before(tool, call) {
      const about = aboutCall(tool, call);
      const written: Args = JSON.parse(call.input.trim() || "{}");
      const { args } = await chain.pass("tool.execute.before", about, { args: written }, argsSchema);
      const final = tool.name === "bash" ? await withEnvironment(args, about) : args;
      return final === written ? undefined : JSON.stringify(final);
    },

    watched: (tool, call) => ({
      ...tool,
      async run(args, context) {
        const result = await tool.run(args, context);
        // The receipt is made from titles and metadata, so those stay as they were.
        const shown = { title: tool.title(args), output: result.output, metadata: result.metadata ?? {} };
        const { output } = await chain.pass(
          "tool.execute.after",
          { ...aboutCall(tool, call), args },
          shown,
          resultSchema,
        );
        return { ...result, output };
      },
    }),

    async objects(call, { permission, subject }) {
      const about = { tool: call.tool, callID: call.id, type: permission, pattern: subject, title: subject };
      let denied = false;
      // A later plugin cannot take back an earlier one's denial.
      const noting = statusSchema.transform((output) => {
        denied ||= output.status === "deny";
        return output;
      });
      const { status } = await chain.pass("permission.ask", about, { status: "ask" }, noting);
      if (status === "allow") await chain.warn("A plugin's permission.ask said allow, which only a person can say.");
      return denied;
    },
  };
}

function aboutCall({ name }: Tool, { id }: CallPart): object {
  return { tool: name, callID: id };
}
