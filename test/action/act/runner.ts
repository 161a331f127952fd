import { cpSync, existsSync, mkdirSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { stringify } from "yaml";
import { PLACEHOLDER_ACTION } from "../../../src/cli/init/workflow.ts";
import { createRepository, git, gitEnv, tempFolder, writeFiles } from "../../support/git.ts";

if (Object.keys(networkInterfaces()).join() !== "lo") {
  throw new Error("These jobs need a network with only loopback. Run them through test/action/act.test.ts.");
}

// npm's cache is keyed by the registry that filled it.
const npmSetting = async (name: string) => (await execa("npm", ["config", "get", name])).stdout;
const [cache, registry] = await Promise.all([npmSetting("cache"), npmSetting("registry")]);

/** The checkout as it is now, committed to a repository of its own and released there. Both trees are in `folder`. */
export async function publish(folder: string) {
  const [source, release] = [join(folder, "source"), join(folder, "release")];
  const paths = git(".", "ls-files", "--cached", "--others", "--exclude-standard").split("\n");
  for (const path of paths.filter((each) => existsSync(each) && !each.startsWith("test/"))) {
    mkdirSync(dirname(join(source, path)), { recursive: true });
    cpSync(path, join(source, path));
  }
  const { commit } = createRepository({}, source);
  const env = { ...gitEnv, npm_config_cache: cache, npm_config_registry: registry, npm_config_offline: "true" };
  const args = [resolve("scripts/release.mjs"), "v1.0.0", "--platforms", `linux-${process.arch}`];
  await execa(process.execPath, args, { cwd: source, env });
  git(folder, "clone", "--quiet", "--branch=v1", source, release);
  return { source, release, commit };
}

/** Stands in for `actions/cache`, with `kept` as GitHub's side of it. */
function cacheAction(kept: string) {
  const action = (run: string) =>
    stringify({
      name: "cache",
      description: "A stand-in",
      inputs: { path: {}, key: {}, "restore-keys": {} },
      runs: { using: "composite", steps: [{ shell: "bash", env: { FOLDER: `\${{ inputs.path }}` }, run }] },
    });
  return createRepository({
    "restore/action.yml": action(`mkdir -p "$FOLDER" && cp -a ${kept}/. "$FOLDER"`),
    "save/action.yml": action(`cp -a "$FOLDER/." ${kept}`),
  }).folder;
}

/**
 * One run of a workflow on a runner of its own, which keeps nothing. Unless `installs` is set, npm has no packages.
 * The workspace has an `.npmrc` with which no install could succeed.
 */
export async function act({
  workflow,
  action,
  event,
  payload,
  secrets = {},
  vars = {},
  env = {},
  installs = false,
  kept = tempFolder(),
}) {
  const home = tempFolder();
  const workspace = join(home, "workspace");
  const files = { ".npmrc": `cache=${home}/empty\n`, ".github/workflows/test.yml": stringify(workflow) };
  createRepository(files, workspace);
  writeFiles(home, {
    "event.json": JSON.stringify(payload),
    ".npmrc": `offline=true\n${installs ? `cache=${cache}\nregistry=${registry}\n` : ""}`,
  });
  const pairs = (flag, values) => Object.entries(values).map(([name, value]) => [flag, `${name}=${value}`]);
  const args = [
    [event, "--eventpath", join(home, "event.json"), "--actor", payload.sender?.login ?? "maintainer"],
    ["--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"],
    ["--no-cache-server", "--action-offline-mode", "--local-repository", `${PLACEHOLDER_ACTION}=${action}`],
    ["--local-repository", `actions/cache@v5=${cacheAction(kept)}`],
    pairs("--secret", { GITHUB_TOKEN: "dummy-token", ...secrets }),
    pairs("--var", vars),
    pairs("--env", { AWS_EC2_METADATA_DISABLED: "true", ...env }),
  ];
  const { exitCode, all } = await execa(join(process.env.WORKFLOW_TOOLS, "act"), args.flat(2), {
    cwd: workspace,
    env: { PATH: process.env.PATH, HOME: home, ACT_DISABLE_VERSION_CHECK: "1" },
    extendEnv: false,
    stdin: "ignore",
    all: true,
    reject: false,
  });
  return { exitCode, log: all };
}
