import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MAX_INSTRUCTION_BYTES } from "../../src/config/instructions.ts";
import { LIMITS } from "../../src/config/limits.ts";
import { parseOperator } from "../../src/config/load.ts";
import { DEFAULTS, settingsSchema } from "../../src/config/schema/settings.ts";
import { defaultRules } from "../../src/permission/defaults.ts";

// The formatter pads table cells.
const page = readFileSync(new URL("../../docs/configuration.md", import.meta.url), "utf8").replace(/ +\|/g, " |");
const section = (heading) => page.split(`# ${heading}\n`)[1].split("\n#")[0];

function rows(shape, defaults, prefix = "") {
  return Object.entries(shape).flatMap(([key, schema]) => {
    const bare = schema.unwrap?.().unwrap();
    const inner = (bare?.out ?? bare)?.shape;
    if (inner && !schema.description) return rows(inner, defaults[key] ?? {}, `${prefix}${key}.`);
    const value = String(defaults[key] ?? "");
    return `| \`${prefix}${key}\` | ${value ? `\`${value}\`` : "none"} | ${schema.description} |`;
  });
}

test("the table of keys is the schema's", () => {
  expect(section("Keys").match(/^\| `.*/gm)).toEqual(rows(settingsSchema.shape, DEFAULTS));
});

test("the examples load without a warning", () => {
  const examples = [...page.matchAll(/```yaml\n([^`]*)```/g)].map((match) => Buffer.from(match[1]));
  expect(examples).not.toEqual([]);
  for (const bytes of examples) expect(parseOperator({ file: { path: "example", bytes } }).warnings).toEqual([]);
});

test("every guard is listed", () => {
  for (const { permission, pattern } of defaultRules(false).filter((rule) => rule.action === "ask")) {
    const row = section("Guards")
      .split("\n")
      .find((line) => line.startsWith("|") && line.includes(`\`${permission}\``));
    expect(row).toContain(`\`${pattern}\``);
  }
});

test("the limits are the real ones", () => {
  const { warnings: _, ...limits } = LIMITS;
  for (const limit of Object.entries(limits).map(([name, most]) =>
    /bytes$/i.test(name) ? `${most / 1024} KiB` : most,
  )) {
    expect(section("Errors and limits")).toContain(`| ${limit} |`);
  }
  expect(section("Instructions")).toContain(`${MAX_INSTRUCTION_BYTES / 1024} KiB`);
});
