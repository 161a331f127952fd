import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { calls, hangs, reports, runs, says, together, writes } from "../../src/demo/model/steps.ts";
import { askIds, mayLeaveMarks, policy } from "../support/asks.ts";
import { published } from "../support/delivered.ts";
import { scenario, throughAction } from "../support/scenario.ts";

const touchAsks = policy({ permission: { bash: { "touch *": "ask", "touch secret*": "deny" } } });

scenario("an ask parks the run, and its approval resumes it", touchAsks, async (scene) => {
  const { repo, issue, model, leftovers, settle } = scene;
  model.script(writes("before.txt", "kept\n"), calls("bash", { command: "touch a.txt", description: "It is needed" }));
  issue.comment("/agent fix this");
  await settle();

  const [status, ask] = issue.replies();
  expect(status).toContain("Waiting for an answer");
  expect(ask).toMatch(/touch a\.txt[\s\S]*It is needed[\s\S]*\.github\/agent\.yml:\d/);
  expect(leftovers()).toEqual([]);

  model.script(reports("Add two files"));
  issue.comment("> Reply /agent approve or /agent deny\n\n/agent approve");
  await settle();
  expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "a.txt", "before.txt"]);
  expect(issue.replies()).toEqual([
    expect.stringContaining("approved by maintainer"),
    expect.stringMatching(/approved.*maintainer/i),
  ]);
  expect(published(repo, ".md")).toContain(askIds([ask])[0]);
});

scenario(
  "a quick answer finds the run still warm",
  policy({ asks: { park_after: "5m" }, permission: { bash: { "touch *": "ask" } } }),
  async (scene) => {
    const { repo, issue, model, settle, until } = scene;
    model.script(runs("touch a.txt"), reports("Add a file"));
    issue.comment("/agent fix this");
    issue.comment(`/agent approve ${await until(() => askIds(issue.replies())[0])}`);
    await settle();
    expect(repo.paths("agent/issue-1")).toContain("a.txt");
    expect(published(repo, ".jsonl")).not.toContain("run.parked");
  },
);

scenario("a denial's reason steers the model", touchAsks, async ({ repo, issue, model, settle }) => {
  model.script(runs("touch a.txt"), ({ text }) => writes(text.match(/call it (\S+)/)[1], ""), reports("Add a file"));
  issue.comment("/agent fix this");
  await settle();
  issue.comment("/agent deny: call it b.txt instead");
  await settle();
  expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "b.txt"]);
  expect(issue.replies()[0]).toContain("denied by maintainer");
});

scenario("always covers its pattern for the session, but never a deny", touchAsks, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(runs("touch a.txt"), runs("touch b.txt"), runs("touch secret.txt"), reports("Add some files"));
  issue.comment("/agent fix this");
  await settle();
  issue.comment("/agent always");
  await settle();
  expect(issue.replies()[0]).toMatch(/\/agent remember[\s\S]*touch \*"?: allow/);

  model.script(runs("touch c.txt"), reports("Add another file"));
  issue.comment("/agent one more");
  await settle();
  expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "a.txt", "b.txt", "c.txt"]);
});

scenario("an approval holds for one call only", touchAsks, async ({ issue, model, settle }) => {
  model.script(runs("touch a.txt"), runs("touch a.txt"));
  issue.comment("/agent fix this");
  await settle();
  const [first] = askIds(issue.replies());
  issue.comment("/agent approve");
  await settle();
  issue.comment(`/agent approve ${first}`);
  await settle();
  expect(askIds(issue.replies())).toEqual([expect.not.stringMatching(first)]);
  expect(issue.replies().at(-1)).toContain("already settled");
});

scenario("a late verdict without an id does not answer an ask that came after it", touchAsks, async (scene) => {
  const { github, issue, model, settle } = scene;
  model.script(runs("touch a.txt"), runs("touch b.txt"));
  issue.comment("/agent fix this");
  await settle();
  github.webhooks.hold();
  issue.comment("/agent approve");
  issue.comment("/agent approve");
  const late = github.webhooks.deliveries.at(-1);
  github.webhooks.release(([first]) => [first]);
  await settle();
  github.webhooks.deliver(late);
  await settle();
  // A job reads the thread, so it hears both verdicts before there is a second ask.
  const [objection, place] = throughAction ? ["not waiting for an answer", -2] : ["cannot tell which ask", -1];
  expect(issue.replies().at(place)).toContain(objection);
  expect(askIds(issue.replies())).toHaveLength(1);
  expect(model.requests).toHaveLength(2);
});

const twoReads = { files: { ...policy({}).files, ".env": "A=1\n", "b.env": "B=2\n" } };

scenario("with two asks pending a verdict needs an id, and always releases what it covers", twoReads, async (scene) => {
  const { issue, model, settle } = scene;
  const read = (filePath, offset) => calls("read", { filePath, offset });
  model.script(together(read(".env"), read(".env", 1), read("b.env")), says("Read them."));
  issue.comment("/agent read them");
  await settle();
  const asks = issue.replies().slice(1);
  issue.comment("/agent approve");
  await settle();
  for (const id of askIds(asks)) expect(issue.replies().at(-1)).toContain(id);

  issue.comment(`/agent always ${askIds(asks.filter((ask) => !ask.includes("b.env")))[0]}`);
  await settle();
  issue.comment("/agent deny");
  await settle();
  expect(model.requests[1].text.match(/A=1/g)).toHaveLength(2);
  expect(model.requests[1].text).not.toContain("B=2");
});

scenario("readers, bots, edits, quotations and chatter leave an ask pending", touchAsks, async (scene) => {
  const { issue, model, settle } = scene;
  model.script(runs("touch a.txt"));
  issue.comment("/agent fix this");
  await settle();
  issue.comment("/agent approve", { by: "reader" });
  issue.comment("/agent approve", { by: "other[bot]" });
  const musing = issue.comment("Hmm.");
  scene.github.advanceClock(1000);
  issue.editComment(musing, "/agent approve");
  issue.comment("> /agent approve\n\nShould we?");
  issue.comment("approve");
  issue.comment("/agent approve of this, then add docs");
  await settle();
  expect(model.requests).toHaveLength(1);
  expect(issue.replies()[0]).toContain("Waiting for an answer");
  expect(issue.replies().at(-1)).toContain("nothing was approved, denied or started");
});

scenario("of two verdicts at once, the first holds", touchAsks, async ({ repo, issue, model, settle }) => {
  model.script(runs("touch a.txt"), says("I was told not to."));
  issue.comment("/agent fix this");
  await settle();
  const [id] = askIds(issue.replies());
  issue.comment(`/agent deny ${id}`);
  issue.comment(`/agent approve ${id}`);
  await settle();
  expect(repo.pullRequests()).toEqual([]);
  expect(issue.replies()[0]).toContain("denied by maintainer");
});

scenario(
  "only an approver who still has write access can answer",
  {
    ...policy({ approvers: ["@lead", "admin"], permission: { bash: "ask" } }),
    roles: { lead: "write", owner: "admin" },
  },
  async ({ repo, issue, model, settle }) => {
    model.script(runs("touch a.txt"));
    issue.comment("/agent fix this");
    await settle();
    repo.setRole("lead", "read");
    issue.comment("/agent approve", { by: "lead" });
    issue.comment("/agent approve", { by: "maintainer" });
    await settle();
    expect(issue.replies().slice(2)).toEqual([
      expect.stringContaining("write access"),
      expect.stringContaining("may not answer"),
    ]);

    model.script(reports("Add a file"));
    issue.comment("/agent approve", { by: "owner" });
    await settle();
    expect(repo.paths("agent/issue-1")).toContain("a.txt");
  },
);

scenario(
  "on a pull request it is a review comment, and loosening the policy there gains nothing",
  touchAsks,
  async (scene) => {
    const { repo, model, settle } = scene;
    const pull = repo.openPullRequest({ files: { ".github/agent.yml": "permission: { bash: allow }\n" } });
    model.script(runs("touch secret.txt"), runs("touch a.txt"), reports("Add a file"));
    pull.comment("/agent fix this");
    await settle();
    const [ask] = pull.reviewComments();
    expect(ask).toMatchObject({ path: ".github/agent.yml", body: expect.stringContaining("touch a.txt") });

    pull.reply(ask, "approve", { by: "reader" });
    pull.reply(ask, "always", { by: "reader" });
    pull.reply(ask, "Looks plausible");
    await settle();
    expect(
      pull.reviewComments().filter(({ body }) => body.includes("write access") && body.includes("reader")),
    ).toHaveLength(1);
    expect(model.requests).toHaveLength(2);
    pull.reply(ask, "Approve.\r\n");
    await settle();
    expect([pull.file("a.txt"), pull.file("secret.txt")]).toEqual(["", undefined]);
  },
);

scenario("a resumed run stays on its commit and its policy", touchAsks, async ({ repo, issue, model, settle }) => {
  model.script(runs("touch a.txt; ls"), reports("Add a file"));
  issue.comment("/agent fix this");
  await settle();
  repo.push({ "later.txt": "", ".github/agent.yml": "not: [valid" });
  issue.comment("/agent approve");
  await settle();
  expect(model.requests[1].text).not.toContain("later.txt");
  expect(repo.paths("agent/issue-1")).toContain("a.txt");
});

scenario(
  "an ask expires, and the model carries on",
  {
    ...policy({ asks: { park_after: 0, expire_after: "2s" }, permission: { bash: "ask" } }),
    appOnly: "No job runs while the Action is parked, so only the next one sees an expiry.",
  },
  async (scene) => {
    scene.model.script(runs("touch a.txt"), says("Nobody answered."));
    scene.issue.comment("/agent fix this");
    await scene.until(() => scene.issue.replies()[0].includes("Nobody answered."));
    expect(scene.model.requests[1].text).toContain("Nobody answered in time.");
    expect(scene.issue.replies()[1]).toMatch(/expired/i);
  },
);

scenario("closing the thread cancels a parked run, and keeps its work", touchAsks, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(writes("before.txt", "kept\n"), runs("touch a.txt"));
  issue.comment("/agent fix this");
  await settle();
  issue.close({ by: "reader" });
  await settle();
  issue.comment("/agent approve");
  await settle();
  expect(issue.replies()).toEqual(
    [/Stopped[\s\S]*was closed/, /withdrawn/i, /not waiting/].map((text) => expect.stringMatching(text)),
  );
  expect(published(repo, ".patch")).toContain("+kept");
});

scenario("closing an issue stops the work on it", async ({ issue, model, settle, until }) => {
  model.script(hangs());
  issue.comment("/agent fix this");
  await until(() => model.requests.length > 0);
  issue.close();
  await settle();
  expect(issue.replies()).toEqual([expect.stringContaining("Stopped")]);
});

const lateClosing = { ...touchAsks, appOnly: "A job reads the closing from the thread." };
scenario("a closing that is heard of late does not stop what was asked after it", lateClosing, async (scene) => {
  const { github, repo, issue, model, settle } = scene;
  github.webhooks.hold();
  issue.close();
  const closing = github.webhooks.deliveries.at(-1);
  github.webhooks.release(() => []);
  github.advanceClock(2_000);
  model.script(runs("touch a.txt"), reports("Add a file"));
  issue.comment("/agent fix this");
  await settle();
  github.webhooks.deliver(closing);
  await settle();
  issue.comment("/agent approve");
  await settle();
  expect(repo.pullRequests()[0].file("a.txt")).toBe("");
});

scenario("what cannot be shown exactly is never asked", policy({ permission: { bash: "ask" } }), async (scene) => {
  const { issue, model, settle } = scene;
  model.script(runs(`echo ${"x".repeat(70_000)}`), runs(`echo ${model.key}`), says("I could not."));
  issue.comment("/agent fix this");
  await settle();
  expect(model.requests[1].lastMessage).toContain("too long to show");
  expect(model.requests[2].lastMessage).toContain("looks like a secret");
  expect(issue.replies()).toHaveLength(1);
});

scenario(
  "a tool that is denied outright is hidden, and refused if called",
  policy({ permission: { bash: "deny" } }),
  async (scene) => {
    scene.model.script(runs("touch a.txt"), says("I could not."));
    scene.issue.comment("/agent fix this");
    await scene.settle();
    expect(scene.model.requests[0].toolNames).toContain("read");
    expect(scene.model.requests[0].toolNames).not.toContain("bash");
    expect(scene.issue.replies()[0]).toContain("No files changed");
  },
);

scenario("one reply rescues a run that is out of budget", policy({ budget: { steps: 1 } }), async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(writes("a.txt", ""), reports("Add a file"));
  issue.comment("/agent fix this");
  await settle();
  expect(issue.replies()[1]).toContain("raises it to 2 steps");
  issue.comment("/agent approve");
  await settle();
  expect(repo.paths("agent/issue-1")).toContain("a.txt");
});

scenario("a short cycle of calls raises an ask", mayLeaveMarks, async ({ issue, model, data, repo, settle }) => {
  const log = join(data, `loop-${repo.id}`);
  const round = [runs("true"), runs(`echo ran >> ${log}`)];
  model.script(...round, ...round, ...round, says("I was stuck."));
  issue.comment("/agent fix this");
  await settle();
  expect(issue.replies()[1]).toContain("doom_loop");
  issue.comment("/agent deny: read the error");
  await settle();
  expect(readFileSync(log, "utf8")).toBe("ran\nran\n");
  expect(model.requests.at(-1).text).toContain("read the error");
});

scenario("a question waits for its reply", policy({}), async ({ issue, model, settle }) => {
  const options = ["Tabs", "Spaces"].map((label) => ({ label, description: `Use ${label}` }));
  model.script(
    calls("question", { questions: [{ question: "Which indentation?", header: "Style", options }] }),
    calls("question", { questions: [{ question: "Which plan?", header: "Plan", options }] }),
    says("Noted."),
  );
  issue.comment("/agent format this");
  await settle();
  expect(issue.replies()[1]).toContain("Which indentation?");
  issue.comment("/agent spaces, four of them");
  await settle();
  expect(model.requests[1].text).toContain("maintainer replied: spaces, four of them");
  issue.comment("/agent plan B");
  await settle();
  expect(model.requests[2].text).toContain("maintainer replied: plan B");
  expect(model.requests).toHaveLength(3);
  expect(issue.replies()).toHaveLength(3);
});

scenario("a task on the pull request does not answer a question on its issue", policy({}), async (scene) => {
  const { repo, issue, model, settle } = scene;
  const options = ["Tabs", "Spaces"].map((label) => ({ label, description: `Use ${label}` }));
  const asks = calls("question", { questions: [{ question: "Which indentation?", header: "Style", options }] });
  model.script(writes("a.txt", "a\n"), reports("Add a file"), asks);
  issue.comment("/agent fix this");
  await settle();
  issue.comment("/agent format it");
  await settle();
  repo.pullRequests()[0].comment("/agent add a test");
  await settle();
  expect(model.requests).toHaveLength(3);
  expect(issue.replies().at(-1)).toContain("I have a question");
});

const limits = { permission: { bash: { "rm *": "deny" } }, budget: { steps: 2 } };

scenario(
  "the operator's limits hold against the repository",
  { ...policy({ budget: { steps: 9 }, permission: { bash: "allow", budget: "allow" } }), config: { limits } },
  async (scene) => {
    scene.model.script(runs("env rm -r .github"), runs("true"));
    scene.issue.comment("/agent fix this");
    await scene.settle();
    expect(scene.issue.replies()).toEqual([expect.stringMatching(/Out of budget.*2 steps[\s\S]*Denied/)]);
    expect(scene.issue.replies()[0].split("Denied")[1]).toContain(throughAction ? "The input config" : "operator.yml");
  },
);
