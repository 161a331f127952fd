import { posix } from "node:path";
import { parse as parseYaml } from "yaml";
import type { Files } from "../../config/config.ts";
import type { Skipped } from "../environment.ts";

/** Far above any manifest or workflow. Of a lockfile, only the beginning is read. */
const MAX_BYTES = 512 * 1024;
const MAX_READS = 200;
const MAX_WORK = 4_000_000;
const DEPTH = 4;

/** What a parser made of a file. Nothing about its shape is known. */
export type Data = { readonly [key: string]: unknown };

/** A repository's files, each read once, and what there is to say about them. A bad file counts as absent. */
export class Repository {
  readonly paths: ReadonlySet<string>;
  readonly notes = new Set<string>();
  readonly skipped: Skipped[] = [];
  readonly #files: Files;
  #spent = 0;
  readonly #bytes = new Map<string, Promise<Uint8Array | undefined>>();
  readonly #parsed = new Map<string, Promise<unknown>>();

  private constructor(files: Files, paths: readonly string[]) {
    this.#files = files;
    this.paths = new Set(paths);
  }

  static async open(files: Files): Promise<Repository> {
    return new Repository(files, await files.list("", DEPTH));
  }

  /** The path of the first of these names that the folder has. */
  first(folder: string, ...names: readonly string[]): string | undefined {
    return names.map((name) => posix.join(folder, name)).find((path) => this.paths.has(path));
  }

  /** Whether the path is a file, or a folder with files. */
  holds(path: string | undefined): boolean {
    return path !== undefined && [...this.paths].some((file) => contains(path, file));
  }

  /** Counts text that is about to be parsed or evaluated. Scripts that call each other could make that endless. */
  spend(characters: number): void {
    this.#spent += characters + 100;
    if (this.#spent > MAX_WORK) throw new Error("there is too much to read");
  }

  /** The paths below a folder, from that folder, that match. */
  below(folder: string, pattern: RegExp): string[] {
    const prefix = folder && `${folder}/`;
    return [...this.paths]
      .filter((path) => path.startsWith(prefix) && pattern.test(path.slice(prefix.length)))
      .map((path) => path.slice(prefix.length));
  }

  async text(path: string | undefined): Promise<string | undefined> {
    const bytes = path === undefined ? undefined : await this.#read(path);
    if (!path || !bytes) return undefined;
    if (bytes.length <= MAX_BYTES) return decode(bytes);
    this.unreadable(path, `it is larger than ${MAX_BYTES / 1024} KiB`);
    return undefined;
  }

  async beginning(path: string): Promise<string> {
    return decode((await this.#read(path))?.subarray(0, 1024));
  }

  parsed<T>(path: string | undefined, parse: (text: string) => T | Promise<T>): Promise<T | undefined> {
    if (path === undefined) return Promise.resolve(undefined);
    const load = async (): Promise<T | undefined> => {
      const text = await this.text(path);
      try {
        return text === undefined ? undefined : await parse(text);
      } catch (error) {
        this.unreadable(path, (error as Error).message);
        return undefined;
      }
    };
    if (!this.#parsed.has(path)) this.#parsed.set(path, load());
    return this.#parsed.get(path) as Promise<T | undefined>;
  }

  async json(path: string | undefined): Promise<Data> {
    return record(await this.parsed(path, JSON.parse));
  }

  async toml(path: string | undefined): Promise<Data> {
    return record(await this.parsed(path, async (text) => (await import("smol-toml")).parse(text)));
  }

  async yaml(path: string | undefined): Promise<Data> {
    const options = { merge: true, logLevel: "error" } as const;
    return record(await this.parsed(path, (text) => parseYaml(text, options)));
  }

  unreadable(path: string, why: string): void {
    const reason = why
      .split("\n", 1)
      .join("")
      .slice(0, 200)
      .replace(/[.:\s]+$/, "");
    this.notes.add(`Nothing was inferred from ${path}, which could not be understood: ${reason}.`);
  }

  #read(path: string): Promise<Uint8Array | undefined> | undefined {
    if (!this.#bytes.has(path)) {
      if (!this.paths.has(path) && path.split("/").length <= DEPTH) return undefined;
      if (this.#bytes.size >= MAX_READS) {
        this.notes.add(`The environment was inferred from the first ${MAX_READS} files that were read.`);
        return undefined;
      }
      this.#bytes.set(
        path,
        this.#files.read(path).catch((error: Error) => void this.unreadable(path, error.message)),
      );
    }
    return this.#bytes.get(path);
  }
}

function decode(bytes: Uint8Array | undefined): string {
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

/** The map at this path of keys, or an empty one. */
export function record(value: unknown, ...keys: readonly string[]): Data {
  const found = keys.reduce((inner, key) => record(inner)[key], value);
  return typeof found === "object" && found !== null && !Array.isArray(found) ? (found as Data) : {};
}

/** A list as it is, and any other value as a list of one. */
export function list(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : value === undefined || value === null ? [] : [value];
}

/** A scalar as text. Anything else is empty. */
export function text(value: unknown): string {
  return ["string", "number", "boolean"].includes(typeof value) ? String(value) : "";
}

export function texts(value: unknown): string[] {
  return list(value).map(text).filter(Boolean);
}

/** A path from the root, which is `""`. It is `undefined` if it leads out of the repository. */
export function inside(folder: string, path: string): string | undefined {
  const joined = posix.join(folder || ".", path).replace(/\/$/, "");
  if (/^[/~]|\$/.test(path) || /^\.\.(?:\/|$)/.test(joined)) return undefined;
  return joined === "." ? "" : joined;
}

export function folderOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}

export function contains(outer: string, folder: string): boolean {
  return outer === "" || `${folder}/`.startsWith(`${outer}/`);
}
