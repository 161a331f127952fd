import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { endOfFile } from "./end-of-file.ts";
import { describeWith } from "./needs.ts";

const mayMount = spawnSync("unshare", ["--mount", "mount", "-t", "tmpfs", "tmpfs", tmpdir()]).status === 0;

export const describeWithSmallDisk = (name, body) => describeWith("the right to mount", mayMount, name, body);

/** A folder with a file system of its own, until the end of the test file. */
export function smallDisk(mebibytes: number) {
  const folder = mkdtempSync(join(tmpdir(), "countersign-disk-"));
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${mebibytes}m,mode=700`, "tmpfs", folder]);
  endOfFile.add(function remove() {
    endOfFile.delete(remove);
    execFileSync("umount", ["--lazy", folder]);
    rmdirSync(folder);
  });
  return folder;
}

/** Takes all the room of a `smallDisk`. Gives the way to make it again. */
export function fill(folder: string) {
  const file = join(folder, "filling");
  spawnSync("dd", ["if=/dev/zero", `of=${file}`, "bs=64k", "count=8192"]);
  return () => rmSync(file);
}
