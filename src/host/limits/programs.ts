// The processes that commands and servers have started.
import { writeFileSync } from "node:fs";
import { processIds, readProc } from "../proc.ts";

const OOM_SCORE = "self/oom_score_adj";

export interface Program {
  readonly id: number;
  readonly group: number;
  readonly session: number;
  readonly threads: number;
}

/** One for each command or server that still has a process. An empty one is forgotten, as its number can be reused. */
const sessions = new Set<number>();

/**
 * `spawn` must start a session. When the container or the machine runs out of memory, the kernel picks from such
 * programs before the tool host or the worker.
 */
export function startProgram<Child extends { readonly pid?: number }>(spawn: () => Child): Child {
  const own = readProc(OOM_SCORE).trim();
  setOomScore("1000");
  try {
    const child = spawn();
    if (child.pid !== undefined) sessions.add(child.pid);
    return child;
  } finally {
    setOomScore(own);
  }
}

function setOomScore(score: string): void {
  try {
    writeFileSync(`/proc/${OOM_SCORE}`, score);
  } catch {
    // Only Linux has it.
  }
}

/** The tool host's own helpers share its process group, and are left out. `ownProcesses` is as in `Limits`. */
export function listPrograms(ownProcesses: boolean): Program[] {
  if (!ownProcesses && sessions.size === 0) return [];
  const all = processIds().flatMap((id) => {
    const fields = readProc(`${id}/stat`)
      .replace(/^.*\) /s, "")
      .split(" ")
      .map(Number);
    const [, parent, group = 0, session = 0] = fields;
    return fields.length > 1 ? { id, parent, group, session, threads: fields[17] ?? 1 } : [];
  });
  const own = all.find(({ id }) => id === process.pid)?.group;
  // Without /proc, only each command's process group is known.
  const found: Program[] =
    own === undefined
      ? [...sessions].filter((id) => signal(-id, 0)).map((id) => ({ id, group: id, session: id, threads: 1 }))
      : (ownProcesses ? all : withDescendants(all)).filter(({ id, group }) => id !== 1 && group > 1 && group !== own);
  const live = new Set(found.map(({ session }) => session));
  for (const session of sessions) if (!live.has(session)) sessions.delete(session);
  return found;
}

function withDescendants(all: readonly (Program & { readonly parent?: number })[]): Program[] {
  const children = new Map<number | undefined, Program[]>(all.map(({ id }) => [id, []]));
  for (const program of all) children.get(program.parent)?.push(program);
  const family = new Set<Program>(all.filter(({ session }) => sessions.has(session)));
  for (const { id } of family) for (const child of children.get(id) ?? []) family.add(child);
  return [...family];
}

/** By group, which also reaches the children that they have started since they were listed. */
export function signalPrograms(programs: readonly Program[], name: NodeJS.Signals): void {
  for (const group of new Set(programs.map(({ group }) => group))) signal(-group, name);
}

/** Says whether there was anyone left to signal. A negative `id` names a process group. */
export function signal(id: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, name);
  } catch {
    return false;
  }
}
