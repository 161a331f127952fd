// npm, pnpm, Yarn and Bun.
import { stringify } from "yaml";
import { type Ecosystem, hostsWithoutTls, type Project, publicAddress } from "./ecosystem.ts";
import { registryRoute } from "./route.ts";

const LOCKFILE = /(?:^|\/)(?:package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|bun\.lock|pnpm-lock\.yaml)$/;
const SETTINGS = /(?:^|\/)\.(?:npmrc|yarnrc|yarnrc\.yml)$/;
/** The tarball of a package that has no scope, which is one from the default registry. */
const TARBALL = /"(https:\/\/[\w.-]+\/)[\w.-]+\/-\/[^"/]+\.tgz/g;
const LOGIN_VARIABLE = /(?:_auth|_password|npmAuth)\w*\s*[=:]\s*["']?\$\{(\w+)\}/g;
const MAX_ALIASES = 4;
const ASK_NPM =
  'env -i PATH="$PATH" HOME="$HOME" npm config get registry --userconfig=/dev/null --globalconfig=/nonexistent';

export const npm: Ecosystem = async ({ mirror, scoped }, project) => {
  const settings = (await project.texts(SETTINGS)).join("\n");
  const { registry, aliases = [] } = mirror ? await addressesOf(mirror.url, settings, project) : {};

  const npmrc = [
    ...(registry ? [`registry=${registry}`] : []),
    ...scoped.map(({ scope, url }) => `${scope}:registry=${url}`),
  ];
  const berry = {
    npmRegistryServer: registry,
    npmScopes: Object.fromEntries(scoped.map(({ scope, url }) => [scope.slice(1), { npmRegistryServer: url }])),
    unsafeHttpWhitelist: hostsWithoutTls({ mirror, scoped }),
  };
  return {
    aliases: mirror ? aliases.map((url) => registryRoute(mirror, url)) : [],
    files: {
      ".npmrc": `${npmrc.join("\n")}\n`,
      ".yarnrc.yml": stringify(berry),
      ...(registry && { ".yarnrc": `registry "${registry}"\n` }),
    },
    variables: {
      // Yarn refuses a file of settings that names a variable which is not set.
      ...Object.fromEntries([...settings.matchAll(LOGIN_VARIABLE)].map(([, name]) => [name, "added-by-the-worker"])),
      ...(registry && { COREPACK_NPM_REGISTRY: registry.slice(0, -1) }),
    },
  };
};

/**
 * Yarn 1 fetches what its lockfile names, and the others write down where they got a package. So the mirror answers
 * under the public registry's addresses too, and programs are pointed at the one that the project uses already.
 */
async function addressesOf(
  mirror: string,
  settings: string,
  project: Project,
): Promise<{ registry?: string; aliases?: string[] }> {
  const [lockfiles, usual] = await Promise.all([project.texts(LOCKFILE), publicAddress(project, ASK_NPM)]);
  const counts = new Map<string, number>();
  for (const lockfile of lockfiles) {
    for (const [, url = ""] of lockfile.matchAll(TARBALL)) counts.set(url, (counts.get(url) ?? 0) + 1);
  }
  // A registry that the project's settings name is its own choice, and not the default.
  const locked = [...counts]
    .filter(([url]) => URL.canParse(url) && !settings.includes(url.slice(0, -1)))
    .sort(([, one], [, other]) => other - one)
    .map(([url]) => url)
    .slice(0, MAX_ALIASES);
  const aliases = [...new Set([...locked, ...(usual ? [usual] : [])])];
  const isLocked = lockfiles.some((lockfile) => lockfile.includes(mirror));
  return { registry: isLocked ? mirror : (aliases[0] ?? mirror), aliases };
}
