import Ajv from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { MAX_INSTRUCTION_BYTES } from "../../src/config/instructions.ts";
import { LIMITS } from "../../src/config/limits.ts";
import { PERMISSIONS } from "../../src/config/rules/read.ts";
import { jsonSchema } from "../../src/config/schema/json-schema.ts";
import { DEFAULTS, settingsSchema } from "../../src/config/schema/settings.ts";
import { defaultRules } from "../../src/permission/defaults.ts";
import { load, operatorOf } from "../config/support.ts";
import { codeIn, nodesOf, section, tableRows } from "./manual.ts";

const PAGE = "docs/configuration.md";
const firstColumn = (page, heading) => tableRows(section(page, heading)).flatMap(([names]) => codeIn(names));

function shown(key, value) {
  if (key === "memory" || key === "disk") return `${value / 2 ** 30}g`;
  return value.constructor === Object ? Object.keys(value).join() : String(value);
}

function rows(shape, defaults, prefix = "") {
  return Object.entries(shape).flatMap(([key, schema]) => {
    const bare = schema.unwrap?.().unwrap();
    const inner = (bare?.out ?? bare)?.shape;
    if (inner && !schema.description) return rows(inner, defaults[key] ?? {}, `${prefix}${key}.`);
    const value = shown(key, defaults[key] ?? "");
    return `| \`${prefix}${key}\` | ${value ? `\`${value}\`` : "none"} | ${schema.description} |`;
  });
}

test("the table of keys is the schema's", () => {
  expect(section(PAGE, "Keys").match(/^\| `.*/gm)).toEqual(rows(settingsSchema.shape, DEFAULTS));
});

const accepts = new Ajv({ validateFormats: false, allowUnionTypes: true }).compile(jsonSchema());
// The YAML in the Action's reference is part of a workflow.
const examples = nodesOf("code").filter(({ lang, page }) => lang === "yaml" && page !== "docs/action-reference.md");
const env = {
  GATEWAY_KEY: "a-gateway-key",
  SEARCH_KEY: "a-search-key",
  TRACKER_TOKEN: "a-tracker-token",
  NPM_TOKEN: "an-npm-token",
};

test.each(examples.map(({ page, position, value }) => [page, position.start.line, value]))(
  "the example at %s:%i loads without a warning",
  async (_page, _line, text) => {
    const { warnings } = text.startsWith("# The operator's file")
      ? await load({}, { operator: operatorOf(text, { env }) })
      : await load({ ".github/agent.yml": text });
    expect(warnings).toEqual([]);
    accepts(parse(text));
    expect(accepts.errors).toBeNull();
  },
);

test("the keys that describe a model are the schema's", () => {
  const { properties } = jsonSchema().properties.models.anyOf[0].additionalProperties.anyOf[0];
  expect(firstColumn("docs/models.md", "Describing a model")).toEqual(Object.keys(properties));
});

test("the built-in agents are listed", async () => {
  const { config } = await load({});
  expect(firstColumn("docs/agents.md", "Agents")).toEqual([...config.agents.keys()]);
});

test("the permissions are listed", () => {
  expect(firstColumn("docs/permissions.md", "Names").sort()).toEqual(PERMISSIONS.toSorted());
});

test("every guard is listed", () => {
  const listed = tableRows(section("docs/permissions.md", "Guards"));
  for (const { permission, pattern } of defaultRules(false, true).filter((rule) => rule.action === "ask")) {
    const [, patterns] = listed.find(([names]) => codeIn(names).includes(permission));
    expect(codeIn(patterns)).toContain(pattern);
  }
});

test("the limits are the real ones", () => {
  const { warnings: _, ...limits } = LIMITS;
  for (const limit of Object.entries(limits).map(([name, most]) =>
    /bytes$/i.test(name) ? `${most / 1024} KiB` : most,
  )) {
    expect(section(PAGE, "Errors and limits")).toContain(`| ${limit} |`);
  }
  expect(section(PAGE, "Instructions")).toContain(`${MAX_INSTRUCTION_BYTES / 1024} KiB`);
});

test.each([
  ["docs/mcp.md", "Keys", "mcp"],
  ["docs/language-servers.md", "Choosing them", "lsp"],
])("%s lists exactly the fields of an entry", (page, heading, key) => {
  const fieldsIn = (schema) =>
    schema.properties
      ? Object.keys(schema.properties)
      : (schema.anyOf ?? [schema.additionalProperties ?? []].flat()).flatMap(fieldsIn);
  const lastTable = section(page, heading)
    .split("\n\n")
    .findLast((block) => block.trim().startsWith("|"));
  const documented = tableRows(lastTable).flatMap(([names]) => codeIn(names));
  expect(documented.sort()).toEqual(fieldsIn(jsonSchema().properties[key]).sort());
});
