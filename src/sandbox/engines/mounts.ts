import { resolve } from "node:path";
import type { SandboxSpec } from "../sandbox.ts";
import { INSIDE } from "./layout.ts";

/** What is mounted after the workspace, in order. */
export function laterMounts(spec: SandboxSpec): { source: string; target: string; writable: boolean }[] {
  const { borrowed, mounts = [], readOnly } = spec;
  return [
    ...borrowed.map((path) => ({ source: resolve(path), target: resolve(path), writable: false })),
    ...mounts.map(({ source, path, writable }) => ({
      source,
      target: `${INSIDE.root}/${path}`,
      writable: writable && !readOnly,
    })),
  ];
}
