import type { Layer } from "../../config/layer.ts";
import { EMPTY_LAYER } from "../../config/layer.ts";
import { parseOwner } from "../../config/load.ts";
import type { Start } from "../../session/events.ts";
import type { Desk } from "../job.ts";

/** The layer from the owner's `.github` repository. A run that has a `start` gets the version that it began with. */
export async function ownerLayer(
  { readOwnerFile, operator, lease: { repository } }: Desk,
  start?: Start,
): Promise<{ layer?: Layer; version?: Start["owner"] }> {
  if (start && !start.owner) return {};
  const home = `${repository.owner}/.github`;
  const file = await readOwnerFile?.(repository, start?.owner);
  if (!file) return start ? { layer: lost(home) } : {};
  const { path, blob, bytes } = file;
  return { layer: await parseOwner({ path: `${home}/${path}`, bytes }, operator), version: { path, blob } };
}

/** Whatever the file denied stays denied, and the run can still come to its receipt. */
function lost(home: string): Layer {
  return {
    ...EMPTY_LAYER,
    settings: { transcript: "store" },
    ceiling: [{ permission: "*", pattern: "*", action: "deny", source: home }],
    warnings: [
      `The rules in ${home} that this run began with can no longer be read, so everything is denied. Ask again.`,
    ],
  };
}
