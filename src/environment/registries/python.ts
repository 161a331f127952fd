// pip, uv and Poetry.
import { unescape as percentDecode } from "node:querystring";
import type { Registry } from "../../config/schema/registries.ts";
import { isAt, type ReadOnlyRoute, Refusal, type Source } from "../../sandbox/egress/read-only.ts";
import { type Ecosystem, hostsWithoutTls, publicAddress } from "./ecosystem.ts";
import { projectName, registryRoute } from "./route.ts";

/** The link to a file, in either form of an index's page, without the hash that may follow it. */
const LINK = /(?<=\bhref=["']|"url"\s*:\s*")[^"'#]+/g;

/** What a `uv.lock` took from uv's default index. */
interface Locked {
  readonly index: string;
  /** By the file's name. */
  readonly files: ReadonlyMap<string, { readonly project: string; readonly url: URL }>;
}

const ASK_PIP = "python3 -I -c 'from pip._internal.models.index import PyPI; print(PyPI.simple_url)'";

export const python: Ecosystem = async ({ mirror, scoped }, project) => {
  const [lockfiles, settings, usual] = await Promise.all([
    mirror ? project.texts(/(?:^|\/)uv\.lock$/) : [],
    mirror ? project.texts(/(?:^|\/)(?:pyproject|uv)\.toml$/) : [],
    mirror && publicAddress(project, ASK_PIP),
  ]);
  const chosen = [...settings, ...scoped.map(({ url }) => url)].join("\n");
  const locked = lockedFromDefault(lockfiles, chosen);
  // To uv, a lockfile that names another index is out of date, and Poetry cannot be pointed anywhere. So the mirror
  // answers under the public index's address too.
  const aliases = [...new Set([locked?.index, usual].flatMap((url) => (url ? withSlash(url) : [])))];
  const extra = [...new Set(scoped.map(({ url }) => url))];
  const indexes = [
    ...extra.map((url) => `[[index]]\nurl = "${url}"\n`),
    ...(mirror ? [`[[index]]\nurl = "${locked?.index ?? mirror.url}"\ndefault = true\n`] : []),
  ];
  return {
    aliases: aliases.flatMap((index) =>
      mirror && index !== mirror.url ? indexRoute(mirror, index, locked?.files) : [],
    ),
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

/** Serves the mirror as another index, with each locked file at its locked address. */
function indexRoute(mirror: Registry, index: string, files: Locked["files"] = new Map()): ReadOnlyRoute {
  const own = registryRoute(mirror);
  const pages = registryRoute(mirror, index);
  const releases = new URL("../pypi/", index).href;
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
      const release = url.href.startsWith(releases) && `../pypi/${url.href.slice(releases.length)}`;
      const path = isFile ? `${projectName(file.project)}/` : release;
      const page = await (path ? own.resolve(method, new URL(path, mirror.url)) : pages.resolve(method, url));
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
