import { PERMISSIONS } from "../config/rules/read.ts";
import { builtinTools } from "../tools/registry.ts";

/** A tool's name is its permission, so an `always` for a tool with one of these would allow something else. */
export const RESERVED_NAMES: readonly string[] = [
  ...PERMISSIONS,
  ...builtinTools.map(({ name }) => name),
  "publish",
  "push",
];
