// The toolchains on the worker's own PATH, for the engines that have no image.
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";

/**
 * A program's installation is the folder above its own, if that has the `landmark`. Only the `parts` of it are shown,
 * since people keep settings with passwords beside them. A program with no installation is shown alone.
 */
const PROGRAMS: readonly { name: string; landmark?: string; parts?: readonly string[] }[] = [
  { name: "python3", landmark: "include", parts: ["bin", "lib", "lib64", "include"] },
  { name: "go", landmark: "pkg/tool", parts: ["bin", "lib", "pkg", "src", "VERSION", "go.env"] },
  { name: "rustc", landmark: "lib/rustlib", parts: ["bin", "lib", "libexec"] },
  { name: "java", landmark: "release", parts: ["bin", "conf", "include", "jmods", "lib", "release"] },
  { name: "mvn", landmark: "boot", parts: ["bin", "boot", "lib", "conf/logging"] },
  { name: "gradle", landmark: "lib/plugins", parts: ["bin", "lib"] },
  { name: "ruby", landmark: "lib/ruby", parts: ["bin", "lib", "include"] },
  { name: "uv" },
  { name: "uvx" },
  { name: "bun" },
  { name: "deno" },
];

export interface Toolchains {
  /** Folders for PATH, in the order of the worker's. */
  readonly path: readonly string[];
  /** The files and folders that the programs consist of. */
  readonly files: readonly string[];
  /** Maven's `conf` folders, whose settings can hold passwords. */
  readonly hidden: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
}

export function workerToolchains(env: NodeJS.ProcessEnv): Toolchains {
  const home = env.HOME || homedir();
  const folders = [...new Set((env.PATH ?? "").split(delimiter).filter(isAbsolute).flatMap(behindShims))];
  if (env.JAVA_HOME && isAbsolute(env.JAVA_HOME)) folders.unshift(join(env.JAVA_HOME, "bin"));
  const found = { path: [] as string[], files: [] as string[], hidden: [] as string[] };
  const variables: Record<string, string> = {};

  for (const folder of folders) {
    for (const { name, landmark, parts = [] } of PROGRAMS.filter(({ name }) => existsSync(join(folder, name)))) {
      const program = realpathSync(join(folder, name));
      const prefix = dirname(dirname(program));
      if (name === "rustc" && existsSync(join(folder, "rustup"))) {
        const rustup = env.RUSTUP_HOME || join(home, ".rustup");
        variables.RUSTUP_HOME = rustup;
        const proxies = readdirSync(folder).filter((file) => /^(?:cargo|clippy|rust)/.test(file));
        found.files.push(...proxies.map((file) => join(folder, file)));
        found.files.push(join(rustup, "toolchains"), join(rustup, "settings.toml"));
        found.path.push(folder);
      } else if (!landmark) {
        found.files.push(join(folder, name));
        found.path.push(folder);
      } else if (existsSync(join(prefix, landmark)) && ![home, join(home, ".local")].includes(prefix)) {
        found.files.push(...parts.map((part) => join(prefix, part)));
        found.path.push(dirname(program));
        if (name === "java") variables.JAVA_HOME ??= prefix;
        if (name === "mvn") found.hidden.push(join(prefix, "conf"));
      }
    }
  }
  const existing = (paths: string[]): string[] => [...new Set(paths)].filter((path) => existsSync(path));
  return { path: existing(found.path), files: existing(found.files), hidden: existing(found.hidden), variables };
}

/** The shims of pyenv, rbenv and their like need the manager itself. Its versions do not: the chosen one comes first. */
function behindShims(folder: string): string[] {
  const versions = join(folder, "../versions");
  if (basename(folder) !== "shims" || !existsSync(versions)) return [folder];
  const choice = join(folder, "../version");
  const chosen = existsSync(choice) ? readFileSync(choice, "utf8").split(/\s+/).filter(Boolean) : [];
  const newestFirst = readdirSync(versions).sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
  return [...chosen, ...newestFirst].map((name) => join(versions, name, "bin"));
}
