import { expect } from "vitest";
import { calls, reports, runs, writes } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { scenario } from "../support/scenario.ts";

const done = reports("Change the file");
const numbered = (changes = {}) => Array.from({ length: 20 }, (_, i) => `${changes[i + 1] ?? i + 1}\n`).join("");
const REVIEWERS = "POST /repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers";
const REPLIES = "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies";

async function say({ settle }, thread, words, options = {}) {
  thread.comment(words, options);
  await settle();
}

async function ownPull(scene) {
  scene.model.script(writes("a.txt", numbered()), writes("b.txt", "b\n"), done);
  await say(scene, scene.issue, "/agent add the files");
  return scene.repo.pullRequests()[0];
}

const answersTo = (pull, root) =>
  pull.reviewComments().flatMap(({ replyTo, body }) => (replyTo === root.id ? body : []));

scenario("the requester is asked to review and told of the end, once", async (scene) => {
  const { issue, github } = scene;
  github.failNext(REVIEWERS, 502, { afterWrite: true });
  const pull = await ownPull(scene);
  expect(pull.requestedReviewers).toEqual(["maintainer"]);
  const [receipt] = issue.comments().filter(({ body }) => body.includes("countersign:run-"));
  expect(issue.notifications("maintainer")).toEqual([expect.stringContaining(receipt.body.split("\n")[0])]);
  expect(issue.notifications("maintainer")[0]).toContain(`#issuecomment-${receipt.id}`);
});

scenario("a pull request's author is not asked to review it", { roles: { other: "write" } }, async (scene) => {
  const pull = scene.repo.openPullRequest({ files: { "a.txt": "a\n" } });
  scene.model.script(writes("b.txt", "b\n"), done, writes("c.txt", "c\n"), done);
  await say(scene, pull, "/agent add b");
  await say(scene, pull, "/agent add c", { by: "other" });
  expect(pull.requestedReviewers).toEqual(["other"]);
  expect(["maintainer", "other"].map((login) => pull.notifications(login).length)).toEqual([1, 1]);
});

scenario("only the review threads that were acted on are told so", async (scene) => {
  const { model, github, settle } = scene;
  const pull = await ownPull(scene);
  github.webhooks.hold();
  const [fixed, skipped, disputed, claimed] = pull.review({
    state: "CHANGES_REQUESTED",
    comments: [
      { path: "a.txt", startLine: 9, line: 10, body: "Spell this out." },
      { path: "a.txt", line: 13, body: "And this." },
      { path: "a.txt", line: 18, body: "Is this needed?" },
      { path: "b.txt", body: "Rename it." },
    ],
  });
  // The comments' lines are three further down by the time of the run.
  pull.push({ "a.txt": `x\ny\nz\n${numbered()}` }, { by: "maintainer" });
  const replies = [
    { thread: disputed.id, text: "It is, for @reader." },
    { thread: claimed.id, text: "Renamed." },
    { thread: 1, text: "No such thread." },
  ];
  model.script(runs("sed -i s/^10$/ten/ a.txt"), reports("Spell it out", "", { replies }));
  github.failNext(REPLIES, 502, { afterWrite: true });
  github.webhooks.release();
  await settle();

  expect(model.requests.at(-2).lastMessage).toContain(`thread="${disputed.id}"`);
  expect(answersTo(pull, fixed)).toEqual([expect.stringContaining(`/commit/${pull.head}) changes these lines.`)]);
  expect(answersTo(pull, skipped)).toEqual([]);
  expect(answersTo(pull, disputed)).toEqual([expect.stringMatching(/^It is, for[\s\S]*does not change these lines/)]);
  expect(answersTo(pull, claimed)).toEqual([expect.stringMatching(/^Renamed[\s\S]*does not change this file/)]);
  expect(pull.notifications("reader")).toEqual([]);
  expect(pull.requestedReviewers).toEqual(["maintainer"]);

  model.script(runs("sed -i 's/^ten$/TEN/; s/^13$/thirteen/' a.txt"), done);
  await say(scene, pull, "/agent see to the rest of the review");
  expect([fixed, skipped].map((root) => answersTo(pull, root).length)).toEqual([1, 1]);
});

scenario("no thread hears of a fix that was not pushed", async (scene) => {
  const pull = await ownPull(scene);
  const [root] = pull.review({ comments: [{ path: "a.txt", line: 1, body: "Wrong." }] });
  const replies = [{ thread: root.id, text: "Fixed." }];
  scene.model.script(runs("sed -i 1d a.txt"), reports("Fix it", "I gave up.", { status: "blocked", replies }));
  await say(scene, pull, "/agent see to the review");
  expect(answersTo(pull, root)).toEqual([]);
});

const asking = policy({ permission: { bash: "ask" } });
scenario("a yes approves nothing, starts nothing, and is told what to type", asking, async (scene) => {
  const { repo, issue, model } = scene;
  model.script(runs("touch a.txt"), done);
  await say(scene, issue, "/agent add a file");
  expect(issue.notifications("maintainer")).toEqual([expect.stringContaining("May I run this command?")]);
  const [id] = askIds(issue.replies());

  await say(scene, issue, "Yes, go ahead", { by: "reader" });
  expect(issue.replies()).toHaveLength(2);
  for (const [index, words] of ["Yes, go ahead", "/agent yes, go ahead"].entries()) {
    await say(scene, issue, words);
    expect(issue.replies().slice(2 + index)).toEqual([expect.stringContaining(`/agent approve ${id}`)]);
  }
  expect(model.requests).toHaveLength(1);

  await say(scene, issue, `/agent approve ${id}`);
  await say(scene, issue, "LGTM");
  expect(repo.pullRequests()[0].file("a.txt")).toBe("");
  expect(JSON.stringify(model.requests)).not.toContain("go ahead");
  expect(issue.replies()).toHaveLength(4);
});

scenario("so is a yes in an ask's review thread, and one that a question cannot hear", asking, async (scene) => {
  const { repo, model, settle } = scene;
  const pull = repo.openPullRequest({ files: { "a.txt": "a\n" } });
  const question = calls("question", { questions: [{ question: "Sure?", header: "Sure", options: [] }] });
  model.script(runs("touch b.txt"), question, done);
  await say(scene, pull, "/agent add a file");
  const [ask] = pull.reviewComments();
  pull.reply(ask, "ok, do it");
  await settle();
  expect(answersTo(pull, ask).at(-1)).toContain("/agent approve");

  await say(scene, pull, "/agent approve");
  await say(scene, pull, "yes");
  expect(pull.replies().at(-1)).toContain("/agent <your answer>");
  await say(scene, pull, "/agent yes");
  expect(model.requests.at(-1).messages.findLast(({ role }) => role === "tool").text).toContain("yes");
  expect(pull.file("b.txt")).toBe("");
});
