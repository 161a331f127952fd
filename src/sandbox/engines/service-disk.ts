// No engine limits a container's disk on an ordinary file system, and the tool host cannot see a service's files.
import { setTimeout as sleep } from "node:timers/promises";
import { isOverDiskShare } from "../protocol/wire.ts";
import type { ContainerCli } from "./cli.ts";

const LOOK_EVERY_MS = 10_000;

/** Prints the free room, and then the size of each folder, volumes included. */
const MEASURE = `df -Pk / | { read -r _; read -r _ _ _ free _; echo "$free"; }
for path in /*; do case $path in /proc | /sys | /dev) ;; *) du -sk "$path" 2>/dev/null ;; esac; done; true`;

/**
 * Resolves to what a service has written, once that is past `limit` or its share of the disk. It rejects when `signal`
 * aborts. A look that fails, as in an image without a shell, is skipped.
 */
export async function outgrowsDisk(
  cli: ContainerCli,
  container: string,
  limit: number,
  signal: AbortSignal,
): Promise<number> {
  let first: number | undefined;
  for (let earlier = 0; ; await sleep(LOOK_EVERY_MS, undefined, { signal })) {
    const answer = await cli.run(["exec", "--user=0", container, "/bin/sh", "-c", MEASURE], { signal }).catch(() => "");
    const [room = 0, ...sizes] = answer.split("\n").map((line) => Number.parseInt(line, 10) * 1024);
    if (sizes.length === 0) continue;
    const size = sizes.reduce((sum, each) => sum + (each || 0), 0);
    first ??= size;
    const written = size - first;
    if (written > limit || (written - earlier > room / 10 && isOverDiskShare(written, room))) return written;
    earlier = written;
  }
}
