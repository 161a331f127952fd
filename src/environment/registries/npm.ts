// npm, pnpm, Yarn and Bun.
import { stringify } from "yaml";
import { type Ecosystem, hostsWithoutTls } from "./ecosystem.ts";
import { registryRoute } from "./route.ts";

const LOCKFILE = /(?:^|\/)(?:package-lock\.json|npm-shrinkwrap\.json|yarn\.lock)$/;
const SETTINGS = /(?:^|\/)\.(?:npmrc|yarnrc|yarnrc\.yml)$/;
/** The tarball of a package that has no scope, which is one from the default registry. */
const TARBALL = /"(https:\/\/[\w.-]+\/)[\w.-]+\/-\/[^"/]+\.tgz/g;
const LOGIN_VARIABLE = /(?:_auth|_password|npmAuth)\w*\s*[=:]\s*["']?\$\{(\w+)\}/g;
const MAX_ALIASES = 4;

export const npm: Ecosystem = async ({ mirror, scoped }, project) => {
  const settings = (await project.texts(SETTINGS)).join("\n");
  // Yarn 1 fetches what its lockfile names, and npm writes down where it got a new package. So the mirror answers
  // under the addresses that are there already, unless the project chose one for itself.
  const counts = new Map<string, number>();
  for (const lockfile of mirror ? await project.texts(LOCKFILE) : []) {
    for (const [, url = ""] of lockfile.matchAll(TARBALL)) counts.set(url, (counts.get(url) ?? 0) + 1);
  }
  const locked = [...counts]
    .filter(([url]) => URL.canParse(url) && !settings.includes(url.slice(0, -1)))
    .sort(([, one], [, other]) => other - one)
    .map(([url]) => url)
    .slice(0, MAX_ALIASES);
  const registry = locked[0] ?? mirror?.url;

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
    aliases: mirror ? locked.map((url) => registryRoute(mirror, url)) : [],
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
