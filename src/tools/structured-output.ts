import { z } from "zod";
import type { Json } from "../session/messages.ts";
import { defineTool, type Tool } from "./tool.ts";

/** A tool that ends the run, whose arguments are its result. */
export function concludingTool<Input>(name: string, description: string, input: z.ZodType<Input>): Tool {
  return defineTool({
    name,
    description,
    input,
    permission: name,
    writes: false,
    concludes: true,
    title: () => "the result",
    needs: async () => [],
    run: async (result) => ({ output: "Received.", metadata: { result: result as Json } }),
  });
}

/** Throws when the schema is none that we can check. Providers take only an object, so anything else is wrapped. */
export function structuredOutput(schema: { readonly [key: string]: Json | undefined }): Tool {
  const shape = z.fromJSONSchema(schema as z.core.JSONSchema.JSONSchema);
  const input = schema.type === "object" ? shape : z.object({ value: shape }).transform(({ value }) => value);
  const description =
    "End your work by calling this with the result. If you changed files, call report_task in the same reply.";
  return { ...concludingTool("StructuredOutput", description, input), keepsNulls: true };
}
