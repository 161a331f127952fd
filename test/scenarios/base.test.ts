import { expect } from "vitest";
import { fails, reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { scenario, throughAction } from "../support/scenario.ts";

const RELEASE = "release-1.x";
const LOOSE = { ".github/agent.yml": "permission: { edit: allow }", "version.txt": "1\n" };

scenario(
  "--base starts from a branch and targets it, under the default branch's rules, and a follow-up stays there",
  { files: { ".github/agent.yml": "permission: { edit: { secret.txt: deny } }" } },
  async ({ repo, issue, model, settle }) => {
    const tip = repo.push(LOOSE, { branch: RELEASE });
    repo.push({ "new.txt": "only on main\n" });
    // A base is never pushed to, even where it is the head of a pull request.
    repo.openPullRequest({ branch: RELEASE });
    model.script(
      runs("git status -sb; ls"),
      ({ lastMessage }) => {
        expect(lastMessage).toContain(`## ${RELEASE}...origin/${RELEASE}\nversion.txt`);
        return writes("secret.txt", "no\n");
      },
      writes("fix.txt", "one\n"),
      reports("Fix it"),
    );
    issue.comment(`/agent —base \`origin/${RELEASE}\` fix this`);
    await settle();
    const ours = repo.pullRequests()[1];
    expect(repo.commits(`${RELEASE}..agent/issue-1`).map(({ parents }) => parents)).toEqual([[tip]]);
    expect(repo.commits(RELEASE)[0].sha).toBe(tip);
    expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "fix.txt", "version.txt"]);
    expect(ours.base).toBe(RELEASE);

    issue.comment("/agent --base main do it there too");
    ours.comment("/agent --base main move this");
    await settle();
    expect(issue.replies().at(-1)).toContain(`#3, targets \`${RELEASE}\`. Close or merge it`);
    expect(ours.replies().at(-1)).toContain("Ask again without `--base`");

    ours.merge();
    await settle();
    model.script(writes("more.txt", "two\n"), reports("Add more"));
    issue.comment("/agent one more thing");
    await settle();
    const next = repo.pullRequests()[2];
    expect(next.base).toBe(RELEASE);
    expect(repo.paths(next.branch)).not.toContain("new.txt");
  },
);

scenario(
  "the key chooses the base, --base overrules it, and retry stays",
  { files: { ".github/agent.yml": "base: develop" } },
  async ({ repo, issue, model, settle }) => {
    repo.push({ "develop.txt": "d\n" }, { branch: "develop" });
    repo.push({ "version.txt": "1\n" }, { branch: RELEASE });
    model.script(({ lastMessage }) => {
      expect(lastMessage).toMatch(/goes to the branch "develop".*`\/agent --base BRANCH <task>`/);
      return says("Nothing to do.");
    });
    issue.comment("/agent look at this");
    await settle();

    model.script(writes("fix.txt", "one\n"), fails(400, "The model is unwell."));
    issue.comment(`/agent --base=${RELEASE} fix this`);
    await settle();
    model.script(reports("Fix it"));
    issue.comment("/agent retry");
    await settle();
    expect(repo.pullRequests().map(({ base }) => base)).toEqual([RELEASE]);
    expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "fix.txt", "version.txt"]);
  },
);

scenario(
  "only a branch of the repository can be a base",
  { files: { ".github/agent.yml": "base: gone" } },
  async ({ repo, issue, settle }) => {
    const commit = repo.push({ "a.txt": "a\n" }, { branch: "agent/transcripts" });
    repo.git("tag", "v1", "main");
    const answerTo = async (comment) => {
      issue.comment(comment);
      await settle();
      return issue.replies().at(-1);
    };
    expect(await answerTo("/agent --base agent/transcripts fix this")).toContain("holds transcripts");
    for (const name of ["v1", commit, "../tags/v1"]) {
      expect(await answerTo(`/agent --base ${name} fix this`)).toContain(`has no branch \`${name}\``);
    }
    expect(await answerTo("/agent retry --base main")).toContain("goes with a branch and a task");
    // The Action would leave the failed run's transcript for a later step to upload.
    if (!throughAction) expect(await answerTo("/agent fix this")).toMatch(/no branch .*gone.*key base/);
  },
);
