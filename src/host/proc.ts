import { existsSync, readdirSync, readFileSync } from "node:fs";

/** In rising order. There are none where the system has no /proc. */
export function processIds(): number[] {
  const names = existsSync("/proc") ? readdirSync("/proc") : [];
  return names
    .map(Number)
    .filter(Number.isInteger)
    .sort((a, b) => a - b);
}

/** Empty for a process that has ended. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch {
    return "";
  }
}
