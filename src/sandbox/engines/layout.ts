import { homedir } from "node:os";
import { join } from "node:path";

/** Where things are inside every isolated sandbox. */
export const INSIDE = {
  root: "/workspace",
  home: "/var/tmp/home",
  scratch: "/var/tmp/scratch",
  /** The read-only folder with the tool host and what it runs on. */
  runtime: "/.countersign",
} as const;

/** Where the engines keep their own files, on the worker's machine. */
export function dataFolder(env: NodeJS.ProcessEnv): string {
  return env.COUNTERSIGN_DATA || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "countersign");
}
