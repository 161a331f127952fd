// Holds a sandbox to the limits that its engine cannot set. They stop a runaway job, not a program that means harm.
import { spawnSync } from "node:child_process";
import { lstat, readdir, statfs } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Limits } from "../sandbox/protocol/wire.ts";
import { processIds, readProc } from "./proc.ts";

const LOOK_EVERY_MS = 500;
/** Near or past the limit, the files are counted again each time that this share of it has been written. */
const DISK_STEP = 0.02;

const notices: string[] = [];

/** What was stopped since the last time of asking, and why. */
export function takeNotices(): string {
  return [...new Set(notices.splice(0))].map((text) => `\nCountersign: ${text}\n`).join("");
}

export function enforceLimits(limits: Limits): void {
  if (limits.cpus) pinProcessors(limits.cpus);
  if (limits.memory) void watchMemory(limits.memory, limits);
  void watchDisk(limits);
}

/** The choice begins at random, so that sandboxes spread over the machine. */
function pinProcessors(cpus: number): void {
  const wanted = Math.ceil(cpus);
  if (wanted >= availableParallelism()) return;
  const ranges = /^Cpus_allowed_list:\s*(.+)$/m.exec(readProc("self/status"))?.[1]?.split(",") ?? [];
  const allowed = ranges.flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
  const start = Math.floor(Math.random() * allowed.length);
  const chosen = [...allowed, ...allowed].slice(start, start + wanted);
  spawnSync("taskset", ["-p", "-c", chosen.join(","), `${process.pid}`], { stdio: "ignore" });
}

/** Like the kernel in a container, it kills the largest process. */
async function watchMemory(memory: number, limits: Limits): Promise<void> {
  const sizes = (ids: number[], file: string, fields: RegExp): { id: number; size: number }[] =>
    ids.map((id) => ({
      id,
      size: sum([...readProc(`${id}/${file}`).matchAll(fields)].map(([, kB]) => Number(kB) * 1024)),
    }));
  while (true) {
    await sleep(LOOK_EVERY_MS);
    const ids = programs(limits);
    if (sum(sizes(ids, "status", /^Rss(?:Anon|Shmem):\s*(\d+)/gm).map(({ size }) => size)) <= memory) continue;
    // This costs more, and counts shared pages once.
    const exact = sizes(ids, "smaps_rollup", /^Pss_(?:Anon|Shmem):\s*(\d+)/gm).sort((a, b) => b.size - a.size);
    if (!exact[0] || sum(exact.map(({ size }) => size)) <= memory) continue;
    kill([exact[0].id], `A process was killed, because the sandbox used over ${inMiB(memory)} (resources.memory).`);
  }
}

/** Counting files is slow, so it waits until the file systems have lost enough room for the limit to be in reach. */
async function watchDisk(limits: Limits): Promise<void> {
  const { disk, folders } = limits;
  const since = Date.now();
  let room = await freeBytes(folders);
  let counted = 0;
  let grown = 0;
  while (true) {
    await sleep(LOOK_EVERY_MS);
    const before = room;
    room = await freeBytes(folders);
    grown += sum(room.map((bytes, index) => Math.max(0, (before[index] ?? 0) - bytes)));
    if (grown <= Math.max(disk - counted, disk * DISK_STEP)) continue;
    const earlier = counted;
    counted = await writtenSince(since, folders);
    grown = 0;
    // Once it is past the limit, only a further write is stopped, so that a command can still make room.
    if (counted <= disk || (earlier > disk && counted - earlier < disk * DISK_STEP)) continue;
    const advice = "Delete files before writing more.";
    kill(
      programs(limits),
      `Commands were killed, because the sandbox wrote over ${inMiB(disk)} (resources.disk). ${advice}`,
    );
    // They went on writing while the files were counted, which must not be held against the next command.
    counted = await writtenSince(since, folders);
  }
}

function freeBytes(folders: readonly string[]): Promise<number[]> {
  return Promise.all(
    folders.map((folder) =>
      statfs(folder).then(
        ({ bfree, bsize }) => bfree * bsize,
        () => 0,
      ),
    ),
  );
}

/** Stays on each folder's own file system, and counts a file with several names once. */
async function writtenSince(since: number, folders: readonly string[]): Promise<number> {
  const seen = new Set<string>();
  const pending = folders.map((folder): [path: string, device?: number] => [folder]);
  let bytes = 0;
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [path, device] = next;
    const name = Buffer.from(path, device === undefined ? "utf8" : "latin1");
    const stats = await lstat(name).catch(() => undefined);
    if (!stats || stats.dev !== (device ?? stats.dev) || seen.has(`${stats.dev} ${stats.ino}`)) continue;
    if (stats.nlink > 1) seen.add(`${stats.dev} ${stats.ino}`);
    if (stats.ctimeMs >= since) bytes += stats.blocks * 512;
    const children = stats.isDirectory() ? await readdir(name, "latin1").catch(() => []) : [];
    for (const child of children) pending.push([`${name.toString("latin1")}/${child}`, stats.dev]);
  }
  return bytes;
}

/** What commands and servers have started. The tool host's own helpers share its process group, and are left out. */
function programs({ ownProcesses }: Limits): number[] {
  const all = processIds().map((id) => {
    const [, parent, group] = readProc(`${id}/stat`)
      .replace(/^.*\) /s, "")
      .split(" ")
      .map(Number);
    return { id, parent, group };
  });
  const own = all.find(({ id }) => id === process.pid)?.group;
  const family = new Set([process.pid]);
  const children = new Map<number | undefined, number[]>();
  for (const { id, parent } of all) children.set(parent, [...(children.get(parent) ?? []), id]);
  for (const id of family) for (const child of children.get(id) ?? []) family.add(child);
  return all
    .filter(({ id, group }) => id !== 1 && group !== own && (ownProcesses || family.has(id)))
    .map(({ id }) => id);
}

function kill(ids: readonly number[], notice: string): void {
  notices.push(notice);
  for (const id of ids) {
    try {
      process.kill(id, "SIGKILL");
    } catch {
      // It has ended already.
    }
  }
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

function inMiB(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20)} MiB`;
}
