import { existsSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { delimiter, dirname, join, resolve } from "node:path";
import type { Result } from "../sandbox/protocol/methods.ts";
import type { ProjectParams } from "../sandbox/protocol/projects.ts";
import type { Handlers } from "./handlers.ts";
import { searchableFiles } from "./search.ts";
import { commandEnvironment } from "./variables.ts";

const PROGRAM_FOLDERS = ["node_modules/.bin", ".venv/bin", "venv/bin", "vendor/bin"];
const NOT_SOURCES = [".git", "node_modules", ".venv", "venv"];

/** Each watcher's last look: a stamp for every file. */
const looks = new Map<string, Map<string, string>>();

export const projectHandlers: Handlers<keyof ProjectParams> = {
  async "project.find"({ file, markers, programs }, { root }) {
    const folders = ancestors(file);
    const has = (folder: string, name: string): boolean => existsSync(resolve(root, folder, name));
    const places = [
      ...folders.flatMap((folder) => PROGRAM_FOLDERS.map((name) => join(folder, name))),
      ...(commandEnvironment().PATH ?? "").split(delimiter),
    ];
    return {
      root: folders.find((folder) => markers.some((marker) => has(folder, marker))),
      programs: programs.map((name) => {
        const place = (name.includes("/") ? ["."] : places).find((folder) => has(folder, name));
        return place === undefined ? null : resolve(root, place, name);
      }),
    };
  },

  async "project.sources"({ extensions }, { root, signal }) {
    const sources: Result<"project.sources"> = [];
    const folders = ["."];
    for (const folder of folders) {
      signal.throwIfAborted();
      for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => [])) {
        const path = join(folder, entry.name);
        if (entry.isDirectory()) {
          if (!NOT_SOURCES.includes(entry.name)) folders.push(path);
        } else if (extensions.some((ending) => path.toLowerCase().endsWith(ending))) {
          sources.push({ path, link: entry.isSymbolicLink() });
        }
      }
    }
    return sources;
  },

  async "project.changes"({ watcher, also, limit }, context) {
    const now = new Map<string, string>();
    const listed = await searchableFiles({ path: ".", real: context.root }, context);
    for (const path of [...listed, ...also]) {
      const stamp = stampOf(join(context.root, path));
      if (stamp) now.set(join(path), stamp);
    }
    const before = looks.get(watcher) ?? now;
    looks.set(watcher, now);
    const changes: Result<"project.changes">["changes"] = [];
    for (const [path, stamp] of now) {
      if (before.get(path) !== stamp) changes.push({ path, kind: before.has(path) ? "changed" : "created" });
    }
    for (const path of before.keys()) {
      if (!now.has(path) && !stampOf(join(context.root, path))) changes.push({ path, kind: "deleted" });
    }
    return { changes: changes.slice(0, limit), more: changes.length > limit };
  },
};

/** Nearest first. */
function ancestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...ancestors(parent)];
}

/** A program can put a file's modification time back, but not its change time. */
function stampOf(path: string): string | undefined {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return undefined;
  }
}
