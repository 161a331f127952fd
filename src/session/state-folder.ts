import { homedir } from "node:os";
import { join } from "node:path";

/** Where the command keeps its sessions and sign-ins. */
export function stateFolder(env: NodeJS.ProcessEnv): string {
  return env.COUNTERSIGN_DATA || join(env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "countersign");
}
