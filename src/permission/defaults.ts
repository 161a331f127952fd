import type { Action, Rule } from "./rule.ts";

/** The permissions whose subjects are paths in the workspace. */
export const FILE_PERMISSIONS: readonly string[] = ["read", "edit"];

/** A file with one of these in its name shows what to fill in, and holds no real values. */
export const TEMPLATE_WORDS: readonly string[] = ["example", "sample", "template", "tmpl", "tpl", "dist"];

/** Code and prose, which may be about credentials and be named after them. */
export const SOURCE_EXTENSIONS: readonly string[] =
  "ts tsx mts cts js jsx mjs cjs vue svelte py rb php go rs java kt scala swift dart cs c cc cpp h hpp ex exs md mdx rst html css".split(
    " ",
  );

const ORDINARY_ENV_FILES = [
  ...TEMPLATE_WORDS.flatMap((word) => [`*.env.${word}`, `*.env.*.${word}`, `**/${word}.env`, `*.${word}.env`]),
  ...SOURCE_EXTENSIONS.flatMap((extension) => [`*.env.${extension}`, `*.env.*.${extension}`]),
];

/** The built-in rules. Every `ask` among them is a guard, which a catch-all does not lift. */
export function defaultRules(sandboxed: boolean, ownersHome = false): Rule[] {
  return [
    ...rules("allow", "*", ["*"], "What no other rule covers is allowed."),
    ...rules("ask", "network", ["*"], "A connection can carry the repository's contents out."),
    ...rules("ask", "doom_loop", ["*"], "The agent is repeating the same call."),
    ...rules("ask", "budget", ["*"], "The run has used up its budget."),
    ...rules("ask", "read", ["*.env", "*.env.*"], "Environment files often hold secrets."),
    ...rules("allow", "read", ORDINARY_ENV_FILES, "A template or a source file holds no real values."),
    ...rules(
      "ask",
      "read",
      ["**/.env.js", "**/.env.cjs", "**/.env.mjs"],
      "Some tools keep an environment's values in this file.",
    ),
    // The folders' own names are listed because a link of that name would supply their contents.
    ...rules(
      "ask",
      "edit",
      [".github", ".github/**"],
      "This folder holds the agent's own rules, and workflows that run with the repository's secrets.",
    ),
    ...rules(
      "ask",
      "edit",
      ["opencode.json", "opencode.jsonc", ".opencode", ".opencode/**"],
      "The agent would be changing its own configuration.",
    ),
    ...rules(
      "ask",
      "edit",
      ownersHome ? ["agent.yml", "agent.yaml"] : [],
      "This file holds the agent's rules for all of the owner's repositories.",
    ),
    ...(sandboxed
      ? rules("allow", "external_directory", ["*"], "Paths outside the workspace are still inside the sandbox.")
      : rules("ask", "external_directory", ["*"], "With no sandbox, this path is on the machine itself.")),
  ];
}

function rules(action: Action, permission: string, patterns: readonly string[], because: string): Rule[] {
  return patterns.map((pattern) => ({ permission, pattern, action, source: "defaults", because }));
}
