import { posix } from "node:path";
import { z } from "zod";
import { fileNeeds, judgedFile } from "../../tools/host.ts";
import { defineTool, type Tool, ToolError } from "../../tools/tool.ts";
import { ServerFault } from "./connection.ts";
import description from "./lsp.md?raw";
import { linesOf, type Position } from "./messages.ts";
import { OPERATIONS, type Operation, operate } from "./operations.ts";
import type { Servers } from "./servers.ts";

const input = z.object({
  operation: z.enum(OPERATIONS),
  filePath: z.string().min(1),
  line: z.int().min(1).optional(),
  character: z.int().min(1).optional(),
  query: z.string().optional(),
});
type Input = z.output<typeof input>;

const WITHOUT_POSITION: readonly Operation[] = ["documentSymbol", "workspaceSymbol"];

export function lspTool(servers: Servers): Tool {
  return defineTool({
    name: "lsp",
    description,
    input,
    permission: "lsp",
    writes: false,
    title: ({ operation, filePath, line }) => `${operation} ${filePath}${line ? `:${line}` : ""}`,
    needs: async (call, context) => [
      { permission: "lsp", subject: "*", always: "*" },
      ...(await fileNeeds("read", call, context)),
    ],

    async run(call, context) {
      const path = judgedFile(call);
      if (!path) throw new ToolError(`${call.filePath} is a folder. Name a source file in it.`);
      if (posix.isAbsolute(path)) throw new ToolError(`${path} is outside the workspace. Use grep and read.`);
      let fault: ServerFault | undefined;
      let answered = false;
      for (const program of await servers.for(path, context)) {
        try {
          const output = await servers.use(program, [path], context, (server, texts) => {
            const text = texts.get(path);
            if (text === undefined) throw new ToolError(`${path} is missing or too large. Find the file with glob.`);
            return operate(call.operation, {
              server,
              context,
              path,
              position: positionIn(text, call),
              query: call.query,
            });
          });
          if (output) return { output };
          answered = true;
        } catch (error) {
          if (!(error instanceof ServerFault)) throw error;
          fault = error;
        }
      }
      if (answered) return { output: "[Nothing was found. Any files hidden by the read rules are left out.]" };
      throw new ToolError(`${fault?.message ?? `No language server is installed for ${path}.`} Use grep and read.`);
    },
  });
}

function positionIn(text: string, { operation, filePath, line, character }: Input): Position | undefined {
  if (WITHOUT_POSITION.includes(operation)) return undefined;
  if (!line || !character) throw new ToolError(`${operation} needs line and character, both counted from 1.`);
  const lines = linesOf(text);
  const length = lines[line - 1]?.length;
  if (length === undefined) throw new ToolError(`${filePath} has no line ${line}. Read it to find the place.`);
  if (character > length + 1) throw new ToolError(`Line ${line} has only ${length} characters. Point at a name in it.`);
  return { line: line - 1, character: character - 1 };
}
