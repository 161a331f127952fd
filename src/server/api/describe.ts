// The pieces that the routes' descriptions share.
import { z } from "@hono/zod-openapi";
import { problem } from "../../client/shapes.ts";

interface Json<Schema> {
  description: string;
  content: { "application/json": { schema: Schema } };
}

export const name = z.string().regex(/^[\w-]{1,100}$/, "Give an id as the API gave it.");
export const sessionParams = z.object({ id: name });

export function json<Schema extends z.ZodType>(description: string, schema: Schema): Json<Schema> {
  return { description, content: { "application/json": { schema } } };
}

export const refusals = {
  400: json("The request is malformed.", problem),
  401: json("The token is missing or wrong.", problem),
};

export const sessionRefusals = {
  ...refusals,
  404: json("There is no such session, or it has nothing of that id.", problem),
  503: json("The session awaits its upgrade by a worker.", problem),
};

export const writeHeaders = z.object({
  "idempotency-key": z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe("A request that repeats a key is carried out once."),
});
