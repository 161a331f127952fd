import { z } from "zod";
import { TASK_STATUSES } from "../session/task-ending.ts";
import description from "./report-task.md?raw";
import { concludingTool } from "./structured-output.ts";
import type { Tool } from "./tool.ts";

const input = z.object({
  status: z.enum(TASK_STATUSES),
  title: z
    .string()
    .optional()
    .describe("Of the whole pull request: imperative, at most 72 characters. Repeat its title if that still fits."),
  report: z.string().describe("Markdown"),
  commit: z.string().optional().describe("The commit message for this task's changes: a subject, then why."),
  replies: z
    .array(z.object({ thread: z.coerce.number(), text: z.string() }))
    .optional()
    .describe("For each review thread that you dealt with or disagree with: its `thread`, and a short reply."),
});

export type TaskReport = z.infer<typeof input>;

export const reportTask: Tool = {
  ...concludingTool("report_task", description, input),
  repeatable: true,
  title: () => "the report",
};
