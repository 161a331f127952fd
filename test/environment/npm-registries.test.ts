// npm, pnpm, both Yarns and Bun, against a real Verdaccio that demands a login.
import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWith } from "../support/needs.ts";
import { hasPackageTools, sandboxWith, startVerdaccio } from "../support/registries.ts";

/** Stands for the public registry. Nothing is sent there: the mirror answers under its name. */
const PUBLIC = "https://registry.example.com/";

const MANAGERS = [
  ["npm", "package-lock.json", "npm install", "npm ci", "npm install plain-two"],
  ["pnpm", "pnpm-lock.yaml", "pnpm install", "pnpm install --frozen-lockfile", "pnpm add plain-two"],
  ["Yarn 1", "yarn.lock", "yarn install", "yarn install --frozen-lockfile", "yarn add plain-two"],
  ["Yarn Berry", "yarn.lock", "yarn-berry install", "yarn-berry install --immutable", "yarn-berry add plain-two"],
  ["Bun", "bun.lock", "bun install", "bun install --frozen-lockfile", "bun add plain-two"],
];
const variables = { YARN_NODE_LINKER: "node-modules", YARN_NPM_MINIMAL_AGE_GATE: "0" };
/** Yarn would wait a day before it takes a package that was just published. */
const newPackages = { ".yarnrc.yml": "npmScopes: { acme: { npmMinimalAgeGate: 0 } }\n" };
const manifest = (...names) =>
  JSON.stringify({ name: "app", dependencies: Object.fromEntries(names.map((name) => [name, "1.0.0"])) });

describeWith("the package tools", hasPackageTools, "a private Verdaccio", () => {
  let registry: Awaited<ReturnType<typeof startVerdaccio>>;
  let plain: { integrity: string; shasum: string };
  beforeAll(async () => {
    registry = await startVerdaccio();
    plain = await registry.publish("plain");
    for (const name of ["plain-two", "@acme/secret"]) await registry.publish(name);
  });
  afterAll(() => registry?.close());
  const entry = (more = {}) => ({ type: "npm", url: registry.url, token: registry.token, ...more });

  test.each(MANAGERS)(
    "%s installs a scope from it, and again from the lockfile",
    async (_, lockfile, install, frozen) => {
      const files = { "package.json": manifest("@acme/secret"), [lockfile]: "", ...newPackages };
      if (lockfile !== "yarn.lock") delete files[lockfile];
      const first = await sandboxWith([entry({ scope: "@acme" })], { files, variables });
      await first.sh(install);
      const locked = first.read(lockfile);
      for (const [address] of locked.matchAll(/127\.0\.0\.1(?::|%3A)\d+/g))
        expect(registry.url).toContain(decodeURIComponent(address));

      const again = { "package.json": first.read("package.json"), [lockfile]: locked, ...newPackages };
      const second = await sandboxWith([entry({ scope: "@acme" })], { files: again, variables });
      expect(await second.sh(`${frozen} >&2; node -p 'require("@acme/secret")'`)).toMatch(/@acme\/secret$/);
      expect(second.read(lockfile)).toBe(locked);
      expect([...first.doorman.takeRefused(), ...second.doorman.takeRefused()]).toEqual([]);
      expect(await second.sh(`! grep -rlF '${registry.token}' ~ . && env`)).not.toContain(registry.token);
    },
  );

  test.each(MANAGERS)(
    "%s takes it for the public registry, which the lockfile goes on naming",
    async (name, lockfile, install, frozen, add) => {
      const files = { "package.json": manifest("plain") };
      const resolved = `${PUBLIC}plain/-/plain-1.0.0.tgz`;
      const { integrity, shasum } = plain;
      if (name === "npm") {
        const packages = {
          "": JSON.parse(files["package.json"]),
          "node_modules/plain": { version: "1.0.0", resolved, integrity },
        };
        files[lockfile] = JSON.stringify({ name: "app", lockfileVersion: 3, packages });
      } else if (name === "Yarn 1") {
        files[lockfile] =
          `# yarn lockfile v1\n\nplain@1.0.0:\n  version "1.0.0"\n  resolved "${resolved}#${shasum}"\n  integrity ${integrity}\n`;
      } else if (name === "Yarn Berry") files[lockfile] = "";
      const { sh, read, doorman } = await sandboxWith([entry()], { files, variables });
      await sh(files[lockfile] ? frozen : install);
      expect(await sh(`${add} >&2; node -p 'require("plain") + require("plain-two")'`)).toMatch(/plainplain-two$/);
      expect(read(lockfile)).toContain("plain-two");
      expect(read(lockfile)).not.toContain("127.0.0.1");
      expect(doorman.takeRefused()).toEqual([]);
    },
  );

  test("nothing can be published to it, and its accounts cannot be read", async () => {
    const files = {
      "package.json": JSON.stringify({ name: "plain", version: "2.0.0" }),
      ".npmrc": `${registry.url.slice("http:".length)}:_authToken=\${NPM_TOKEN}\n`,
    };
    const { sh } = await sandboxWith([entry()], { files, rules: { "127.0.0.1": "allow" }, listed: ["127.0.0.1"] });
    expect(await sh(`! npm publish --registry ${registry.url}`)).toContain("405");
    expect(await sh(`! npm whoami --registry ${registry.url}`)).toContain("404");
    expect(await sh("yarn info --silent plain versions")).toContain("[\n  '1.0.0'\n]");
  });
});
