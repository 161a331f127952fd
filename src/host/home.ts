// What a new home folder holds, so that an unprivileged user's tools work.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { filterCommand } from "../git/lfs/filter-command.ts";
import type { HostSettings, Variables } from "../sandbox/protocol/wire.ts";
import { LINKS_FOLDER } from "./variables.ts";

/** In the home. It makes git use our own filter for LFS files. */
export const LFS_SETTINGS = ".config/git/config";

const GIT_CONFIG = `[safe]
\tdirectory = *
[user]
\tname = Countersign
\temail = countersign@localhost
`;

/** Returns the variables that lead programs to what it made. */
export function createHome({ home, files, ripgrep, node = [process.execPath] }: HostSettings): Variables {
  // Left alone, pnpm keeps its store in the workspace, which is another mount than the home.
  const pnpm = `store-dir=${home}/.local/share/pnpm/store\nglobal-bin-dir=${home}/.local/bin\n`;
  // Not in .gitconfig, since `git lfs install` fails if it finds another filter there.
  const lfs = `[filter "lfs"]\n\tprocess = ${JSON.stringify(filterCommand([...node, process.argv[1] ?? ""]))}\n\trequired = true\n`;
  const own = { ".gitconfig": GIT_CONFIG, [LFS_SETTINGS]: lfs, ".config/pnpm/rc": pnpm };
  for (const [name, text] of Object.entries({ ...own, ...files })) {
    writeFileSync(withFolder(join(home, name)), text);
  }
  // `corepack enable` writes beside the first corepack on PATH.
  for (const [name, program] of Object.entries({ rg: onPath(ripgrep[0]), corepack: onPath("corepack") })) {
    if (program) symlinkSync(program, withFolder(join(home, LINKS_FOLDER, name)));
  }
  return ownRustup(home);
}

/** The installed toolchains, in a folder where rustup can add the one that a project names. */
function ownRustup(home: string): Variables {
  const installed = process.env.RUSTUP_HOME;
  if (!installed || !existsSync(join(installed, "settings.toml"))) return {};
  const own = join(home, ".rustup");
  const chosen = /^default_toolchain.*$/m.exec(readFileSync(join(installed, "settings.toml"), "utf8")) ?? "";
  const settings = `version = "12"\nprofile = "minimal"\nauto_self_update = "disable"\n${chosen}\n`;
  writeFileSync(withFolder(join(own, "settings.toml")), settings);
  const toolchains = join(installed, "toolchains");
  for (const name of existsSync(toolchains) ? readdirSync(toolchains) : []) {
    symlinkSync(join(toolchains, name), withFolder(join(own, "toolchains", name)));
  }
  return { RUSTUP_HOME: own };
}

function onPath(program: string): string | undefined {
  if (program.includes("/")) return program;
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find((path) => path.startsWith("/") && existsSync(path));
}

function withFolder(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  return path;
}
