import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { reports, runs, says } from "../../src/demo/model/steps.ts";
import { published } from "../support/delivered.ts";
import { ENGINES, engineSettings } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { hasPackageTools, startVerdaccio } from "../support/registries.ts";
import { play, scenario } from "../support/scenario.ts";

const has = (engine) => ENGINES.find(({ name }) => name === engine).present;

/** Runs a command as the model, and gives what it printed. */
async function outputOf(command, thread, { model, settle }) {
  let output = "";
  model.script(runs(command), ({ lastMessage }) => {
    output = lastMessage;
    return says("Done.");
  });
  thread.comment("/agent look");
  await settle();
  return output;
}

describeWith("Docker and the package tools", has("docker") && hasPackageTools, "a private registry", () => {
  let registry: Awaited<ReturnType<typeof startVerdaccio>>;
  beforeAll(async () => {
    registry = await startVerdaccio();
    await registry.publish("@acme/secret");
  });
  afterAll(() => registry?.close());

  const load = `node -p 'require("@acme/secret") + " is here"'`;
  const options = () => ({
    env: {
      ...engineSettings("docker"),
      COUNTERSIGN_IMAGE: "localhost/countersign-node:test",
      NPM_TOKEN: registry.token,
    },
    config: { registries: [{ type: "npm", url: registry.url, token: "{env:NPM_TOKEN}", scope: "@acme" }] },
    files: {
      "package.json": JSON.stringify({ name: "app", dependencies: { "@acme/secret": "1.0.0" } }),
      ".gitignore": "node_modules\n",
      ".github/agent.yml": stringify({
        setup: "npm install --no-package-lock --fetch-retries=0 || true",
        verify: load,
        permission: { network: { "*": "deny", "127.0.0.1": "ask" } },
      }),
    },
  });

  test("serves a private repository's setup and verification, and nothing of it reaches a fork", () =>
    play({ ...options(), private: true }, async (scene) => {
      const { repo, issue, model, settle } = scene;
      model.script(runs(`${load} > note.txt; env; cat ~/.npmrc`), reports("Add a note"));
      issue.comment("/agent add a note");
      await settle();
      expect(repo.file("note.txt", "agent/issue-1")).toBe("@acme/secret is here\n");
      expect(issue.replies()[0]).toContain("**Verified.**");
      expect(JSON.stringify(model.requests)).toContain("@acme:registry");
      expect(published(repo, ".md")).toContain("touched a private package");
      expect(JSON.stringify(model.requests) + published(repo, ".md")).not.toContain(registry.token);

      // The setup cache now has the package.
      const other = repo.createIssue();
      expect(await outputOf(load, other, scene)).toContain("is here");
      expect(published(repo, ".jsonl")).toContain('"cached"');
      expect(other.replies()[0]).toContain("touched a private package");
      const pull = repo.openPullRequest({ fork: true, files: { "theirs.txt": "theirs\n" } });
      const output = await outputOf(
        `${load}; ls theirs.txt; find ~/ . -name '*secret*' -o -name content-v2`,
        pull,
        scene,
      );
      expect(output).toMatch(/Cannot find module.*theirs.txt\n?(?!.*(?:secret|content-v2))/s);
    }));

  test("does not serve a public repository that it does not name", () =>
    play(options(), async (scene) => {
      expect(await outputOf(load, scene.issue, scene)).toContain("Cannot find module");
    }));
});

describeWith("bwrap", has("bwrap"), "a git dependency", () => {
  const options = {
    env: engineSettings("bwrap"),
    config: { private_repositories: ["acme/library-*"], egress: { private: ["127.0.0.1"] } },
    owner: "acme",
    private: true,
  };
  const files = (network) => ({ ".github/agent.yml": stringify({ permission: { network, bash: "allow" } }) });
  const library = (github, name) => {
    const manifest = JSON.stringify({ name: "library", version: "1.0.0" });
    github.createRepository({
      owner: "acme",
      name,
      private: true,
      files: { "package.json": manifest, "index.js": "console.log('the library')" },
    });
    return `${github.url}/acme/${name}.git`;
  };

  scenario(
    "is fetched with leave, in every form of address, and never pushed to",
    { ...options, files: files("allow") },
    async (scene) => {
      const { github, issue } = scene;
      const [url, unlisted] = [library(github, "library-one"), library(github, "payroll")];
      const commands = [
        "mkdir /tmp/app && cd /tmp/app",
        `npm install --silent git+${url} && node node_modules/library`,
        "npm install --silent --force git+ssh://git@127.0.0.1/acme/library-one.git && grep resolved package-lock.json",
        "git clone --quiet git@127.0.0.1:acme/library-one.git && git -C library-one push origin HEAD:other",
        `git ls-remote ${unlisted}`,
        "env; cat ~/.gitconfig library-one/.git/config",
      ];
      const output = await outputOf(commands.join("\n"), issue, scene);
      expect(output).toContain("the library");
      expect(published(scene.repo, "")).not.toContain("the library");
      expect(issue.replies()[0]).toContain("touched another private repository");
      expect(output).toContain('"resolved": "git+ssh://git@127.0.0.1/acme/library-one.git#');
      expect(output).toContain("A sandbox cannot push.");
      expect(output).toMatch(/If acme\/payroll is private, .* `private_repositories`/);
      expect(output).not.toMatch(/ghs_|x-access-token/);
    },
  );

  scenario("is not given to a fork", { ...options, files: files("allow") }, async (scene) => {
    const pull = scene.repo.openPullRequest({ fork: true, files: { "theirs.txt": "theirs\n" } });
    const output = await outputOf(`git ls-remote ${library(scene.github, "library-two")}`, pull, scene);
    expect(output).toContain("a run on a fork's code cannot read it");
  });

  scenario("obeys the network rules", { ...options, files: files("deny") }, async (scene) => {
    const output = await outputOf(`git ls-remote ${library(scene.github, "library-three")}`, scene.issue, scene);
    expect(output).toContain("The network permission does not allow 127.0.0.1");
  });
});
