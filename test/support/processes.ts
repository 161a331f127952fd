import { existsSync, readFileSync } from "node:fs";

/** A zombie has ended, though nobody may be there to reap it. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return !(existsSync("/proc/self") && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8")));
  } catch {
    return false;
  }
}
