// The packages that the Action needs, and how to install only those from the lockfile.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Loaded from node_modules while the Action runs. Everything else that it uses is inside the bundle. */
export const RUN_TIME = [
  "@aws-sdk/credential-provider-node",
  "@octokit/rest",
  "@pydantic/genai-prices",
  "@silvia-odwyer/photon-node",
  "@vscode/ripgrep",
  "tree-sitter-bash",
  "turndown",
  "web-tree-sitter",
];

/** Left out of the bundle, and loaded only by the server. */
export const SERVER_ONLY = ["@electric-sql/pglite", "bullmq", "drizzle-orm", "ioredis", "pg", "probot"];

/** The development dependencies that only check and test. The others build the bundle or go into it. */
export const CHECKS_ONLY = [
  /^@(?:biomejs|copilotkit|types)\//,
  /^@modelcontextprotocol\/server-/,
  /^(?:ajv|ajv-formats|fast-check|playwright-core|pyright|typescript|vitest)$/,
];

export function readJson(folder, name) {
  return JSON.parse(readFileSync(join(folder, name), "utf8"));
}

/** Makes these the folder's only dependencies, and installs them and theirs at the locked versions. */
export function installOnly(folder, names, flags = []) {
  const { name, version, type, engines, imports } = readJson(folder, "package.json");
  const { packages } = readJson(folder, "package-lock.json");
  const dependencies = Object.fromEntries(names.map((each) => [each, packages[`node_modules/${each}`].version]));
  const manifest = { name, version, private: true, type, engines, imports, dependencies };
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);

  const quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  const exact = ["--ignore-scripts", "--no-bin-links", "--include=dev", "--include=optional", "--prefer-offline"];
  execFileSync("npm", ["ci", "--prefix", folder, ...exact, ...quiet, ...flags], { cwd: folder, stdio: "inherit" });
}
