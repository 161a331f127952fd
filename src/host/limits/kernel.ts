// The limits that Linux keeps: a container's control group, and what a process can set for its own children.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { readProc } from "../proc.ts";
import { unlessGone } from "./disk-usage.ts";

/** For the second version of control groups, and then the first. */
const FILES = {
  memory: ["memory.max", "memory/memory.limit_in_bytes"],
  processes: ["pids.max", "pids/pids.max"],
  cpus: ["cpu.max", "cpu/cpu.cfs_quota_us"],
  events: ["memory.events", "memory/memory.oom_control"],
} as const;

function readControlGroup(kind: keyof typeof FILES): string {
  return FILES[kind].map((name) => unlessGone(() => readFileSync(`/sys/fs/cgroup/${name}`, "utf8")) ?? "").join("");
}

/** An engine accepts a limit that the system cannot keep, as rootless Podman does on the first version. */
export function controlGroupHolds(kind: "memory" | "processes" | "cpus", most = Number.POSITIVE_INFINITY): boolean {
  const value = Number.parseInt(readControlGroup(kind), 10);
  return value > 0 && value <= most;
}

export function oomKills(): number {
  return Number(/^oom_kill (\d+)/m.exec(readControlGroup("events"))?.[1] ?? 0);
}

/** The choice begins at random, so that sandboxes spread over the machine. Says whether the limit holds. */
export function pinProcessors(cpus: number): boolean {
  const wanted = Math.ceil(cpus);
  if (wanted >= availableParallelism()) return true;
  const ranges = /^Cpus_allowed_list:\s*(.+)$/m.exec(readProc("self/status"))?.[1]?.split(",") ?? [];
  const allowed = ranges.flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
  const start = Math.floor(Math.random() * allowed.length);
  const chosen = [...allowed, ...allowed].slice(start, start + wanted);
  return spawnSync("taskset", ["-p", "-c", chosen.join(","), `${process.pid}`], { stdio: "ignore" }).status === 0;
}

/**
 * A program that multiplies is faster than any watch. This cap counts all of the user's threads, of which other
 * sandboxes may have some, so it lies well above the limit and what the machine runs now. Root is exempt from it.
 */
export function capProcesses(processes: number): boolean {
  const running = Number(/\/(\d+)/.exec(readProc("loadavg"))?.[1]);
  if (!running || process.getuid?.() === 0) return false;
  const cap = running + 2 * processes;
  if (Number(/^Max processes +(\d+)/m.exec(readProc("self/limits"))?.[1]) <= cap) return true;
  return spawnSync("prlimit", [`--pid=${process.pid}`, `--nproc=${cap}`], { stdio: "ignore" }).status === 0;
}
