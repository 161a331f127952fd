import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { jsonSchema } from "../../src/config/schema/json-schema.ts";

const text = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const committed = JSON.parse(text("schema/agent.schema.json"));
const accepts = new Ajv({ validateFormats: false, allowUnionTypes: true }).compile(committed);

test("the committed schema is current (npm run schema writes it)", () => {
  expect(committed).toEqual(jsonSchema());
});

test("it accepts the short forms", () => {
  accepts(parse("setup: make\npermission: ask\nasks: {park_after: 0, expire_after: 7d}\nbudget:"));
  expect(accepts.errors).toBeNull();
});

test.each(["modle: a/b", "permission: {bash: never}", "budget: {usd: 0}", "agent: {a: {mode: boss}}"])(
  "it refuses %j",
  (example) => {
    expect(accepts(parse(example))).toBe(false);
  },
);
