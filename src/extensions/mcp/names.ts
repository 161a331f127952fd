import { createHash } from "node:crypto";

const MAX_NAME = 64;

export function scrub(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

/** `server_tool`, in the letters and the length that every provider takes. */
export function toolName(server: string, tool: string): string {
  const name = scrub(`${server}_${tool}`);
  if (name.length <= MAX_NAME) return name;
  return `${name.slice(0, MAX_NAME - 9)}_${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}
