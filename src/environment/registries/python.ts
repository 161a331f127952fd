// pip and uv. Poetry takes its sources from pyproject.toml alone, and finds a registry there under its own address.
import { unescape as percentDecode } from "node:querystring";
import type { Registry } from "../../config/schema/registries.ts";
import { isAt, type ReadOnlyRoute, Refusal, type Source } from "../../sandbox/egress/read-only.ts";
import { type Ecosystem, hostsWithoutTls } from "./ecosystem.ts";
import { projectName, registryRoute } from "./route.ts";

/** The link to a file, in either form of an index's page, without the hash that may follow it. */
const LINK = /(?<=\bhref=["']|"url"\s*:\s*")[^"'#]+/g;

/** What a `uv.lock` took from uv's default index. */
interface Locked {
  readonly index: string;
  /** By the file's name. */
  readonly files: ReadonlyMap<string, { readonly project: string; readonly url: URL }>;
}

export const python: Ecosystem = async ({ mirror, scoped }, project) => {
  const [lockfiles, settings] = await Promise.all([
    mirror ? project.texts(/(?:^|\/)uv\.lock$/) : [],
    mirror ? project.texts(/(?:^|\/)(?:pyproject|uv)\.toml$/) : [],
  ]);
  const chosen = [...settings, ...scoped.map(({ url }) => url)].join("\n");
  // To uv, a lockfile that names another index is out of date. So the mirror answers under the lockfile's addresses.
  const locked = lockedFromDefault(lockfiles, chosen);
  const extra = [...new Set(scoped.map(({ url }) => url))];
  const indexes = [
    ...extra.map((url) => `[[index]]\nurl = "${url}"\n`),
    ...(mirror ? [`[[index]]\nurl = "${locked?.index ?? mirror.url}"\ndefault = true\n`] : []),
  ];
  const isElsewhere = mirror && locked && withSlash(locked.index) !== mirror.url;
  return {
    aliases: isElsewhere ? [lockedRoute(mirror, locked)] : [],
    files: { ".config/uv/uv.toml": indexes.join("") },
    variables: {
      ...(mirror && { PIP_INDEX_URL: mirror.url }),
      PIP_EXTRA_INDEX_URL: extra.join(" "),
      PIP_TRUSTED_HOST: hostsWithoutTls({ mirror, scoped }).join(" "),
    },
  };
};

/** An index that the `chosen` settings do not mention can only have been the default. */
function lockedFromDefault(lockfiles: readonly string[], chosen: string): Locked | undefined {
  let index: string | undefined;
  const files = new Map<string, { project: string; url: URL }>();
  for (const entry of lockfiles.flatMap((text) => text.split("[[package]]"))) {
    const project = /^name = "([\w.-]+)"/m.exec(entry)?.[1];
    const source = /^source = \{ registry = "(https?:\/\/[\w.:+/-]+)" \}/m.exec(entry)?.[1];
    if (!project || !source || !URL.canParse(source) || chosen.includes(source.replace(/\/$/, ""))) continue;
    index ??= source;
    for (const [, text = ""] of source === index ? entry.matchAll(/\{ url = "([^"]+)"/g) : []) {
      const url = URL.parse(text);
      if (url) files.set(fileName(url), { project, url });
    }
  }
  return index === undefined ? undefined : { index, files };
}

/** Serves the mirror as the index that the lockfile names, with each locked file at its locked address. */
function lockedRoute(mirror: Registry, { index, files }: Locked): ReadOnlyRoute {
  const own = registryRoute(mirror);
  const pages = registryRoute(mirror, withSlash(index));
  const origins = [...new Set([index, ...[...files.values()].map(({ url }) => url.origin)])].map((at) => new URL(at));

  function withLockedLinks(page: string, base: URL): string {
    return page.replace(LINK, (link) => {
      const url = URL.parse(link, base.href);
      return url ? (files.get(fileName(url))?.url ?? url).href : link;
    });
  }

  /** Each mirror has its own paths for files, and only the project's page tells them. */
  async function fileAt(name: string, suffix: string, page: string, base: URL): Promise<Source | Refusal> {
    const links = (page.match(LINK) ?? []).flatMap((link) => URL.parse(link + suffix, base.href) ?? []);
    const url = links.find((link) => fileName(link) === name + suffix);
    if (!url) return new Refusal(404, `The operator's mirror does not have ${name}.`);
    return (await own.resolve("GET", url)) ?? { url };
  }

  return {
    covers: (target) => origins.some((origin) => isAt(origin, target)),
    async resolve(method, url) {
      const suffix = url.pathname.endsWith(".metadata") ? ".metadata" : "";
      const name = fileName(url).replace(/\.metadata$/, "");
      const file = files.get(name);
      const isFile = file && url.href === file.url.href + suffix;
      const page = await (isFile
        ? own.resolve(method, new URL(`${projectName(file.project)}/`, mirror.url))
        : pages.resolve(method, url));
      if (!page || page instanceof Refusal) return page;
      if (!isFile) return { ...page, read: withLockedLinks };
      return { ...page, locate: undefined, read: (text, base) => fileAt(name, suffix, text, base) };
    },
  };
}

function fileName({ pathname }: URL): string {
  return percentDecode(pathname.slice(pathname.lastIndexOf("/") + 1));
}

function withSlash(url: string): string {
  return url.replace(/\/?$/, "/");
}
