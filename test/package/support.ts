import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { tempFolder, writeFiles } from "../support/git.ts";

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
