import { cpSync, existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { execa } from "execa";
import { CHECKS_ONLY, readJson } from "../../scripts/action-packages.mjs";
import { git, tempFolder, writeFiles } from "../support/git.ts";

/** What an operator must add to the example file. */
export const REQUIRED = {
  APP_ID: "1",
  PRIVATE_KEY: "dummy-private-key",
  WEBHOOK_SECRET: "dummy-webhook-secret",
  POSTGRES_PASSWORD: "dummypostgres",
  REDIS_PASSWORD: "dummyredis",
  DOCKER_GID: "999",
  COUNTERSIGN_MODEL: "openai/gpt-5",
};

/** `docker compose config`, with these settings after the example file's. It speaks to no engine. */
export function composeConfig(settings) {
  const home = tempFolder();
  const lines = Object.entries(settings).map(([name, value]) => `${name}='${value}'\n`);
  writeFiles(home, { ".env": readFileSync(".env.example", "utf8") + lines.join("") });
  const { DOCKER_COMPOSE, DOCKER_HOST } = process.env;
  const args = ["--file=compose.yml", `--env-file=${join(home, ".env")}`, "config", "--format=json"];
  return execa(DOCKER_COMPOSE, args, { env: { HOME: home, DOCKER_HOST }, extendEnv: false });
}

export async function composeServices(settings) {
  return JSON.parse((await composeConfig({ ...REQUIRED, ...settings })).stdout).services;
}

export async function npmSetting(name: string) {
  return (await execa("npm", ["config", "get", name])).stdout;
}

/**
 * Copies the checkout as it is now, with two changes that spare its installs most of their work. It does not depend
 * on the linter and the test tools, and its lockfile has each tarball's address, so npm reads no lists of versions.
 */
export async function copySource(folder: string) {
  const paths = git(".", "ls-files", "--cached", "--others", "--exclude-standard").split("\n");
  for (const path of paths.filter((each) => existsSync(each))) cpSync(path, join(folder, path));

  const [manifest, lock] = [readJson(".", "package.json"), readJson(".", "package-lock.json")];
  for (const name of Object.keys(manifest.devDependencies)) {
    const builds = name === "typescript" || name.startsWith("@types/");
    if (!builds && CHECKS_ONLY.some((pattern) => pattern.test(name))) delete manifest.devDependencies[name];
  }
  const registry = (await npmSetting("registry")).replace(/\/$/, "");
  for (const [path, entry] of Object.entries(lock.packages).filter(([path]) => path !== "")) {
    const name = entry.name ?? path.split("node_modules/").at(-1);
    entry.resolved = `${registry}/${name}/-/${basename(name)}-${entry.version}.tgz`;
  }
  writeFiles(folder, { "package.json": JSON.stringify(manifest), "package-lock.json": JSON.stringify(lock) });
  return folder;
}
