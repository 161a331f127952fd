import { expect, test } from "vitest";
import { z } from "zod";
import { parseSchema } from "../../action/inputs.ts";
import { structuredOutput } from "../../src/tools/structured-output.ts";

const ok = { ok: { type: "boolean" } };
const holding = (a, more = {}) => ({ type: "object", properties: { a }, ...more });

test.each([
  [{ properties: ok, required: ["ok"] }, { ok: true }, { ok: "no" }],
  [{ type: "object", required: ["ok"] }, { ok: null }, {}],
  [{ type: "object", required: ["n"], additionalProperties: { type: "number" } }, { n: 1 }, { n: "1" }],
  [holding({ properties: ok, anyOf: [{ required: ["ok"] }, { required: ["why"] }] }), { a: { why: "" } }, { a: {} }],
  [holding({ minimum: 3 }), { a: 3 }, { a: 1 }],
  [holding({ items: { maxLength: 1 } }), { a: ["x"] }, { a: ["xx"] }],
  [holding({ type: "array", minItems: 1 }), { a: [0] }, { a: [] }],
  [holding({ $ref: "#/definitions/x" }, { definitions: { x: { type: "string" } } }), { a: "" }, { a: 1 }],
  [
    holding({ $ref: "#/$defs/x" }, { $schema: "http://json-schema.org/draft-07/schema#", $defs: { x: { enum: [1] } } }),
    { a: 1 },
    { a: 2 },
  ],
  [{ type: "object", properties: { items: { type: "string" }, pattern: true } }, { items: "" }, { items: 1 }],
])("the input schema %j takes %j, and not %j", async (schema, fitting, other) => {
  const { input } = structuredOutput(await parseSchema(JSON.stringify(schema)));
  expect([input.safeParse(fitting).data, input.safeParse(other).success]).toEqual([fitting, false]);
});

test.each([
  [{ anyOf: [{ required: ["ok"] }, { required: ["why"] }] }, {}],
  [{ oneOf: [{ required: ["ok"] }, { required: ["why"] }] }, { ok: true, why: "" }],
  [{ allOf: [{ required: ["ok"] }, { maxProperties: 1 }] }, { ok: true, why: "" }],
  [{ patternProperties: { "^x": { type: "string" } } }, { x: 1 }],
])("an object with %j reaches the provider as a plain object", async (more, other) => {
  const { input } = structuredOutput(await parseSchema(JSON.stringify({ type: "object", properties: ok, ...more })));
  expect(z.toJSONSchema(input, { io: "input" }).type).toBe("object");
  expect(input.parse({ value: { ok: true } })).toEqual({ ok: true });
  expect(input.safeParse({ value: other }).success).toBe(false);
});
