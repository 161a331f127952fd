import type { Config } from "../../config/config.ts";
import { indexedFiles } from "../../config/files/indexed.ts";
import { loadConfig } from "../../config/load.ts";
import type { Mirror } from "../../git/types.ts";
import type { Desk } from "../job.ts";
import { ownerLayer } from "./owner-layer.ts";

/** The configuration for a commit that is made between runs. `trusted` is the default branch's tip. */
export async function currentConfig(desk: Desk, mirror: Mirror, trusted: string): Promise<Config> {
  const { operator, overrides } = desk;
  const { layer: owner } = await ownerLayer(desk);
  return (await loadConfig({ operator, overrides, owner, files: indexedFiles(mirror.files(trusted)) })).config;
}
