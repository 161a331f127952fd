import { z } from "zod";
import { concludingTool } from "../../tools/structured-output.ts";

export const triageReport = z.object({
  summary: z.string().trim().min(1).describe("One to three sentences: what it changes or reports, and why."),
  risk: z.enum(["low", "medium", "high"]),
  labels: z.array(z.string()).describe("The few of the given labels that clearly fit. None is fine."),
  missingTests: z.boolean().optional().describe("True if behaviour changes and no test shows it."),
  missingDescription: z
    .boolean()
    .optional()
    .describe("True if the text does not say why or, for a fault, how to reproduce it."),
  duplicates: z.array(z.int()).optional().describe("Those of the candidates, if any were given, that say the same."),
});

export const duplicatesReport = z.object({
  duplicates: z.array(z.int()).describe("The numbers of the candidates that do the same. Often empty."),
});

export const reportTriage = concludingTool("report_triage", "End the triage with its result.", triageReport);
export const reportDuplicates = concludingTool("report_duplicates", "End with your verdict.", duplicatesReport);
