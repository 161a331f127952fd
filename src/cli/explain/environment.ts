import { folderFiles } from "../../config/files/folder.ts";
import type { Environment } from "../../environment/environment.ts";
import { resolveEnvironment } from "../../environment/resolve.ts";
import { openCheckout } from "../checkout.ts";

/** The environment that a run on this checkout would get, as its files stand. It runs nothing. */
export async function explainEnvironment(
  options: { readonly dir: string },
  env: NodeJS.ProcessEnv,
): Promise<Environment> {
  const { folder, config } = await openCheckout(options, env);
  return resolveEnvironment(config, folderFiles(folder));
}
