import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import type { Layer } from "../config/layer.ts";
import { parseOperator } from "../config/load.ts";
import { ENGINE_NAMES, type EngineName } from "../sandbox/sandbox.ts";
import { UsageError } from "./exit.ts";

/** The operator's layer: their file, and the variables that win over it. */
export async function readOperator(env: NodeJS.ProcessEnv): Promise<Layer> {
  const path = env.COUNTERSIGN_CONFIG?.trim();
  const unreadable = (cause: NodeJS.ErrnoException): never => {
    throw new UsageError(`COUNTERSIGN_CONFIG names ${path}, which cannot be read (${cause.code}).`, { cause });
  };
  return parseOperator({
    file: path ? { path, bytes: await readFile(path).catch(unreadable) } : undefined,
    model: env.COUNTERSIGN_MODEL?.trim() || undefined,
    image: env.COUNTERSIGN_IMAGE?.trim() || undefined,
    env,
    read(name) {
      const file = resolve(dirname(path ?? ""), name);
      return existsSync(file) ? readFileSync(file) : undefined;
    },
  });
}

/** The engine that a flag, or else COUNTERSIGN_SANDBOX, asks for. */
export function engineChoice(flag: string | undefined, env: NodeJS.ProcessEnv): EngineName | "auto" {
  const wanted = (flag ?? env.COUNTERSIGN_SANDBOX)?.trim().toLowerCase() || "auto";
  const choices = ["auto", ...ENGINE_NAMES] as const;
  const choice = choices.find((name) => name === wanted);
  if (!choice)
    throw new UsageError(`Set ${flag ? "--sandbox" : "COUNTERSIGN_SANDBOX"} to one of ${choices.join(", ")}.`);
  return choice;
}
