// The data folder holds code and conversations unencrypted, so it is closed to the machine's other users.
import type { Stats } from "node:fs";
import { access, chmod, constants, mkdir, stat } from "node:fs/promises";
import { SettingsError } from "./settings.ts";

const STICKY = 0o1000;

/** Makes the folder, or closes the one that is there. Throws a `SettingsError` if it cannot be used. */
export async function prepareDataFolder(data: string): Promise<void> {
  try {
    await mkdir(data, { recursive: true, mode: 0o700 });
    await access(data, constants.W_OK);
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const advice = "Set COUNTERSIGN_DATA to a folder that this user can write in.";
    throw new SettingsError(`Cannot write in ${data} (${code}). ${advice}`, { cause });
  }
  const stats = await stat(data);
  const refusal = whyNotPrivate(data, stats);
  if (refusal) throw new SettingsError(refusal);
  if (isOurs(stats)) await chmod(data, 0o700);
}

/** Why a folder will stay open. A volume that its owner shares only with a group, as a cluster does, is closed enough. */
export function whyNotPrivate(data: string, stats: Pick<Stats, "mode" | "uid">): string | undefined {
  if (isOurs(stats) || (stats.mode & 0o007) === 0) return undefined;
  return `Every user can open ${data}, which is not this user's alone to close. Set COUNTERSIGN_DATA to a folder inside it.`;
}

/** A sticky folder, such as /tmp, is meant for everyone. */
function isOurs({ mode, uid }: Pick<Stats, "mode" | "uid">): boolean {
  return (mode & STICKY) === 0 && [0, uid].includes(process.getuid?.() ?? uid);
}
