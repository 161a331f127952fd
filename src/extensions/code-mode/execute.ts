import { z } from "zod";
import type { CallResult } from "../../session/messages.ts";
import { defineTool, runtimeOf, type Tool, type ToolContext, ToolError, type ToolOutput } from "../../tools/tool.ts";
import { catalogueOf, type ServerTool } from "./catalogue.ts";
import description from "./execute.md?raw";
import type { Report } from "./protocol.ts";
import { type Script, startScript } from "./script.ts";

const MIB = 2 ** 20;
const LIMITS = {
  ms: 30_000,
  memoryBytes: 256 * MIB,
  logChars: 20_000,
  sentBytes: 4 * MIB,
  calls: 200,
  /** The calls' results, which all go into the journal. */
  receivedBytes: 32 * MIB,
  attachments: 10,
};
type Limits = typeof LIMITS;

const CALLS_NAMED = 20;

/** Code mode: one tool in place of many. The agent must still serve `tools` by name, since a script calls them so. */
export function executeTool(tools: readonly ServerTool[], limits: Partial<Limits> = {}): Tool {
  const { listings, advertised } = catalogueOf(tools);
  const bounds = { ...LIMITS, ...limits };
  return defineTool({
    name: "execute",
    description: `${description}\n${advertised}`,
    input: z.object({ code: z.string().min(1).max(MIB) }),
    permission: "execute",
    // One of its calls might.
    writes: true,
    // A script starts afresh after parking, and is given the journalled results of the calls that it has made.
    repeatable: true,
    innerLimits: { maxLines: MIB, maxBytes: MIB },
    title: () => "script",
    needs: async () => [{ permission: "execute", subject: "*", always: "*" }],
    preview: async ({ code }) => ({ form: "arguments", tool: "execute", text: code }),

    async run({ code }, context) {
      const { memoryBytes, logChars } = bounds;
      const job = { code, listings, now: runtimeOf(context).calledAt(), memoryBytes, logChars };
      const script = await startScript(job, bounds, context);
      try {
        return present(await serve(script, tools, bounds, context), bounds);
      } finally {
        await script.kill();
      }
    },
  });
}

interface Course {
  readonly logs: readonly string[];
  readonly results: readonly CallResult[];
  readonly ending: Extract<Report, { value: string } | { error: string }>;
}

/** Makes the script's calls, a round at a time, so that it sees their results in one order however long each takes. */
async function serve(
  script: Script,
  tools: readonly ServerTool[],
  limits: Limits,
  context: ToolContext,
): Promise<Course> {
  const logs: string[] = [];
  const results: CallResult[] = [];
  const failure = (error: string): Course => ({ logs, results, ending: { error } });
  for (let received = 0; ; ) {
    const report = await script.next();
    if ("log" in report) {
      logs.push(report.log);
      context.progress(`${report.log}\n`);
      continue;
    }
    if (!("calls" in report)) return { logs, results, ending: report };

    if (results.length + report.calls.length > limits.calls) return failure(`It may make ${limits.calls} calls.`);
    if (received > limits.receivedBytes) return failure(`Its calls returned over ${limits.receivedBytes / MIB} MiB.`);
    const calls = report.calls.map(({ tool, input }) => ({ tool: tools[tool]?.tool.name ?? "", parameters: input }));
    if (calls.some(({ tool }) => !tool)) return failure("It called a tool that is not in the catalogue.");
    const round = await runtimeOf(context).runBatch(calls, results.length);
    results.push(...round);
    received += Buffer.byteLength(JSON.stringify(round));
    script.settle(round.map(({ status, output }) => ({ failed: status === "error", output })));
  }
}

function present({ logs, results, ending }: Course, limits: Limits): ToolOutput {
  // The logs follow a failure as the call's output until then.
  if ("error" in ending) throw new ToolError(`The script failed. ${ending.error}${madeAlready(results)}`);
  const attachments = results.flatMap((result) => result.attachments ?? []);
  const failed = results.filter(({ status }) => status === "error").length;
  const sections = [
    ending.value || (logs.length === 0 && "The script returned nothing."),
    logs.length > 0 && `Logs:\n${logs.join("\n")}`,
    failed > 0 && `[${failed} of its ${results.length} calls failed.]`,
    attachments.length > limits.attachments &&
      `[Of ${attachments.length} files, the first ${limits.attachments} are attached.]`,
  ];
  return { output: sections.filter(Boolean).join("\n\n"), attachments: attachments.slice(0, limits.attachments) };
}

/** A corrected script would make them again. */
function madeAlready(results: readonly CallResult[]): string {
  const titles = results.filter(({ status }) => status === "completed").map(({ title }) => title);
  if (titles.length === 0) return "";
  const more = titles.length > CALLS_NAMED ? `, and ${titles.length - CALLS_NAMED} more` : "";
  return `\nThese calls had succeeded: ${titles.slice(0, CALLS_NAMED).join(", ")}${more}.`;
}
