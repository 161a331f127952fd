// What a sandbox may read from one of the operator's registries.
import type { Registry, RegistryType } from "../../config/schema/registries.ts";
import { isAt, type ReadOnlyRoute, Refusal, type Source } from "../../sandbox/egress/read-only.ts";
import { plainSegments } from "./paths.ts";

/** How one kind of registry lays its packages out. Paths come in their parts, from the registry's `url`. */
interface Layout {
  /** Whether a path is that of a package within `scope`, or of any package without one. */
  holds(path: readonly string[], scope: string | undefined): boolean;
  /** For a `url` that names an index, whose packages' files lie beside it and not below it. */
  readonly beside?: { readonly index: RegExp; holds(path: readonly string[], scope: string | undefined): boolean };
}

const DISTRIBUTION = /\.(?:whl|tar\.gz|tar\.bz2|zip)(?:\.metadata)?$/;

const LAYOUTS: Record<RegistryType, Layout> = {
  npm: {
    holds([first = "", second = ""], scope) {
      // GitHub's registry keeps its tarballs in `download/`.
      if (scope) return (first === scope && second !== "") || (first === "download" && second === scope);
      // Below `-/` lies the API for accounts and their tokens.
      return /^[^_.-]/.test(first);
    },
  },
  pypi: {
    holds: (path, scope) => isDistribution(path, scope) || (path.slice(1).join() === "" && isProject(path[0], scope)),
    beside: { index: /\/\+?simple\/$/, holds: (path, scope) => isDistribution(path, scope) || isRelease(path, scope) },
  },
  go: {
    holds(path, scope) {
      // The protocol writes a capital as `!` and the small letter.
      const text = path.join("/").replace(/!([a-z])/g, (_, letter: string) => letter.toUpperCase());
      const isModule = /\/@(?:v\/[^/]+|latest)$/.test(text);
      return scope ? isModule && text.startsWith(`${scope}/`) : isModule || path[0] === "sumdb";
    },
  },
  cargo: {
    // Its scope is a name for the whole registry.
    holds: (path) => path.join("/") === "config.json" || isIndexEntry(path) || isCrate(path),
    beside: { index: /\/index\/$/, holds: isCrate },
  },
  maven: { holds: (path, scope) => !scope || path.join("/").startsWith(`${scope.replaceAll(".", "/")}/`) },
};

/** Serves the registry under its own `url`, or under another address that programs know it by. */
export function registryRoute(registry: Registry, address = registry.url): ReadOnlyRoute {
  const { type, scope } = registry;
  const { holds, beside } = LAYOUTS[type];
  const at = new URL(address);
  const base = new URL(registry.url);
  const isOwn = address === registry.url;

  function serves(url: URL): boolean {
    const parent = beside?.index.test(base.pathname) ? below(new URL("..", base), url) : undefined;
    const path = below(base, url);
    return url.search === "" && ((path && holds(path, scope)) || (parent && beside?.holds(parent, scope))) === true;
  }

  return {
    covers: (target) => isAt(at, target),
    resolve(method, asked) {
      const isWithin = asked.href.startsWith(at.href);
      const url = isWithin ? new URL(base.href + asked.href.slice(at.href.length)) : asked;
      if (method !== "GET" && method !== "HEAD") {
        return isWithin ? new Refusal(405, "This registry is read-only here.") : undefined;
      }
      if (!(isWithin || isOwn) || !serves(url)) {
        // A 404 sends a package manager on to its next source. npm has one for each scope, and it may be this host.
        const passes = !isWithin || (type === "npm" && scope !== undefined);
        return passes ? undefined : new Refusal(404, "The operator's entry for this registry does not cover that.");
      }
      const authorization = authorizationFor(registry);
      const source: Source = {
        url,
        named: true,
        authorization,
        hint: (status) =>
          authorization && status !== 404 ? "The operator should check its credential under registries." : undefined,
        locate: (target) => (serves(target) ? new URL(target.href.replace(base.href, at.href)) : undefined),
      };
      if (type === "cargo" && url.href === `${base.href}config.json`) return { ...source, read: withoutLogin };
      // The addresses in a package's metadata end up in lockfiles.
      const isMetadata = type === "npm" && !url.pathname.endsWith(".tgz");
      return isMetadata && !isOwn ? { ...source, replace: [base.href, at.href] } : source;
    },
  };
}

/** As Python's installers compare names. */
export function projectName(text: string): string {
  return text.toLowerCase().replace(/[-_.]+/g, "-");
}

function below(base: URL, url: URL): string[] | undefined {
  const isBelow = url.origin === base.origin && url.pathname.startsWith(base.pathname);
  return isBelow ? plainSegments(url.pathname.slice(base.pathname.length)) : undefined;
}

function isProject(name: string | undefined, scope: string | undefined): boolean {
  return !!name && (!scope || `${projectName(name)}-`.startsWith(`${projectName(scope)}-`));
}

function isDistribution(path: readonly string[], scope: string | undefined): boolean {
  return DISTRIBUTION.test(path.at(-1) ?? "") && isProject(path.at(-1), scope);
}

/** The JSON API, which Poetry reads. */
function isRelease(path: readonly string[], scope: string | undefined): boolean {
  return /^pypi\/(?:[^/]+\/){1,2}json$/.test(path.join("/")) && isProject(path[1], scope);
}

function isIndexEntry(path: readonly string[]): boolean {
  return /^(?:[12]|3\/.|..\/..)\/[\w-]+$/.test(path.join("/"));
}

function isCrate(path: readonly string[]): boolean {
  return /\.crate$|\/\d[^/]*\/download$/.test(path.join("/"));
}

/** Cargo would refuse to go on without a token of its own. */
function withoutLogin(config: string): string {
  return config.replace(/("auth-required"\s*:\s*)true/, "$1false");
}

/** Without a user's name, the token goes as each ecosystem's own clients send one. */
function authorizationFor({ type, token, username }: Registry): string | undefined {
  if (!token) return undefined;
  const user = username ?? (type === "pypi" ? "__token__" : undefined);
  if (user) return `Basic ${Buffer.from(`${user}:${token}`).toString("base64")}`;
  return type === "cargo" ? token : `Bearer ${token}`;
}
