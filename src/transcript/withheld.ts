import { type Entry, EVERYTHING } from "../session/events.ts";
import type { CallPart, CallResult, Part } from "../session/messages.ts";

const LEFT_OUT = "[Left out, since it shows a file that was withheld.]";

interface Traced {
  readonly part: CallPart;
  readonly batch?: Traced;
}

/** A transcript is as public as a commit, so its patches and file calls lose what the publish gate withheld. */
export function withoutWithheld(entries: readonly Entry[]): readonly Entry[] {
  const paths = withheldPaths(entries);
  if (paths.size === 0) return entries;
  const revealing = revealingCalls(entries, paths);
  const blank = <Each extends Part>(part: Each): Each => (revealing.has(part) ? { ...part, input: LEFT_OUT } : part);

  return entries.map((entry): Entry => {
    if (entry.type === "step") return { ...entry, parts: entry.parts.map(blank) };
    if (entry.type === "batch.opened") return { ...entry, calls: entry.calls.map(blank) };
    if (entry.type === "call.finished" && revealing.has(entry)) {
      return { ...entry, output: LEFT_OUT, metadata: { ...entry.metadata, diff: undefined } };
    }
    if (entry.type !== "checkpoint" || !entry.patch) return entry;
    const files = entry.patch.files.filter(({ path }) => !paths.has(path));
    const omitted = entry.patch.omitted + entry.patch.files.length - files.length;
    return { ...entry, patch: { ...entry.patch, files, omitted } };
  });
}

/** A path stays withheld once it is mended, since the calls that mend it show what it held. So does one that a run inherits. */
function withheldPaths(entries: readonly Entry[]): Set<string> {
  const marks = entries.filter((entry) => entry.type === "change.gated" || entry.type === "run.started");
  const paths = marks.flatMap((mark, index) => {
    if (mark.type === "run.started") return mark.withheld ?? [];
    const named = mark.withheld.map(({ path }) => path);
    // A change that is refused whole has not been judged path by path, until its run comes to the gate again.
    const unjudged = named.includes(EVERYTHING) && marks[index + 1]?.type !== "change.gated";
    return unjudged ? entries.flatMap(changedBy) : named;
  });
  return new Set(paths.filter((path) => path !== EVERYTHING));
}

function changedBy(entry: Entry): string[] {
  if (entry.type === "checkpoint") return entry.patch?.files.map(({ path }) => path) ?? [];
  const written = entry.type === "call.finished" && entry.metadata?.written;
  return Array.isArray(written) ? written.map(String) : [];
}

/** The parts and the results of the calls that touched `paths`, and of the batches that repeat them. */
function revealingCalls(entries: readonly Entry[], paths: ReadonlySet<string>): Set<Part | Entry> {
  const revealing = new Set<Part | Entry>();
  // Ids repeat between steps and between agents, so each names the latest call of its agent.
  const latest = new Map<string, Traced>();
  for (const entry of entries) {
    const key = (id: string): string => `${("child" in entry && entry.child) || ""}/${id}`;
    if (entry.type === "step") {
      for (const part of entry.parts) if (part.type === "call") latest.set(key(part.id), { part });
    } else if (entry.type === "batch.opened") {
      for (const part of entry.calls) latest.set(key(part.id), { part, batch: latest.get(key(entry.call)) });
    } else if (entry.type === "call.finished") {
      const call = latest.get(key(entry.call));
      if (!filesOf(entry).some((path) => paths.has(path)) && !(call && revealing.has(call.part))) continue;
      revealing.add(entry);
      if (call) revealing.add(call.part);
      if (call?.batch) revealing.add(call.batch.part);
    }
  }
  return revealing;
}

/** A call that failed has only its title to name the file. */
function filesOf({ title, metadata }: CallResult): string[] {
  return [title, ...Object.keys(metadata?.seen ?? {})];
}
