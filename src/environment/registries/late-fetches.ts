// Maven and Gradle fetch a part of what they need only once the tests run, when `setup` has lost its wider network.
import { posix } from "node:path";
import type { Files } from "../../config/config.ts";
import type { Recipe } from "../../config/schema/environment.ts";
import type { ReadOnlyRoute } from "../../sandbox/egress/read-only.ts";
import { plainSegments } from "./paths.ts";

const PROBE = "# Finds the project's Maven repositories.\n";
const MAX_DEPTH = 3;

/** For each tool: its build file, what shows that it has fetched something, and a command that makes it. */
const TOOLS = [
  {
    name: "mvn",
    file: /^pom\.xml$/,
    store: "~/.m2/repository",
    args: "--batch-mode --fail-never dependency:resolve",
  },
  {
    name: "gradle",
    file: /^(?:build|settings)\.gradle(?:\.kts)?$/,
    store: "~/.gradle/caches/modules-2",
    args: "--continue --project-cache-dir ~/.gradle/probe --init-script ~/.probe.gradle probeRepositories",
  },
];
const GRADLE_SCRIPT = "allprojects { tasks.create('probeRepositories', DependencyReportTask) }";

/**
 * Late fetches go only where `setup` went. So for a Maven or Gradle project, `setup` ends with one more command, which
 * resolves the dependencies unless an earlier one has. It cannot fail, and is not reported.
 */
export async function withRepositoryProbe<Given extends Recipe>(recipe: Given, files: Files): Promise<Given> {
  const { setup, start, verify } = recipe;
  if (setup.some(isRepositoryProbe)) return recipe;
  const commands = [...start, ...verify].join("\n");
  const depthOf = (path: string): number => path.split("/").length;
  const paths = (await files.list("", MAX_DEPTH)).filter((path) => /(?:pom\.xml|\.gradle(?:\.kts)?)$/.test(path));
  // Some projects have a build for each tool, and test with one.
  const named = TOOLS.filter(({ name }) => commands.includes(name));
  const steps = (named.length > 0 ? named : TOOLS).flatMap(({ name, file, store, args }) => {
    // Further down, a build that no command mentions is most likely a sample.
    const depth = named.length > 0 ? MAX_DEPTH : 1;
    const [build] = paths
      .filter((path) => file.test(posix.basename(path)) && depthOf(path) <= depth)
      .sort((a, b) => depthOf(a) - depthOf(b));
    if (!build) return [];
    const folder = `'./${posix.dirname(build).replaceAll("'", "'\\''")}'`;
    return `[ -d ${store} ] || (cd ${folder} && { ./${name}w ${args} || ${name} ${args}; })`;
  });
  if (steps.length === 0) return recipe;
  const probe = [`${PROBE}echo "${GRADLE_SCRIPT}" > ~/.probe.gradle`, ...steps, "true"].join("\n");
  return { ...recipe, setup: [...setup, probe] };
}

export function isRepositoryProbe(command: string): boolean {
  return command.startsWith(PROBE);
}

/** Lets them read the files of Maven repositories, on the hosts for which `closedAfterSetup` holds. */
export function lateFetchRoute(closedAfterSetup: (host: string) => boolean): ReadOnlyRoute {
  return {
    client: "jvm",
    covers: ({ host }) => closedAfterSetup(host),
    resolve(method, url) {
      const reads = (method === "GET" || method === "HEAD") && url.search === "";
      return reads && isRepositoryFile(url.pathname) ? { url } : undefined;
    },
  };
}

/** A repository keeps `group/name/version/name-version….ext`, and lists of versions and of its groups. */
function isRepositoryFile(path: string): boolean {
  const [file = "", version, name] = plainSegments(path.slice(1))?.reverse() ?? [];
  if (/^maven-metadata\.xml(?:\.\w+)?$/.test(file) || (version === ".meta" && file === "prefixes.txt")) return true;
  return name !== undefined && file.startsWith(`${name}-${version?.replace(/SNAPSHOT$/, "")}`);
}
