import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { calls, reports, runs, writes } from "../../src/demo/model/steps.ts";
import { scenario } from "../support/scenario.ts";

const API = "/repos/{owner}/{repo}/git";
const configured = (yaml) => ({ files: { "a.txt": "a\n", "old/b.txt": "b\n", ".github/agent.yml": yaml } });
const isSigned = (repo, commit) => repo.git("cat-file", "commit", commit).includes("\ngpgsig ");

async function say({ settle }, thread, words) {
  thread.comment(`/agent ${words}`);
  await settle();
  return thread.replies().join("\n");
}

const signing = configured('commit: { sign: true, signoff: true, template: "fix: {subject} (#{number})" }');
scenario(
  "signs through the API, keeping modes, links and odd names, and once despite a 502",
  signing,
  async (scene) => {
    const { repo, issue, model, github } = scene;
    const command = `mv old/b.txt 'é "x".txt'; rm -r a.txt old; mkdir a.txt; printf '\\0\\377' > a.txt/run; chmod +x a.txt/run; ln -s a.txt/run link`;
    model.script(runs(command), reports("Move things about"));
    github.failNext(`POST ${API}/commits`, 502, { afterWrite: true });
    github.failNext(`POST ${API}/refs`, 502, { afterWrite: true });
    await say(scene, issue, "move things");

    const [pull] = repo.pullRequests();
    expect(
      repo
        .git("ls-tree", "-rz", pull.head)
        .replace(/ blob \w+\t/g, " ")
        .split("\0"),
    ).toEqual(["100644 .github/agent.yml", "100755 a.txt/run", "120000 link", '100644 é "x".txt', ""]);
    expect(pull.commits()).toHaveLength(1);
    expect(isSigned(repo, pull.head)).toBe(true);
    expect(pull.commits()[0].message).toMatch(
      /^fix: Move things about \(#1\)\n\nTranscript: .*\nCo-authored-by: maintainer .*\nSigned-off-by: countersign\[bot\] </,
    );
    expect(issue.replies()[0]).toContain(`/commit/${pull.head}`);

    github.failNext(`PATCH ${API}/refs/{ref}`, 502, { afterWrite: true });
    await say(scene, issue, "undo");
    expect(pull.commits().map(({ sha }) => isSigned(repo, sha))).toEqual([true, true]);
    expect(repo.git("diff", "main", pull.head)).toBe("");
  },
);

scenario("keeps the patch when GitHub's tree would differ from ours", signing, async (scene) => {
  scene.model.script(runs(`echo x > "$(printf 'caf\\351')"`), reports("Add a file"));
  expect(await say(scene, scene.issue, "add it")).toMatch(/could not be signed.*differs from ours.*\[a patch\]/);
  expect(scene.repo.branches()).toEqual(["agent/transcripts", "main"]);
});

const asking = configured("commit: { sign: true }\npermission: { bash: ask, edit: { '.github/**': allow } }");
scenario("names the permission that a signed workflow needs, and signs what it remembers", asking, async (scene) => {
  const { repo, issue, model, until } = scene;
  model.script(runs("touch x"), writes(".github/workflows/ci.yml", "on: push\n"), reports("Add a workflow"));
  issue.comment("/agent add it");
  await until(() => issue.replies().join().includes("/agent always"));
  expect(await say(scene, issue, "always")).toMatch(/needs the workflows permission.*\[a patch\]/);
  await say(scene, issue, "remember");
  expect(repo.pullRequests().map(({ branch, head }) => [branch, isSigned(repo, head)])).toEqual([
    ["agent/remember-1", true],
  ]);
});

const lines = (changes = {}) => Array.from({ length: 30 }, (_, i) => `${changes[i + 1] ?? `line ${i + 1}`}\n`).join("");
const forked = { private: true, files: { "a.txt": lines() } };
scenario(
  "a fork gets suggestions where they fit, and a command that applies the whole patch",
  forked,
  async (scene) => {
    const { repo, model, github } = scene;
    const pull = repo.openPullRequest({ fork: true, files: { "a.txt": lines({ 5: "theirs" }) } });
    const fixed = lines({ 5: '<Tip title="We\'ll go" /> @reader', 25: "far away" });
    model.script(
      calls("read", { filePath: "a.txt" }),
      writes("a.txt", fixed),
      writes("new.txt", "new\n"),
      reports("Fix it up"),
    );
    const receipt = await say(scene, pull, "fix it");

    expect(pull.reviewComments()).toMatchObject([
      {
        path: "a.txt",
        line: 5,
        body: expect.stringContaining('```suggestion\n<Tip title="We\'ll go" /> @reader\n```'),
      },
    ]);
    const posted = github.requests.findLast(({ route }) => /^POST .*\/reviews$/.test(route));
    expect(posted.body).toMatchObject({ commit_id: pull.head });
    expect(posted.body.body).toContain("- `a.txt`: 1 of its 2 changes\n- `new.txt`");

    const cwd = await mkdtemp(join(tmpdir(), "countersign-checkout-"));
    onTestFinished(() => rm(cwd, { recursive: true, force: true }));
    const header = `Authorization: Basic ${btoa(`x-access-token:${github.mintToken()}`)}`;
    const env = {
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: "http.extraHeader",
      GIT_CONFIG_VALUE_0: header,
    };
    const sh = (command) => execa("sh", ["-ec", command], { cwd, env });
    await sh(`git init -q; git fetch ${repo.cloneUrl} refs/pull/${pull.number}/head; git checkout -q FETCH_HEAD`);
    await sh(receipt.match(/```sh\n([^`]+)```/)[1]);
    expect(await readFile(join(cwd, "a.txt"), "utf8")).toBe(fixed);
    expect(await readFile(join(cwd, "new.txt"), "utf8")).toBe("new\n");
  },
);

/** A pull request whose base has since changed `path` too, and a guarded file. */
function diverged({ repo }, path = "a.txt") {
  const pull = repo.openPullRequest({ files: { [path]: "ours\n" } });
  const base = repo.push({ [path]: "theirs\n", ".github/CODEOWNERS": "* @maintainer\n" });
  return { pull, base, head: pull.head };
}

const withSetup = configured("setup: echo left > residue.txt");
scenario("merges the base and publishes the resolution, signed since the branch insists", withSetup, async (scene) => {
  const { pull, base, head } = diverged(scene);
  scene.repo.requireSignatures(pull.branch);
  scene.model.script(
    calls("merge_base"),
    ({ lastMessage }) => runs(lastMessage.includes('"a.txt"') ? "grep -c '^[<=>]' a.txt > n; mv n a.txt" : "false"),
    reports("Merge main and resolve it"),
  );
  const receipt = await say(scene, pull, "resolve the conflicts");

  expect(scene.repo.commits(pull.branch)[0].parents).toEqual([head, base]);
  expect(isSigned(scene.repo, pull.head)).toBe(true);
  expect(scene.repo.git("diff", "--name-only", "main", pull.head)).toBe("a.txt\n");
  expect(pull.file("a.txt")).toBe("3\n");
  expect(receipt).toContain(`This merges \`main\` at ${base}`);
  expect(await say(scene, pull, "undo")).toContain("It is a merge.");
});

scenario("publishes a merge that changes no file, and merges only an untouched workspace", async (scene) => {
  const pull = scene.repo.openPullRequest({ files: { "same.txt": "same\n" } });
  const parents = [pull.head, scene.repo.push({ "same.txt": "same\n" })];
  const merge = calls("merge_base");
  scene.model.script(writes("early.txt", "x\n"), merge, runs("rm early.txt"), merge, reports("Done."));
  await say(scene, pull, "update");
  expect(scene.model.requests[2].lastMessage).toContain("The workspace has changes (early.txt)");
  expect(scene.repo.commits(pull.branch)[0]).toMatchObject({
    parents,
    message: expect.stringMatching(/^Merge main\n/),
  });
});

scenario("never publishes conflict markers, and carries on with the merge on retry", async (scene) => {
  const { pull, base, head } = diverged(scene);
  scene.model.script(
    calls("merge_base"),
    runs("sed -i '/^[<>]/d' a.txt"),
    reports("Resolve it all"),
    reports("Resolve it all"),
  );
  expect(await say(scene, pull, "merge")).toContain("Conflicts are unresolved in a.txt");
  expect(pull.head).toBe(head);
  expect(scene.repo.paths("agent/transcripts").join()).not.toContain(".patch");

  scene.model.script(runs("sed -i '/^=/d' a.txt"), reports("Resolve it all"));
  await say(scene, pull, "retry");
  expect(pull.file("a.txt")).toBe("ours\ntheirs\n");
  expect(scene.repo.commits(pull.branch)[0].parents).toEqual([head, base]);
});

scenario("a merge goes to a side branch when the branch moved meanwhile", async (scene) => {
  const { pull, base, head } = diverged(scene);
  scene.model.script(calls("merge_base"), runs("echo both > a.txt"), () => {
    pull.push({ "late.txt": "late\n" });
    return reports("Merge main in");
  });
  expect(await say(scene, pull, "merge")).toContain("The branch moved during the merge");
  const side = scene.repo.pullRequests()[1];
  expect(side.base).toBe(pull.branch);
  expect(scene.repo.commits(side.branch)[0].parents).toEqual([head, base]);
});

const parking = { config: { asks: { park_after: 0 } } };
for (const verdict of ["approve", "deny"]) {
  scenario(`a resolution in a guarded path is asked about, across parking: ${verdict}`, parking, async (scene) => {
    const { pull, base, head } = diverged(scene, ".github/notes");
    scene.model.script(calls("merge_base"), runs("cd .git*b && sed -i '/^[<=>]/d' notes"), reports("Merge main in"));
    await say(scene, pull, "merge");
    const asked = [...pull.comments(), ...pull.reviewComments()].map(({ body }) => body).join();
    expect(asked).toContain("-=======");
    expect(asked).not.toContain("CODEOWNERS");

    if (verdict === "deny") scene.model.script(reports("Merge main in"));
    const receipt = await say(scene, pull, verdict);
    if (verdict === "deny") {
      expect(receipt).toContain("`.github/notes`: Denied by maintainer");
      expect(pull.head).toBe(head);
    } else {
      expect(scene.repo.commits(pull.branch)[0].parents).toEqual([head, base]);
      expect(pull.file(".github/notes")).toBe("ours\ntheirs\n");
    }
  });
}
