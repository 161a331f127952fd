// Usage: node scripts/build-action.mjs FOLDER
// Installs and builds a copy of this source in FOLDER, which exists only once that has succeeded.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { CHECKS_ONLY, installOnly, readJson, SERVER_ONLY } from "./action-packages.mjs";

const SOURCES = ["action", "queue", "scripts", "src", "package.json", "package-lock.json", "tsconfig.json"];

const source = fileURLToPath(new URL("..", import.meta.url));
const target = resolve(process.argv[2]);
const partial = mkdtempSync(`${target}-`);
try {
  for (const path of SOURCES) cpSync(join(source, path), join(partial, path), { recursive: true });
  const { dependencies, devDependencies } = readJson(source, "package.json");
  const isNeeded = (name) => !SERVER_ONLY.includes(name) && !CHECKS_ONLY.some((pattern) => pattern.test(name));
  installOnly(partial, Object.keys({ ...dependencies, ...devDependencies }).filter(isNeeded));
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: partial, stdio: "inherit" });
  renameSync(partial, target);
} catch (error) {
  console.error(`Countersign could not be built: ${error.message}`);
  console.error("A branch or commit needs npm and a package registry. A release tag needs neither.");
  process.exitCode = 1;
} finally {
  rmSync(partial, { recursive: true, force: true });
}
