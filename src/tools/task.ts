import { z } from "zod";
import description from "./task.md?raw";
import { defineTool, runtimeOf, type Tool } from "./tool.ts";

export function taskTool(subagents: readonly { name: string; description: string }[]): Tool {
  return defineTool({
    name: "task",
    description: [description.trim(), ...subagents.map((agent) => `- ${agent.name}: ${agent.description}`)].join("\n"),
    input: z.object({
      description: z.string(),
      prompt: z.string(),
      subagent_type: z.string().min(1),
      task_id: z.string().optional(),
      command: z.string().optional(),
    }),
    permission: "task",
    writes: false,
    repeatable: true,
    title: (input) => `${input.subagent_type}: ${input.description}`,
    needs: async ({ subagent_type: agent }) => [{ permission: "task", subject: agent, always: agent }],

    async run({ subagent_type: agent, task_id, ...task }, context) {
      const { id, answer } = await runtimeOf(context).delegate({ ...task, agent, resume: task_id || undefined });
      return { output: `task_id: ${id}\n\n${answer}`, metadata: { child: id } };
    },
  });
}
