import { z } from "zod";
import description from "./plan-exit.md?raw";
import { defineTool, runtimeOf } from "./tool.ts";

export const planExit = defineTool({
  name: "plan_exit",
  description,
  input: z.object({ plan: z.string().optional() }),
  permission: "plan_exit",
  // The calls after it wait for the answer.
  writes: true,
  repeatable: true,
  title: () => "the plan",
  needs: async () => [{ permission: "plan_exit", subject: "*", always: "*" }],
  run: async ({ plan }, context) => ({ output: await runtimeOf(context).proposePlan(plan) }),
});
