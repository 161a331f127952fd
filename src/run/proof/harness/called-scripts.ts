import { posix } from "node:path";
import { parse } from "jsonc-parser";
import type { CommitFiles } from "../../../git/types.ts";

/** A command's program, or what it gives an interpreter to run. */
const PROGRAM =
  /^\s*[@-]?(?:(?:\w+=\S*|if|then|do|else|!|exec|time|env|npx|c8|nyc|cross-env|(?:uv|poetry|bundle|pnpm) (?:run|exec))\s+)*(?:(?:(?:ba|da|z)?sh|source|\.|node|tsx|ts-node|bun|python[\d.]*|ruby|perl|go run)\s+(?:-\S+\s+)*)?["']?([^\s"']+)/;
/** A file that a runner is told to load. */
const LOADED = /\s(?:-c|-r|--config|--require|--import|--rcfile)[= ]["']?([^\s"']+)/g;
const RUNS_TASKS = /\b(?:npm|pnpm|yarn|bun|run-[sp]|turbo|make|MAKE)\b/;
const PRODUCT = /(?:^|\/)(?:src|lib|bin|app|cmd)\//;
const CHECKING = /test|check|lint|verify|\bci\b/i;

/**
 * The files of a commit that these commands run as scripts: by name, or through package scripts, Make's targets and
 * other shell scripts. A program whose output a check examines is what is being tested, and is not among them.
 */
export async function calledScripts(
  commands: readonly string[],
  paths: ReadonlySet<string>,
  files: Pick<CommitFiles, "read">,
): Promise<Set<string>> {
  const read = async (path: string): Promise<string> =>
    paths.has(path) ? new TextDecoder().decode(await files.read(path)) : "";
  const known = new Map<string, Map<string, string>>();
  const called = new Set<string>();
  const followed = new Set<string>();

  async function tasksIn(folder: string): Promise<Map<string, string>> {
    const [manifest, makefile] = [posix.join(folder, "package.json"), posix.join(folder, "Makefile")];
    const tasks = known.get(folder) ?? tasksOf(await read(manifest), await read(makefile));
    known.set(folder, tasks);
    return tasks;
  }

  async function follow(script: string, from: string): Promise<void> {
    if (followed.has(`${from}\0${script}`)) return;
    followed.add(`${from}\0${script}`);
    let folder = from;
    for (const command of script.replaceAll("\\\n", " ").split(/&&|\|\||[;\n]|(?<!\$)\(/)) {
      folder = posix.join(folder, /^\s*cd\s+["']?([\w./-]+)/.exec(command)?.[1] ?? ".");
      if (RUNS_TASKS.test(command)) {
        const place = posix.join(folder, /\s(?:-C|--prefix|--dir|--cwd)[= ]([\w./-]+)/.exec(command)?.[1] ?? ".");
        const tasks = await tasksIn(place);
        const names = command.split(/[\s"')]+/).flatMap((word) => [`pre${word}`, word, `post${word}`]);
        for (const name of names) await follow(tasks.get(name) ?? "", place);
      }
      const examined = /\|(?!\s*(?:tee|tail)\b)|\$\(|`/.test(command);
      for (const word of [PROGRAM.exec(command)?.[1], ...Array.from(command.matchAll(LOADED), ([, file]) => file)]) {
        const path = posix.join(folder, word ?? "");
        if (!paths.has(path) || (!CHECKING.test(posix.basename(path)) && (examined || PRODUCT.test(path)))) continue;
        called.add(path);
        const text = await read(path);
        if (path.endsWith(".sh") || /^#!.*sh\b/.test(text)) await follow(text, folder);
      }
    }
  }

  for (const command of commands) await follow(command, ".");
  return called;
}

/** What each package script and each target runs. */
function tasksOf(manifest: string, makefile: string): Map<string, string> {
  const tasks = new Map(Object.entries(parse(manifest)?.scripts ?? {}).map(([name, body]) => [name, String(body)]));
  for (const [, name = "", needs, recipe] of makefile.matchAll(/^([\w.-]+):(?!=)(.*)((?:\r?\n\t.*)*)/gm)) {
    tasks.set(name, `${tasks.get(name) ?? ""}\nmake ${needs}${recipe}`);
  }
  return tasks;
}
