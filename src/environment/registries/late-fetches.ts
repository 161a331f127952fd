// Maven and Gradle fetch a part of what they need only once the tests run, when `setup` has lost its wider network.
import type { ReadOnlyRoute } from "../../sandbox/egress/read-only.ts";
import { plainSegments } from "./paths.ts";

const BUILD_FILE = /(?:^|\/)(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?)$/;

export function isJvmBuildFile(path: string): boolean {
  return BUILD_FILE.test(path);
}

/** Lets them read the files of Maven repositories, on the hosts for which `closedAfterSetup` holds. */
export function lateFetchRoute(closedAfterSetup: (host: string) => boolean): ReadOnlyRoute {
  return {
    covers: ({ host }, client) => client === "jvm" && closedAfterSetup(host),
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
