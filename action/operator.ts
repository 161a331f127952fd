import { existsSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { UsageError } from "../src/cli/exit.ts";
import type { SourceFile } from "../src/config/formats/source.ts";
import type { Layer } from "../src/config/layer.ts";
import { parseOperator } from "../src/config/load.ts";
import type { Mirror } from "../src/git/types.ts";
import { setting } from "../src/model/settings.ts";
import { tipOf } from "../src/run/publish/branches.ts";

export interface OperatorSource {
  /** The input `config`. */
  readonly config: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  readonly mirror: Mirror;
  readonly defaultBranch: string;
  /** Whether the checkout may be a pull request's. */
  readonly concernsChange: boolean;
}

/** The workflow is the operator, and the input `config` is its file. */
export async function readWorkflowOperator(source: OperatorSource): Promise<Layer> {
  const { env } = source;
  const layer = parseOperator({
    file: await operatorFile(source),
    model: setting(env, "COUNTERSIGN_MODEL"),
    image: setting(env, "COUNTERSIGN_IMAGE"),
    env,
    read(path) {
      if (isAbsolute(path) && inWorkspace(path, env) === undefined) return readIfThere(path);
      throw new UsageError(`In the input \`config\`, {file:${path}} must be an absolute path outside the checkout.`);
    },
  });
  // A warm wait costs runner minutes, and the answer starts a job anyway.
  const asks = { ...layer.settings.asks, park_after: layer.settings.asks?.park_after ?? 0 };
  return { ...layer, settings: { ...layer.settings, asks } };
}

/**
 * The operator's file reads the job's secrets and sets the limits. So a path in the workspace means the default
 * branch's file, and the checkout is read only for one that an earlier step made where no pull request is involved.
 */
async function operatorFile(source: OperatorSource): Promise<SourceFile | undefined> {
  const { config, env, mirror, defaultBranch, concernsChange } = source;
  if (config === undefined) return undefined;
  const path = config.trim();
  if (/\n|:\s|^\{/.test(path)) return { path: "The input config", bytes: Buffer.from(config) };

  const inside = inWorkspace(path, env);
  const tip = inside && (await tipOf(mirror, defaultBranch));
  const committed = inside && tip ? await mirror.files(tip).read(inside) : undefined;
  const distrusted = inside !== undefined && concernsChange;
  const onRunner = resolve(env.GITHUB_WORKSPACE ?? "", path);
  const bytes = committed ?? (distrusted ? undefined : readIfThere(onRunner));
  if (bytes) return { path, bytes };
  const problem = distrusted
    ? `is not on ${defaultBranch}. The checkout is not read here, since a pull request's author may have written it`
    : isFolder(onRunner)
      ? "is a folder"
      : "does not exist";
  throw new UsageError(
    `The input \`config\` names ${path}, which ${problem}. Commit the file, or give the YAML itself.`,
  );
}

/** The path from the workspace's root, unless it leads elsewhere. */
function inWorkspace(path: string, env: NodeJS.ProcessEnv): string | undefined {
  const workspace = resolve(env.GITHUB_WORKSPACE ?? "");
  const inside = relative(workspace, resolve(workspace, path));
  return inside.split(sep)[0] === ".." ? undefined : inside;
}

function readIfThere(path: string): Uint8Array | undefined {
  return existsSync(path) && !isFolder(path) ? readFileSync(path) : undefined;
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}
