import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { RUN_TIME } from "../../scripts/action-packages.mjs";
import { createRepository, git, tempFolder, writeFiles } from "../support/git.ts";

const action = parse(readFileSync("action.yml", "utf8"));
const [prepare, run] = action.runs.steps;

test.each(["inputs", "outputs"])("the reference lists exactly the %s", (kind) => {
  const sections = readFileSync("docs/action-reference.md", "utf8").split(/^#+ /m);
  const section = sections.find((text) => text.toLowerCase().startsWith(`${kind}\n`));
  const table = section.split("\n\n").find((block) => block.startsWith("|"));
  const documented = [...table.matchAll(/^\| `([\w-]+)`/gm)].map(([, name]) => name);
  expect(documented.sort()).toEqual(Object.keys(action[kind]).sort());
});

test("every input reaches Node as a variable, and no expression is part of a script", () => {
  for (const name of Object.keys(action.inputs)) {
    expect(run.env[`INPUT_${name.toUpperCase().replaceAll("-", "_")}`]).toBe(`\${{ inputs.${name} }}`);
  }
  for (const [name, { value }] of Object.entries(action.outputs)) {
    expect(value).toBe(`\${{ steps.${run.id}.outputs.${name} }}`);
  }
  for (const step of action.runs.steps) expect(step.run).not.toContain("${{");
  expect(run.run).toMatch(/^exec node /);
});

/** The packages that these bundles load from node_modules. */
function loadedBy(...bundles: string[]) {
  const LOADED =
    /(?:^import [^;"]*|^export [^;"]* from |\bimport\(|\bcreateRequire\d*\(import\.meta\.url\)(?:\.resolve)?\(\s*)"([^"]+)"/gm;
  const [files, packages] = [new Set(bundles.map((path) => resolve(path))), new Set()];
  for (const file of files) {
    const code = readFileSync(file, "utf8").replace(/^ *(?:\/\/|\/?\*).*/gm, "");
    for (const [, name] of code.matchAll(LOADED)) {
      // The demo's sample project is text inside the bundle.
      if (name === "./median.js") continue;
      if (name.startsWith(".")) files.add(resolve(dirname(file), name));
      else if (!isBuiltin(name) && !name.startsWith("#root/")) packages.add(/^(?:@[^/]+\/)?[^/]+/.exec(name)[0]);
    }
  }
  return [...packages].sort();
}

test("a release has exactly the packages that the bundle loads", () => {
  expect(loadedBy("dist/action.js")).toEqual(RUN_TIME);
});

test("the package depends on everything that its bundles load", () => {
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  const loaded = loadedBy("dist/cli.js", "dist/client.js", "dist/plugin.js");
  expect(loaded).toContain("probot");
  expect(loaded.filter((name) => !(name in dependencies))).toEqual([]);
});

/** The first step, on a source tree whose build only notes its environment. */
function runner(version?: string) {
  const [source, temp, bin] = [tempFolder(), tempFolder(), tempFolder()];
  writeFiles(source, {
    "scripts/build-action.mjs": `import { mkdirSync } from "node:fs";
      mkdirSync(process.argv[2]);
      console.log(Object.keys(process.env).filter((name) => !name.startsWith("__CF")).join());`,
  });
  if (version) {
    writeFiles(bin, { node: `#!/bin/sh\necho ${version}\n` });
    chmodSync(join(bin, "node"), 0o755);
  } else symlinkSync(process.execPath, join(bin, "node"));
  const env = {
    PATH: `${bin}:${process.env.PATH}`,
    GITHUB_ACTION_PATH: source,
    GITHUB_OUTPUT: join(temp, "output"),
    RUNNER_TEMP: temp,
    OPENAI_API_KEY: "dummy",
    NODE_ENV: "production",
    npm_config_registry: "https://packages.example.com",
    NO_PROXY: "example.com",
  };
  const flags = ["--noprofile", "--norc", "-eo", "pipefail"];
  return () => execa("bash", [...flags, "-c", prepare.run], { env, extendEnv: false, reject: false });
}

test("the build sees none of the job's secrets or settings, and happens once", async () => {
  const step = runner();
  expect(await step()).toMatchObject({ exitCode: 0, stdout: "PATH,NO_PROXY" });
  expect(await step()).toMatchObject({ exitCode: 0, stdout: "" });
});

test.each([
  ["v18.20.4", 1],
  ["v20.9.0", 1],
  ["v20.18.3", 1],
  ["v20.19.0", 0],
  ["v24.0.0", 0],
])("with Node %s, the first step exits with %i", async (version, code) => {
  const { exitCode, stdout } = await runner(version)();
  expect(exitCode).toBe(code);
  expect(stdout.includes(`needs Node 20.19 or later, and this runner has ${version}.`)).toBe(code === 1);
});

test.each([
  [[], "Name the release"],
  [["1.0"], "Name the release"],
  [["v1.0.0"], "The tag v1.0.0 exists"],
  [["v1.0.1", "--platforms", "linux"], '"linux" is not a platform'],
])("a release of %j is refused", async (args, message) => {
  const { folder } = createRepository({});
  git(folder, "tag", "v1.0.0");
  const result = await execa(process.execPath, [resolve("scripts/release.mjs"), ...args], {
    cwd: folder,
    reject: false,
  });
  expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
  expect(git(folder, "tag")).toBe("v1.0.0");
});
