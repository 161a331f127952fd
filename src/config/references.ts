import { posix } from "node:path";
import type { Files } from "./config.ts";
import { type Located, withChildren } from "./formats/located.ts";
import { decode } from "./formats/source.ts";
import { LIMITS } from "./limits.ts";
import { ConfigError, type Problem, quote } from "./problems.ts";

const REFERENCE = /\{(env|file):([^{}]+)\}/g;

/** What `{env:NAME}` and `{file:path}` may reach from one file. */
export interface Sources {
  readonly variables: Readonly<Record<string, string | undefined>>;
  file(path: string): Uint8Array | undefined;
  /** What to do about a variable, and about a file, that is out of reach. */
  readonly fixes: { readonly env: string; readonly file: string };
}

export interface Expansion {
  readonly root: Located;
  /** What the variables gave, and the files that hold a single word, as a key's file does. */
  readonly secrets: string[];
  /** A variable that is out of reach gives no text. */
  readonly unset: Problem[];
}

/** Reads the files that `root` refers to. They are relative to the file at `path`, and inside the repository. */
export async function repositorySources(
  path: string,
  root: Located,
  files: Pick<Files, "read">,
  variables: Sources["variables"],
): Promise<Sources> {
  const names = new Set(referencesIn(root).flatMap(([, kind, name = ""]) => (kind === "file" ? [name.trim()] : [])));
  if (names.size > LIMITS.references) {
    throw new ConfigError([
      { file: path, line: 1, message: `It refers to more than ${LIMITS.references} files. Remove some.` },
    ]);
  }
  const read = new Map<string, Uint8Array | undefined>();
  for (const name of names) {
    const inside = insideRepository(name, posix.dirname(path));
    if (inside) read.set(name, await files.read(inside));
  }
  const fixes = {
    env:
      "Ask the operator to set it, and to list it under env in their file. That gives out no credential: " +
      "a registry's belongs under registries there, and the worker adds it.",
    file: "Name a file of the repository's default branch, relative to this one.",
  };
  return { variables, file: (name) => read.get(name), fixes };
}

/** The path from the repository's root, unless it leads elsewhere. */
export function insideRepository(written: string, from = "."): string | undefined {
  const path = written.replaceAll("\\", "/");
  const joined = posix.join(from, path);
  return /^(?:[/~]|\w+:\/)/.test(path) || joined.split("/")[0] === ".." ? undefined : joined;
}

export function referencesIn(node: Located): RegExpExecArray[] {
  const text = textOf(node);
  return text === undefined ? [...node.children.values()].flatMap(referencesIn) : [...text.matchAll(REFERENCE)];
}

/** Fills in parsed values, so what is inserted can neither change the structure nor be expanded again. */
export function expand(file: string, root: Located, sources: Sources): Expansion {
  const secrets: string[] = [];
  const unset: Problem[] = [];
  let inserted = 0;

  function lookUp(kind: string, name: string, line: number): string {
    if (kind === "env") {
      const value = Object.hasOwn(sources.variables, name) ? sources.variables[name] : undefined;
      if (value) secrets.push(value);
      if (value === undefined)
        unset.push({ file, line, message: `The variable ${quote(name)} cannot be read. ${sources.fixes.env}` });
      return value ?? "";
    }
    const bytes = sources.file(name);
    if (!bytes)
      throw new ConfigError([{ file, line, message: `The file ${quote(name)} cannot be read. ${sources.fixes.file}` }]);
    const text = decode({ path: name, bytes }).trim();
    if (/^\S+$/.test(text)) secrets.push(text);
    return text;
  }

  function fill(node: Located): Located {
    const { line } = node;
    const written = textOf(node);
    if (written === undefined) {
      return node.children.size === 0
        ? node
        : withChildren(
            node,
            [...node.children].map(([key, child]) => [key, fill(child)]),
          );
    }
    const value = written.replace(REFERENCE, (_, kind: string, name: string) => {
      const text = lookUp(kind, name.trim(), line);
      inserted += text.length;
      if (inserted <= LIMITS.insertedBytes) return text;
      throw new ConfigError([
        { file, line, message: `References add more than ${LIMITS.insertedBytes / 1024} KiB. Remove some.` },
      ]);
    });
    return { value, written, line, children: new Map() };
  }

  return { root: fill(root), secrets, unset };
}

/** Without quotes, YAML reads `{env:NAME}` as a map with one key and no value. */
function textOf({ value, children }: Located): string | undefined {
  if (typeof value === "string") return value;
  const [key = ""] = children.keys();
  return children.size === 1 && /^(?:env|file):/.test(key) && children.get(key)?.value === null
    ? `{${key}}`
    : undefined;
}
