import { expect } from "vitest";
import { calls, reports, runs, says, together, writes } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { scenario } from "../support/scenario.ts";

const outsider = { by: "reader" };
const later = ({ github }) => github.advanceClock(2_000);
const sent = ({ model }) => model.requests.map(({ text }) => text).join("\n");

scenario("a run that starts late gets the thread as its requester saw it", async (scene) => {
  const { repo, model, github, settle } = scene;
  github.webhooks.hold();
  const issue = repo.createIssue({ title: "Typo in the greeting", body: "It says helo.", ...outsider });
  const [, changed] = ["Seen and kept.", "Seen, then changed."].map((text) => issue.comment(text, outsider));
  later(scene);
  const request = issue.comment("/agent fix this");
  later(scene);
  issue.edit({ title: "UNSEEN title", body: "UNSEEN body" }, outsider);
  issue.editComment(changed, "UNSEEN edit", outsider);
  issue.comment("UNSEEN comment", outsider);
  issue.comment("A writer adds this.");
  model.script(writes("a.txt", "hello\n"), says("Fixed."), says("Fixed."));
  github.webhooks.release((all) => all.filter(({ payload }) => payload.comment?.id === request.id));
  await settle();

  for (const text of ["Typo in the greeting", "It says helo.", "Seen and kept.", "A writer adds this."])
    expect(sent(scene)).toContain(text);
  const [pull] = repo.pullRequests();
  expect(sent(scene) + pull.title + JSON.stringify(pull.commits())).not.toContain("UNSEEN");
  for (const what of ["new title", "edit to the description", "2 comments"]) expect(issue.replies()[0]).toContain(what);
});

scenario(
  "so does a resumed run, in the threads that it reads",
  policy({ permission: { bash: "ask" } }),
  async (scene) => {
    const { repo, issue, model, settle } = scene;
    const [linked, mended] = ["Linked", "Mended"].map((title) =>
      repo.createIssue({ title, body: "Old.", ...outsider }),
    );
    const pull = repo.openPullRequest({ fork: true, title: "A fork's", files: { "a.txt": "a\n" } });
    later(scene);
    model.script(runs("true"));
    issue.comment("/agent look at the others");
    await settle();

    later(scene);
    linked.edit({ title: "Linked UNSEEN", body: "UNSEEN body" }, outsider);
    mended.edit({ title: "A writer's title", body: "A writer's body." });
    pull.review({ body: "UNSEEN review", comments: [{ path: "a.txt", line: 1, body: "UNSEEN remark" }], ...outsider });
    const fresh = repo.openPullRequest({ fork: true, title: "Linked UNSEEN", files: { "b.txt": "UNSEEN\n" } });
    later(scene);
    const reads = [linked, mended, pull, fresh].map(({ number }) => calls("github_read", { number, diff: true }));
    model.script(
      together(...reads, calls("github_search", { query: "Linked" })),
      reports("Look", "Looked.", { status: "answered" }),
    );
    issue.comment("/agent approve");
    await settle();

    expect(sent(scene)).not.toContain("UNSEEN");
    for (const text of ["# Linked\n", "A writer's title", "A writer's body.", "A fork's", "(Left out:"])
      expect(model.requests.at(-1).text).toContain(text);
    expect(issue.replies()[0].replace(/[\\\u200B]/g, "")).toMatch(`all of #${fresh.number}`);

    later(scene);
    model.script(calls("github_read", { number: linked.number }), says("Read."));
    issue.comment("/agent read it again");
    await settle();
    expect(model.requests.at(-1).text).toContain("UNSEEN body");
  },
);
