import { posix } from "node:path";
import { analyseShell } from "../permission/shell/analyse.ts";
import { isKnown } from "../permission/shell/syntax.ts";
import { hasGap } from "../permission/wildcard.ts";

const MAX_TARGETS = 200;
const COPIES = /^(?:cp|mv) /;
const EDITS_IN_PLACE = /^(?:sed|perl)(?: -\S+)*? (?:-[A-Za-z]*i|--in-place)/;
/** How a script in the line names a file that it writes, and how a diff in it does. */
const WRITTEN_BY_SCRIPT =
  /\bopen\(\s*["']([^"'\n]+)["'],\s*["'][wax]|\bPath\(["']([^"'\n]+)["']\)\.write_|\b(?:write|append)File(?:Sync)?\(\s*["']([^"'\n]+)["']|^\+\+\+ b\/(\S+)/gm;

/**
 * The paths that a command line itself asks to have written: by a redirection, a copy, an edit in place or a script
 * that it holds. What a build or an installer writes is not among them. `folders` says whether they may be folders.
 */
export async function bashTargets(line: string, workdir = ""): Promise<{ paths: string[]; folders: boolean }> {
  const { commands, paths } = await analyseShell(line, workdir);
  const subjects = commands.map(({ subject }) => subject);
  const inPlace = subjects.filter((subject) => EDITS_IN_PLACE.test(subject));
  const named = paths
    .filter(({ use, place }) => (use !== "read" || inPlace.length > 0) && isKnown(place) && !hasGap(place.template))
    .map(({ place }) => place.template);
  const scripted = Array.from(line.matchAll(WRITTEN_BY_SCRIPT), (match) => match.slice(1).join(""));
  const loose = [...scripted, ...inPlace.flatMap((subject) => subject.split(" ").slice(-1))];
  // These are relative to wherever the line has gone by then.
  const places = [workdir, ...paths.filter(({ use }) => use === "visit").map(({ place }) => place.template)].slice(
    0,
    5,
  );
  const placed = loose.flatMap((path) =>
    posix.isAbsolute(path) ? path : places.map((each) => posix.join(each, path)),
  );
  return {
    paths: [...new Set([...named, ...placed])].slice(0, MAX_TARGETS),
    folders: subjects.some((subject) => COPIES.test(subject)),
  };
}
