import type { z } from "zod";
import { isMapping, type Located } from "./formats/located.ts";
import { EMPTY_LAYER, type Layer, present } from "./layer.ts";
import { ConfigError, describeProblem, quote } from "./problems.ts";
import { readRules } from "./rules/read.ts";
import { RECIPE_KEYS } from "./schema/environment.ts";
import { misplacedServers } from "./schema/mcp.ts";
import { OPERATOR_KEYS, settingsSchema } from "./schema/settings.ts";

/** One of our own files, in which an unknown key is an error. */
export function layerFromTree(file: string, root: Located, owner: "operator" | "owner" | "repository"): Layer {
  const misplaced = [...root.children].filter(([key]) => owner !== "operator" && OPERATOR_KEYS.includes(key));
  if (misplaced.length > 0) {
    const fix = "Remove it, or ask the operator to put it in the file that COUNTERSIGN_CONFIG names.";
    throw new ConfigError(
      misplaced.map(([key, { line }]) => ({
        file,
        line,
        message: `Only the operator can set "${key}". ${fix}`,
      })),
    );
  }
  const remote = owner === "operator" ? [] : misplacedServers(file, root);
  if (remote.length > 0) throw new ConfigError(remote);
  const parsed = settingsSchema.safeParse(root.value ?? {});
  if (!parsed.success) {
    const problems = parsed.error.issues.flatMap((issue) => explain(issue, root));
    throw new ConfigError(problems.sort((a, b) => a.line - b.line).map((found) => ({ file, ...found })));
  }

  const own = readRules(file, root.children.get("permission"));
  const ceiling = readRules(file, root.children.get("limits")?.children.get("permission"));
  const { permission: _, agent, command, ...settings } = parsed.data;
  const agents = [...(root.children.get("agent")?.children ?? [])].map(([name, node]) => {
    const { top_p: topP, permission: _, ...fields } = agent?.[name] ?? {};
    const reading = readRules(file, node.children.get("permission"));
    return { reading, change: { ...present({ ...fields, topP }), name, permission: reading.rules } };
  });
  const readings = [own, ceiling, ...agents.map(({ reading }) => reading)];
  const problems = readings.flatMap((reading) => reading.problems);
  if (problems.length > 0) throw new ConfigError(problems);
  const warnings = readings.flatMap((reading) => reading.warnings).map(describeProblem);
  const written = { settings, rules: own.rules, agents: agents.map(({ change }) => change) };
  const placeOf = (...key: string[]): string =>
    `${file}:${key.reduce((node, name) => node.children.get(name) ?? node, root).line}`;
  return {
    ...EMPTY_LAYER,
    ...written,
    files: [{ ...written, ofRepository: owner === "repository", placeOf }],
    sources: Object.fromEntries(RECIPE_KEYS.filter((key) => settings[key] != null).map((key) => [key, placeOf(key)])),
    ceiling: ceiling.rules,
    commands: Object.entries(command ?? {}).flatMap(([name, fields]) =>
      fields ? [{ ...present(fields), template: fields.template, name: name.toLowerCase() }] : [],
    ),
    warnings,
  };
}

/** A layer of one setting, from the variable or option called `source`. A blank value sets nothing. */
export function layerFromValue(source: string, key: "model" | "image" | "default_agent", value = ""): Layer {
  const parsed = settingsSchema.safeParse(value.trim() ? { [key]: value } : {});
  if (parsed.success)
    return { ...EMPTY_LAYER, settings: parsed.data, sources: parsed.data.image ? { image: source } : {} };
  throw new ConfigError(
    parsed.error.issues.map(({ message }) => ({ file: source, message: `It cannot be ${quote(value)}. ${message}` })),
  );
}

function explain(issue: z.core.$ZodIssue, root: Located): { line: number; message: string }[] {
  // A shorthand is checked in its long form, so the issue's path may go further than the file does.
  let node = root;
  const path: string[] = [];
  for (const key of issue.path.map(String)) {
    const child = node.children.get(key);
    if (!child) break;
    node = child;
    path.push(/^\w{1,40}$/.test(key) ? key : quote(key));
  }
  if (issue.code === "unrecognized_keys") {
    const messages = issue.message.split("\n");
    return issue.keys.map((key, index) => ({
      line: (node.children.get(key) ?? node).line,
      message: messages[index] ?? issue.message,
    }));
  }
  if (issue.code === "invalid_key") return [{ line: node.line, message: `${path.join(".")}: ${issue.message}` }];
  if (path.length < issue.path.length && isMapping(node)) {
    return [{ line: node.line, message: `${path.join(".")} has no ${String(issue.path.at(-1))}. ${issue.message}` }];
  }
  const message = `${path.join(".") || "The file"} cannot be ${describeValue(node.written ?? node.value)}. ${issue.message}`;
  return [{ line: node.line, message }];
}

function describeValue(value: unknown): string {
  if (value === null) return "empty";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a map";
  return typeof value === "string" ? quote(value) : String(value);
}
