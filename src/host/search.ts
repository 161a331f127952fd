import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import type { Params, Result } from "../sandbox/protocol/methods.ts";
import type { HostContext } from "./handlers.ts";
import { describeMissing, type Location, locate, requireRegular } from "./paths.ts";

const MAX_SECONDS = 60;
const MAX_FILES = 500_000;
const MAX_FILE_MIB = 128;
const MAX_COMPLAINT = 2000;

// Results come one a line, so a name with a line break could pass its matches off as another file's.
const WALK = ["--no-config", "--no-messages", "--hidden", "--glob=!.git", "--glob=!*\n*"];

export async function findFiles(params: Params["file.glob"], context: HostContext): Promise<Result<"file.glob">> {
  const folder = locate(params, context.root);
  if (!folder.stats) throw new Error(describeMissing(folder));
  if (!folder.stats.isDirectory()) throw new Error(`${folder.path} is not a folder. Give a folder as path.`);

  const searchable = await searchableFiles(folder, context);
  const skipped = new Set(params.skip);
  const found: { path: string }[] = [];
  for await (const name of ripgrep(["--files", globFlag(params.glob, folder)], ".", folder.real, context)) {
    const path = join(folder.path, name);
    if (!searchable.has(name) || skipped.has(path)) continue;
    if (found.length === params.limit) return { found, more: true };
    found.push({ path });
  }
  return { found, more: false };
}

export async function findLines(params: Params["file.grep"], context: HostContext): Promise<Result<"file.grep">> {
  const target = locate(params, context.root);
  if (!target.stats) throw new Error(describeMissing(target));
  const isFolder = target.stats.isDirectory();
  if (!isFolder) {
    requireRegular(target.path, target.stats);
    if (target.stats.size > MAX_FILE_MIB * 1024 * 1024) {
      throw new Error(`${target.path} is larger than ${MAX_FILE_MIB} MiB. Search it with bash.`);
    }
  }

  const glob = isFolder ? params.glob : undefined;
  const searchable = glob ? await searchableFiles(target, context) : undefined;
  const flags = [
    ...["--with-filename", "--null", "--line-number", "--no-heading", "--crlf", "--max-columns-preview"],
    `--max-columns=${params.maxLineLength}`,
    `--max-count=${params.perFile}`,
    `--max-filesize=${MAX_FILE_MIB}M`,
    `--regexp=${params.pattern}`,
    ...(glob ? [globFlag(glob, target)] : []),
    ...(isFolder ? [] : ["--text"]),
  ];
  const records = isFolder
    ? ripgrep(flags, ".", target.real, context)
    : ripgrep(flags, target.real, dirname(target.real), context);

  const skipped = new Set(params.skip);
  const found: Result<"file.grep">["found"] = [];
  for await (const record of records) {
    // Notices about binary files come between the matches.
    const [, name, line, text = ""] = /^([^\0]*)\0(\d+):(.*?)\r?$/s.exec(record) ?? [];
    if (name === undefined || searchable?.has(name) === false) continue;
    const path = isFolder ? join(target.path, name) : target.path;
    if (skipped.has(path)) continue;
    if (found.length === params.limit) return { found, more: true };
    found.push({ path, line: Number(line), text });
  }
  return { found, more: false };
}

/** A glob given to ripgrep overrides `.gitignore`, so `*` would find all of `node_modules` unless held to this list. */
export async function searchableFiles(
  folder: Pick<Location, "path" | "real">,
  context: HostContext,
): Promise<Set<string>> {
  const names = new Set<string>();
  for await (const name of ripgrep(["--files"], ".", folder.real, context)) {
    if (names.add(name).size > MAX_FILES) throw new Error(`${folder.path} has too many files. Give a narrower path.`);
  }
  return names;
}

/** To ripgrep, a leading slash means the folder that is searched. */
function globFlag(glob: string, folder: Location): string {
  const prefix = [`${folder.real}/`, "./"].find((start) => glob.startsWith(start));
  return `--glob=${prefix ? `/${glob.slice(prefix.length)}` : glob}`;
}

/** Yields ripgrep's lines of output. Leaving the loop early ends the program. */
async function* ripgrep(flags: string[], target: string, cwd: string, context: HostContext): AsyncGenerator<string> {
  const [program, ...leading] = context.ripgrep;
  const child = spawn(program, [...leading, ...flags, ...WALK, "--", target], {
    cwd,
    stdio: ["ignore", "pipe", "pipe"],
    signal: context.signal,
    timeout: MAX_SECONDS * 1000,
  });
  const closed = once(child, "close");
  // It is awaited below, unless the caller has had enough by then.
  closed.catch(() => {});
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(-MAX_COMPLAINT);
  });
  try {
    let unfinished = "";
    for await (const chunk of child.stdout.setEncoding("utf8")) {
      const lines = `${unfinished}${chunk}`.split("\n");
      unfinished = lines.pop() ?? "";
      yield* lines;
    }
    const [code] = await closed;
    if (code === null)
      throw new Error(`The search ran out of memory or of its ${MAX_SECONDS} s. Give a narrower path.`);
    // An unreadable file also gives 2, but silently.
    if (code > 1 && complaint) throw new Error(`${complaint.trim()}\nCorrect the pattern and search again.`);
  } finally {
    child.kill();
  }
}
