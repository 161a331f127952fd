import { quote } from "../plan.ts";
import { type Data, type Repository, record, text } from "../repository.ts";
import type { Language } from "./language.ts";

const LOCKFILES = {
  pnpm: ["pnpm-lock.yaml", "pnpm-workspace.yaml"],
  yarn: ["yarn.lock"],
  bun: ["bun.lock", "bun.lockb"],
  npm: ["package-lock.json", "npm-shrinkwrap.json"],
} as const;
type Manager = keyof typeof LOCKFILES;
const MANAGERS = Object.keys(LOCKFILES) as Manager[];

/** The pnpm that writes each format of lockfile. */
const PNPM_VERSIONS: Readonly<Record<string, string>> = { 5: "7", 6: "8" };

export const node: Language = {
  manifest: /^package\.json$/,
  versionFiles: [".nvmrc", ".node-version"],
  programs: /^(?:node|npm|npx|pnpm|pnpx|yarn|bun|bunx|corepack)$/,

  async read(repository, folder) {
    const path = repository.first(folder, "package.json") ?? "";
    const manifest = await repository.json(path);
    const scripts = record(manifest.scripts);
    const [, named, pinned] = /^(\w+)@([^+]+)/.exec(text(manifest.packageManager)) ?? [];
    // A lockfile is often left behind by a move to another package manager.
    const manager =
      MANAGERS.find((name) => name === named) ??
      MANAGERS.find((name) => repository.first(folder, ...LOCKFILES[name])) ??
      "npm";
    const lockfile = repository.first(folder, ...LOCKFILES[manager].filter((name) => !name.includes("workspace")));
    const version = (manager === named && pinned) || (await versionOfLockfile(repository, manager, lockfile));
    const isBerry = manager === "yarn" && /^[2-9]/.test(version);
    const workspace = Boolean(manifest.workspaces ?? repository.first(folder, "pnpm-workspace.yaml"));

    const frozen = isBerry ? "install --immutable" : manager === "npm" ? "ci" : "install --frozen-lockfile";
    const install = `${manager} ${lockfile ? frozen : manager === "npm" ? "install --no-package-lock" : "install"}`;
    const needsInstall = workspace || dependenciesOf(manifest).length > 0 || lockfile || scripts.prepare;

    const members = workspace && !isReal(scripts.test) ? await memberScripts(repository, folder) : [];
    const run = (name: string, runner: Manager = manager): string[] => {
      if (isReal(scripts[name])) return [runner === "npm" && name === "test" ? "npm test" : `${runner} run ${name}`];
      if (!members.some((member) => isReal(member[name]))) return [];
      const everywhere = {
        npm: `npm run ${name} --workspaces --if-present`,
        pnpm: `pnpm --recursive --no-bail run ${name}`,
        yarn: isBerry
          ? `yarn workspaces foreach --all --topological run ${name}`
          : `npm run ${name} --workspaces --if-present`,
        bun: `bun run --filter '*' ${name}`,
      };
      return [everywhere[runner]];
    };
    const tests = (runner: Manager): string[] => {
      const found = [run("test", runner), run("test:unit", runner)].find((commands) => commands.length > 0);
      return (
        found ?? (runner === "bun" && repository.below(folder, /\.(?:test|spec)\.[jt]sx?$/)[0] ? ["bun test"] : [])
      );
    };

    // Tests that import the package by its name, or from a build's folder, need that build.
    const entries = JSON.stringify([manifest.main, manifest.exports, manifest.bin, scripts.test]);
    const isBuilt = workspace || /\b(?:dist|build|out|lib)\//.test(entries);
    const buildsItself = /\bbuild(?![\w/])/.test(`${text(scripts.pretest)} ${text(scripts.test)}`);
    const build = isBuilt && !buildsItself && tests(manager).length > 0;
    return {
      source: lockfile ?? path,
      install: needsInstall ? [install] : [],
      build: build ? run("build") : [],
      test: tests(manager),
      plainTest: [...(build ? run("build", "npm") : []), ...tests("npm")],
      workspace,
      version: text(record(manifest.volta).node) || text(record(manifest.engines).node),
      managers: manager === "npm" ? {} : { [manager]: version },
    };
  },

  bootstrap(managers) {
    const packages = ["pnpm", "yarn", "bun"]
      .filter((name) => managers.has(name))
      .map((name) => {
        const version = managers.get(name)?.replace(/^v/, "") ?? "";
        // The package called yarn is Yarn 1.
        const published = name === "yarn" && /^[2-9]/.test(version) ? "@yarnpkg/cli-dist" : name;
        return quote(/^[\d^~][\w.-]*$/.test(version) ? `${published}@${version}` : published);
      });
    return { commands: packages.length > 0 ? [`npm install --global ${packages.join(" ")}`] : [] };
  },
};

export function dependenciesOf(manifest: Data): string[] {
  const kinds = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
  return kinds.flatMap((kind) => Object.keys(record(manifest[kind])));
}

/** False for the placeholder that `npm init` writes, and for others like it. */
export function isReal(script: unknown): boolean {
  return !/no test specified|^(?:echo\b[^&|;]*|exit \d+|true|)$/i.test(text(script).trim());
}

async function versionOfLockfile(repository: Repository, manager: Manager, path: string | undefined): Promise<string> {
  if (!path || manager === "npm" || manager === "bun") return "";
  const beginning = await repository.beginning(path);
  if (manager === "pnpm") return PNPM_VERSIONS[/lockfileVersion: '?(\d+)/.exec(beginning)?.[1] ?? ""] ?? "10";
  const format = /__metadata:\s+version: (\d+)/.exec(beginning)?.[1];
  return format === undefined ? "1" : Number(format) < 8 ? "3" : "4";
}

async function memberScripts(repository: Repository, folder: string): Promise<Data[]> {
  const members = repository.below(folder, /^(?!.*node_modules\/).+\/package\.json$/).slice(0, 12);
  const manifests = await Promise.all(members.map((path) => repository.json(repository.first(folder, path))));
  return manifests.map((manifest) => record(manifest.scripts));
}
