import { execFile } from "node:child_process";
import { stat } from "node:fs/promises";
import { promisify } from "node:util";
import type { SandboxSpec } from "../sandbox.ts";
import { INSIDE } from "./layout.ts";

/** The id of `nobody`, who owns nothing on the worker's machine. */
export const NOBODY = 65534;

export interface User {
  readonly uid: number;
  readonly gid: number;
}

export function userName({ uid }: User): string {
  return uid === 0 ? "root" : "countersign";
}

/** The sandbox's /etc/passwd and /etc/group. Java and ssh find the home there, whatever HOME says. */
export function accounts(user: User): { passwd: string; group: string } {
  const name = userName(user);
  const others = Object.entries({ root: 0, daemon: 1, bin: 2, nobody: NOBODY }).filter(([other]) => other !== name);
  return {
    passwd: `${name}:x:${user.uid}:${user.gid}::${INSIDE.home}:/bin/sh\n${others.map(([other, id]) => `${other}:x:${id}:${id}::/nonexistent:/bin/false\n`).join("")}`,
    group: [[name, user.gid], ...others].map(([group, id]) => `${group}:x:${id}:\n`).join(""),
  };
}

export function workerIsRoot(): boolean {
  return process.getuid?.() === 0;
}

/**
 * Chooses the user of the worker's machine that the sandbox runs as, and lets it write to the workspace.
 * That is root only for a checkout of root's own, worked on in place.
 */
export async function handOver({ workspace, inPlace, readOnly }: SandboxSpec): Promise<User> {
  const owner = await stat(workspace);
  if (!workerIsRoot()) return { uid: process.getuid?.() ?? NOBODY, gid: process.getgid?.() ?? NOBODY };
  if (inPlace) return { uid: owner.uid, gid: owner.gid };
  // -h: a link in the repository must not give away the file that it points to.
  if (!readOnly) await promisify(execFile)("chown", ["-hR", `${NOBODY}:${NOBODY}`, "--", `${workspace}/`]);
  return { uid: NOBODY, gid: NOBODY };
}

/** Lets a worker that is not root delete folders that the sandbox left read-only. `chmod -R` follows no link. */
export async function takeBack(spec: Pick<SandboxSpec, "workspace" | "inPlace" | "readOnly">): Promise<void> {
  if (spec.inPlace || spec.readOnly || workerIsRoot()) return;
  // The workspace may be gone already; any other trouble shows when it is deleted.
  await promisify(execFile)("chmod", ["-R", "--", "u+rwX", spec.workspace]).catch(() => {});
}
