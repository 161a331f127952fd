import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { SandboxSpec } from "../sandbox.ts";
import { INSIDE } from "./layout.ts";

/** What a sandbox may read and not change, to be mounted after the workspace. */
export function readOnlyMounts({ workspace, inPlace, borrowed }: SandboxSpec): [source: string, target: string][] {
  const mounts = borrowed.map((path): [string, string] => [resolve(path), resolve(path)]);
  // A person's own git would run the hooks and settings in there, outside any sandbox.
  const git = join(resolve(workspace), ".git");
  return inPlace && existsSync(git) ? [...mounts, [git, `${INSIDE.root}/.git`]] : mounts;
}
