// Holds a sandbox to the limits that its engine cannot set. They stop a runaway job, not a program that means harm.
import { setTimeout as sleep } from "node:timers/promises";
import type { Result } from "../../sandbox/protocol/methods.ts";
import type { Limits } from "../../sandbox/protocol/wire.ts";
import { readProc } from "../proc.ts";
import { DiskWatch } from "./disk.ts";
import { capProcesses, controlGroupHolds, oomKills, pinProcessors } from "./kernel.ts";
import { addNotice, inMiB } from "./notices.ts";
import { listPrograms, type Program, signal, signalPrograms } from "./programs.ts";

const LOOK_EVERY_MS = 250;
/** At the kernel's own limit the tool host could start no command, not even one that makes room. */
const PROCESS_SHARE = 0.9;

export interface Enforcement {
  readonly keptBy: Result<"process.limits">;
  /** Raises the notices for a command that ended between two looks. */
  catchUp(): Promise<void>;
}

export function enforceLimits(limits: Limits): Enforcement {
  const { memory, processes, cpus, ownProcesses } = limits;
  // Under the engine `none`, the control group is the worker's.
  const contained: typeof controlGroupHolds = (kind, most) => ownProcesses && controlGroupHolds(kind, most);
  const otherwise = readProc("self/stat") ? "watch" : "nothing";
  const keptBy: Enforcement["keptBy"] = {
    memory: contained("memory", memory) ? "kernel" : otherwise,
    processes: contained("processes", processes) || capProcesses(processes) ? "kernel" : otherwise,
    cpus: contained("cpus") || pinProcessors(cpus) ? "kernel" : "nothing",
    disk: "watch",
  };

  const disk = new DiskWatch(limits);
  void disk.watch();
  void (async () => {
    while (true) {
      await sleep(LOOK_EVERY_MS);
      const programs = listPrograms(ownProcesses);
      holdProcesses(programs, processes);
      if (keptBy.memory === "watch") holdMemory(programs, memory);
    }
  })();

  let killed = 0;
  return {
    keptBy,
    async catchUp() {
      const before = killed;
      if (keptBy.memory === "kernel") killed = oomKills();
      if (killed > before) addNotice(outOfMemory(memory));
      await disk.look();
    },
  };
}

/** Like the kernel in a container, it kills the largest process. */
function holdMemory(programs: readonly Program[], memory: number): void {
  const sizes = (file: string, fields: RegExp): { id: number; size: number }[] =>
    programs.map(({ id }) => ({
      id,
      size: sum([...readProc(`${id}/${file}`).matchAll(fields)].map(([, kB]) => Number(kB) * 1024)),
    }));
  if (sum(sizes("status", /^Rss(?:Anon|Shmem):\s*(\d+)/gm).map(({ size }) => size)) <= memory) return;
  // This costs more, and counts shared pages once.
  const exact = sizes("smaps_rollup", /^Pss_(?:Anon|Shmem):\s*(\d+)/gm).sort((a, b) => b.size - a.size);
  let excess = sum(exact.map(({ size }) => size)) - memory;
  if (excess > 0) addNotice(outOfMemory(memory));
  for (const { id, size } of exact) {
    if (excess > 0) signal(id, "SIGKILL");
    excess -= size;
  }
}

function outOfMemory(memory: number): string {
  const advice = "Run less at once, such as fewer tests or build jobs in parallel.";
  return `A process was killed, because the sandbox used over ${inMiB(memory)} (resources.memory). ${advice}`;
}

/** The commands with the most threads go first, so that a server which an earlier one started lives on. */
function holdProcesses(programs: readonly Program[], processes: number): void {
  const threadsOf = (some: readonly Program[]): number => sum(some.map(({ threads }) => threads));
  let left = threadsOf(programs);
  if (left <= processes * PROCESS_SHARE) return;
  const advice = "Start fewer at once, and end those that are no longer needed.";
  addNotice(`A command was killed, because the sandbox neared its ${processes} processes and threads. ${advice}`);
  const sessions = new Map<number, Program[]>(programs.map(({ session }) => [session, []]));
  for (const program of programs) sessions.get(program.session)?.push(program);
  for (const members of [...sessions.values()].sort((a, b) => threadsOf(b) - threadsOf(a))) {
    if (left > processes / 2) signalPrograms(members, "SIGKILL");
    left -= threadsOf(members);
  }
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
