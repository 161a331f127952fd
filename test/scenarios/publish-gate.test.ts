import { expect } from "vitest";
import { stringify } from "yaml";
import { hangs, reports, runs, writes } from "../../src/demo/model/steps.ts";
import { keptPatch, published } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const policy = {
  permission: { edit: { "locked/**": "deny", "migrations/**": "ask" } },
  publish: { max_files: 5 },
};
const files = {
  ".github/agent.yml": stringify(policy),
  "a.txt": "one\n",
  "locked/b.txt": "one\n",
  "migrations/1.sql": "one\n",
};
const done = reports("Change the files");
const sed = (...paths) => runs(`sed -i.old s/one/two/ ${paths.join(" ")} && rm ${paths.join(".old ")}.old`);
/** Through a program, since a redirection would be asked about before it ran. */
const appends = (line, ...paths) =>
  runs(`node -e '${JSON.stringify(paths)}.forEach((path) => fs.appendFileSync(path, "${line}\\n"))'`);
const asks = (thread) => thread.replies().filter((reply) => /\/agent approve [0-9a-f]{8}/.test(reply));
const receipt = (thread) => thread.replies().find((reply) => reply.includes("agent/transcripts"));

scenario("sed evades no rule, and the rest is kept as a patch", { files }, async ({ repo, issue, model, settle }) => {
  model.script(sed("a.txt", "locked/b.txt"), done, done);
  issue.comment("/agent fix this");
  await settle();
  expect(repo.pullRequests()).toEqual([]);
  expect(keptPatch(repo).match(/^diff .*/gm)).toEqual(["diff --git a/a.txt b/a.txt"]);
  expect(receipt(issue)).toMatch(/locked\/b\.txt.*denied/);
});

scenario("with nothing left there is no commit and no patch", { files }, async ({ repo, issue, model, settle }) => {
  model.script(sed("locked/b.txt"), done, done);
  issue.comment("/agent fix this");
  await settle();
  expect(repo.branches().sort()).toEqual(["agent/transcripts", "main"]);
  expect(repo.paths("agent/transcripts").filter((path) => path.endsWith(".patch"))).toEqual([]);
});

scenario("two changes by commands raise one ask", { files }, async ({ repo, issue, model, settle, until }) => {
  model.script(sed("migrations/1.sql"), appends("new", "migrations/2.sql"), done);
  issue.comment("/agent fix this");
  const [ask] = await until(() => asks(issue).length > 0 && asks(issue));
  expect(ask).toMatch(/\+two[\s\S]*\+new/);
  expect(repo.pullRequests()).toEqual([]);

  issue.comment("/agent approve");
  await settle();
  const [pull] = repo.pullRequests();
  expect([pull.file("migrations/1.sql"), pull.file("migrations/2.sql")]).toEqual(["two\n", "new\n"]);
});

const parking = { files: { ...files, ".github/agent.yml": stringify({ ...policy, asks: { park_after: 0 } }) } };

scenario("a diff too long for one comment raises several asks", parking, async (scene) => {
  const { repo, issue, model, settle, until } = scene;
  const lines = { a: 9000, b: 8000, c: 20_000 };
  const script = Object.entries(lines).map(([name, count]) => `seq ${count} | dd of=migrations/${name}`);
  model.script(runs(script.join("; ")), done, runs("rm migrations/c"), done, runs("rm migrations/b"), done);
  issue.comment("/agent fix this");
  const both = await until(() => asks(issue).length === 2 && asks(issue));
  const [first, second] = both.map((ask) => /approve ([0-9a-f]{8})/.exec(ask)[1]);
  issue.comment(`/agent always ${first}`);
  await settle();
  issue.comment(`/agent deny ${second}`);
  await settle();

  const [pull] = repo.pullRequests();
  expect(["a", "b", "c"].filter((name) => pull.file(`migrations/${name}`))).toEqual(["a"]);
  expect(model.requests[2].text).toMatch(/migrations\/c.*too long.*agent\.yml/);
  expect(model.requests[4].text).toMatch(/migrations\/b.*Denied/);
});

scenario("an approved edit is not asked about again", { files }, async ({ repo, issue, model, settle, until }) => {
  model.script(writes("migrations/2.sql", "shown\n"), done);
  issue.comment("/agent fix this");
  await until(() => asks(issue).length > 0);
  issue.comment("/agent approve");
  await settle();
  expect(repo.pullRequests()[0].file("migrations/2.sql")).toBe("shown\n");
});

scenario("an approved edit that a command alters is asked about again", { files }, async (scene) => {
  const { repo, issue, model, settle, until } = scene;
  model.script(writes("migrations/2.sql", "shown\n"), appends("unseen", "migrations/2.sql", "a.txt"), done, done);
  issue.comment("/agent fix this");
  await until(() => asks(issue).length > 0);
  issue.comment("/agent approve");
  await until(() => asks(issue).some((ask) => ask.includes("+unseen")));
  issue.comment("/agent deny: not that line");
  await settle();

  expect(repo.pullRequests()).toEqual([]);
  expect(keptPatch(repo)).not.toContain("migrations");
  expect(receipt(issue)).toContain("Denied by maintainer: not that line");
});

scenario("a secret reaches no commit, comment or transcript", { files }, async ({ repo, issue, model, settle }) => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  model.script(writes("token.txt", `${token}\n`), writes(`${model.key}.txt`, "named\n"), sed("a.txt"), done, done);
  issue.comment("/agent fix this");
  await settle();

  expect(repo.pullRequests()).toEqual([]);
  expect(receipt(issue)).toMatch(/token\.txt.*secret/);
  const everything = [published(repo, ""), ...issue.replies()].join("\n");
  for (const secret of [token, model.key]) expect(everything).not.toContain(secret);
});

scenario("past the size limit nothing is published", { files }, async ({ repo, issue, model, settle }) => {
  model.script(runs("touch 1 2 3 4 5 6"), done, done);
  issue.comment("/agent fix this");
  await settle();
  expect(repo.pullRequests()).toEqual([]);
  expect(keptPatch(repo)).toBe("");
  expect(receipt(issue)).toContain("touches 6 files");
});

scenario("a stopped run's patch lacks what is denied or unapproved", { files }, async (scene) => {
  const { repo, issue, model, settle, until } = scene;
  model.script(sed("a.txt", "locked/b.txt", "migrations/1.sql"), hangs());
  issue.comment("/agent fix this");
  await until(() => model.requests.length === 2);
  issue.comment("/agent stop");
  await settle();
  expect(keptPatch(repo).match(/^diff .*/gm)).toEqual(["diff --git a/a.txt b/a.txt"]);
});

scenario("a rename on the branch does not carry a change to a path that was never judged", { files }, async (scene) => {
  const pull = scene.repo.openPullRequest({ files: { "c.txt": "one\n1\n2\n3\n" } });
  scene.model.script(sed("c.txt"), () => {
    pull.push({ "c.txt": null, "locked/c.txt": "one\n1\n2\n3\n" });
    return done;
  });
  pull.comment("/agent fix this");
  await scene.settle();
  expect(pull.file("locked/c.txt")).toBe("one\n1\n2\n3\n");
  expect(scene.repo.pullRequests()[1].file("c.txt")).toBe("two\n1\n2\n3\n");
  expect(receipt(pull)).toContain("conflicts");
});
