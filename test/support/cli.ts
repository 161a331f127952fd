import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { commitFiles, git, tempFolder } from "./git.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** Runs the built command, with nothing of the test's environment but PATH. */
export function countersign(args: string[], { env = {}, ...options } = {}) {
  return execa(process.execPath, [CLI, ...args], {
    env: { PATH: process.env.PATH, ...env },
    extendEnv: false,
    reject: false,
    stdin: "ignore",
    ...options,
  });
}

/** A person's checkout, a scripted model, and `run` set up to use both without a sandbox. */
export async function localSetting(files = {}) {
  const [folder, data, model] = await Promise.all([tempFolder(), tempFolder(), startScriptedModel()]);
  onTestFinished(() => model.close());
  await git(folder, "init", "-q");
  await commitFiles(folder, { "README.md": "A project.\n", ...files });
  const env = {
    COUNTERSIGN_DATA: data,
    COUNTERSIGN_MODEL: "openai-compatible/scripted",
    COUNTERSIGN_SANDBOX: "none",
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: model.key,
  };
  return { folder, data, model, env, run: (...args: string[]) => countersign(["run", ...args], { env, cwd: folder }) };
}
