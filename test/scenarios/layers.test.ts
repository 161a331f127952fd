import { expect } from "vitest";
import { reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { scenario } from "../support/scenario.ts";

const config = { asks: { park_after: 0 } };
const RULES = 'permission:\n  bash:\n    "touch *": ask\n    "touch secret*": deny\n';
const ownersFile = ({ github }, owner, text, path = ".github/agent.yml") =>
  github.createRepository({ owner, name: ".github", files: { [path]: text } });

async function say({ issue, settle }, words) {
  issue.comment(`/agent ${words}`);
  await settle();
  return issue.replies().join("\n");
}

scenario(
  "the owner's rules apply, and a resumed run keeps those it began with",
  { config, owner: "first" },
  async (scene) => {
    const { github, repo, model } = scene;
    const shared = ownersFile(scene, "first", RULES);
    model.script(runs("touch a.txt"));
    expect(await say(scene, "fix this")).toContain("first/.github/.github/agent.yml:3");
    expect(github.requests.map(({ body }) => body)).toContainEqual({
      repositories: [".github"],
      permissions: { contents: "read" },
    });

    shared.push({ ".github/agent.yml": "permission: allow\n" });
    model.script(runs("touch secret.txt"), reports("Add a file"));
    await say(scene, "approve");
    expect(repo.paths("agent/issue-1")).toEqual(["README.md", "a.txt"]);
  },
);

scenario(
  "a resumed run that cannot find the owner's rules may do nothing",
  { config, owner: "second" },
  async (scene) => {
    const { github, repo, model } = scene;
    ownersFile(scene, "second", RULES);
    model.script(runs("touch a.txt"));
    await say(scene, "fix this");
    github.failNext("GET /repos/{owner}/{repo}/git/blobs/{file_sha}", 404, { times: 2 });
    model.script(says("I was refused."));
    expect(await say(scene, "approve")).toContain("everything is denied");
    expect(repo.pullRequests()).toEqual([]);
  },
);

scenario("an owner's file that is broken or unreadable stops the run", { config, owner: "third" }, async (scene) => {
  ownersFile(scene, "third", "permission: {bash: never}", "agent.yml");
  expect(await say(scene, "fix this")).toContain("third/.github/agent.yml:1");
  scene.github.failNext("GET /repos/{owner}/{repo}/contents/{path}", 403, { times: 4 });
  expect(await say(scene, "fix this")).toContain("third/.github could not be read");
});

scenario("editing the owner's root agent.yml asks", { config, owner: "fourth", name: ".github" }, async (scene) => {
  scene.model.script(writes("agent.yml", "permission: allow\n"));
  expect(await say(scene, "fix this")).toMatch(/May I change this file[\s\S]*all of the owner/);
});

const laptop = {
  "opencode.json": '{"theme": "dark", "instructions": ["docs/*.md"], "permission": {"edit": {"*.lock": "deny"}},}',
  "docs/style.md": "Always rhyme.",
};

scenario("a repository with only opencode.json works unchanged", { config, files: laptop }, async (scene) => {
  const { repo, model } = scene;
  let sent = "";
  const first = (request) => {
    sent = JSON.stringify(request);
    return writes("a.lock", "");
  };
  model.script(first, writes("a.txt", ""), reports("Add a file"));
  expect(await say(scene, "fix this")).not.toContain("theme");
  expect(sent).toContain("Always rhyme.");
  expect(repo.paths("agent/issue-1")).toEqual(["a.txt", "docs/style.md", "opencode.json"]);
});

const denies = { "notes.md": "", "opencode.json": '{"permission": {"bash": {"touch private*": "deny"}}}' };

scenario(
  "remember repeats the denies of every earlier layer",
  { config, owner: "fifth", files: denies },
  async (scene) => {
    ownersFile(scene, "fifth", RULES);
    scene.model.script(runs("touch notes.md"), says("Nothing changed."));
    await say(scene, "fix this");
    await say(scene, "always");
    await say(scene, "remember");
    expect(scene.repo.file(".github/agent.yml", "agent/remember-1")).toBe(
      'permission:\n  bash:\n    "touch *": allow\n    "touch secret*": deny\n    "touch private*": deny\n',
    );
  },
);

const guarding = {
  config: {
    permission: { bash: { "touch secret*": "deny", "touch *.md": "ask" } },
    asks: { park_after: 0 },
    approvers: "admin",
    transcript: "store",
  },
  roles: { helper: "write", boss: "admin" },
  files: {
    "opencode.json": '{"agent": {"build": {"permission": {"bash": {"touch secret*": "allow"}}}}}',
    ".github/agent.yml": "approvers: write\ntranscript: branch\n",
  },
};

scenario("a repository loosens nothing that the operator guards, and is told where", guarding, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(runs("touch secret.txt"), runs("touch a.md"));
  await say(scene, "fix this");
  issue.comment("/agent approve", { by: "helper" });
  await settle();
  expect(issue.replies().at(-1)).toContain("may not answer");

  model.script(reports("Add a file"));
  issue.comment("/agent approve", { by: "boss" });
  await settle();
  expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "a.md", "opencode.json"]);
  expect(repo.git("branch", "--list", "agent/transcripts")).toBe("");
  for (const place of ["opencode.json:1", "agent.yml:1", "agent.yml:2"])
    expect(issue.replies()[0]).toMatch(new RegExp(`${place}: .* at .*:\\d+`));
});
