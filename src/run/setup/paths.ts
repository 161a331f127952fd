import { posix } from "node:path";
import { compileWildcard } from "../../permission/wildcard.ts";

/** The files that say what a package manager installs, in lower case. */
const MANIFESTS = [
  ...["package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", "bun.lockb", "deno.json*", ".npmrc", ".yarnrc*"],
  ...["*.lock", "*.lockfile", "*-lock.json", "*-lock.yaml", "*.lock.json"],
  ...["pyproject.toml", "setup.py", "setup.cfg", "pipfile", "*requirements*.txt", "constraints*.txt"],
  ...["environment.yml", "cargo.toml", "go.mod", "go.sum", "go.work", "gemfile", "*.gemspec", "composer.json"],
  ...["pom.xml", "*.gradle", "*.gradle.kts", "*.versions.toml", "build.sbt", "*.csproj", "*.fsproj"],
  ...["directory.packages.props", "mix.exs", "pubspec.yaml", "package.swift", "package.resolved"],
].map(compileWildcard);

/** Whether a change to this file can change what `setup` installs. */
export function isManifest(path: string): boolean {
  const name = posix.basename(path).toLowerCase();
  return MANIFESTS.some((matches) => matches(name)) || /(?:^|\/)requirements\/[^/]+\.txt$/.test(path);
}

/** Whether a path matches one of the configuration's globs, and none of those that start with `!`. */
export async function pathMatcher(globs: readonly string[]): Promise<(path: string) => boolean> {
  const { compileGlob } = await import("../../permission/glob.ts");
  const matcher = (patterns: readonly string[]): ((path: string) => boolean) => {
    const compiled = patterns.map((pattern) => compileGlob(fromRoot(pattern)));
    return (path) => compiled.some((matches) => matches(path));
  };
  const wanted = globs.filter((glob) => !glob.startsWith("!"));
  const excluded = globs.filter((glob) => glob.startsWith("!"));
  const isWanted = matcher(wanted.length === 0 && excluded.length > 0 ? ["**"] : wanted);
  const isExcluded = matcher(excluded);
  return (path) => isWanted(path) && !isExcluded(path);
}

/** `tests/` is all that is in that folder, and `app/(shop)/**` names a folder, not a group with one choice. */
function fromRoot(glob: string): string {
  const pattern = glob.replace(/^!?(?:\.?\/)?/, "").replace(/\/$/, "/**");
  return pattern.replace(/(?<=^|\/)\(([^/|()\\]+)\)(?=\/)/g, "\\($1\\)") || "**";
}
