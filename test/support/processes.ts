import { execaSync } from "execa";

/** A zombie has ended, though nobody may be there to reap it. */
export function isRunning(pid: number) {
  return /^[^Z]/.test(execaSync("ps", ["-o", "stat=", "-p", String(pid)], { reject: false }).stdout.trim());
}
