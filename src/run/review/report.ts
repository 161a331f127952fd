import { z } from "zod";
import { concludingTool } from "../../tools/structured-output.ts";
import type { Tool } from "../../tools/tool.ts";
import description from "./report-review.md?raw";

export const SEVERITIES = ["high", "medium", "low"] as const;

const finding = z.object({
  path: z.string().min(1).max(1_000),
  line: z.int().min(1),
  startLine: z.int().min(1).optional(),
  severity: z.enum(SEVERITIES),
  body: z.string().trim().min(1).max(4_000),
  suggestion: z.string().max(10_000).optional(),
});

export const reportSchema = z.object({
  summary: z.string().max(8_000),
  findings: z.array(finding).max(30),
  fixed: z.array(z.string()).max(100).optional(),
});

export type Finding = z.infer<typeof finding>;
export type Report = z.infer<typeof reportSchema>;

export function reportTool(): Tool {
  return concludingTool("report_review", description, reportSchema);
}
