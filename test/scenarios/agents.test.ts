import { expect } from "vitest";
import { calls, reports, runs, says, together, writes } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { published } from "../support/delivered.ts";
import { ENGINES, engineSettings } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { scenario } from "../support/scenario.ts";

const task = (subagent_type, prompt, more = {}) =>
  calls("task", { description: "A part", prompt, subagent_type, ...more });

/** Steps for conversations that run side by side, each known by its first message. */
function sideBySide(scripts) {
  const route = (request) => {
    const opening = request.messages.find(({ role }) => role === "user").text;
    return scripts[Object.keys(scripts).find((name) => opening.includes(name))].shift();
  };
  return Object.values(scripts).flatMap((steps) => steps.map(() => route));
}

const touchAsks = policy({ permission: { bash: { "touch *": "ask" } } });

scenario("a subagent asks while its sibling works; the run parks, resumes and finishes", touchAsks, async (scene) => {
  const { repo, issue, model, settle, until } = scene;
  const afterTheAsk = (step) => () => until(() => askIds(issue.replies()).length > 0).then(() => step);
  model.script(
    ...sideBySide({
      "split this": [together(task("general", "part-one"), task("general", "part-two")), reports("Add both files")],
      "part-one": [runs("touch one.txt"), says("One is there.")],
      "part-two": [afterTheAsk(runs("echo once >> two.txt")), says("Two is there.")],
    }),
  );
  issue.comment("/agent split this");
  await settle();
  expect(issue.replies()[0]).toContain("Waiting for an answer");

  issue.comment("/agent approve");
  await settle();
  expect(repo.paths("agent/issue-1")).toContain("one.txt");
  expect(repo.file("two.txt", "agent/issue-1")).toBe("once\n");
  expect(model.requests.at(-1).text).toMatch(/One is there\.[\s\S]*Two is there\./);
  expect(model.requests.at(-1).text).not.toContain("touch one.txt");
  expect(published(repo, ".jsonl")).toContain("run.parked");
});

scenario("a subagent has no history but its own, and is resumed by its task_id", async ({ issue, model, settle }) => {
  model.script(
    task("general", "remember plum"),
    says("Noted."),
    ({ lastMessage }) => task("general", "which fruit?", { task_id: lastMessage.match(/task_id: (\S+)/)[1] }),
    says("Plum."),
    together(task("general", "go on", { task_id: "task_other" }), task("build", "go")),
    says("It said plum."),
  );
  issue.comment("/agent ask around");
  await settle();
  expect(model.requests[1].text).not.toContain("ask around");
  expect(model.requests[1].toolNames).toEqual(expect.not.arrayContaining(["task"]));
  expect(model.requests[1].toolNames).toEqual(expect.not.arrayContaining(["todowrite"]));
  expect(model.requests[3].text).toContain("remember plum");
  expect(model.requests[5].text).toMatch(/You started no task[\s\S]*There is no subagent "build"/);
});

const nested = {
  subagent_depth: 2,
  agent: {
    build: { permission: { bash: { "rm *": "deny" } } },
    boss: {
      mode: "subagent",
      description: "Delegates",
      prompt: "You delegate.",
      permission: { task: "allow", bash: "allow" },
    },
  },
};

scenario("subagents nest within the limit, and under their parent's verdicts", policy(nested), async (scene) => {
  const { issue, model, settle } = scene;
  model.script(task("boss", "a"), task("boss", "b"), runs("rm -r .github"), says("No."), says("No."), says("Denied."));
  issue.comment("/agent delegate");
  await settle();
  expect(model.requests[1].system).toContain("You delegate.");
  expect(model.requests.slice(0, 3).map(({ toolNames }) => toolNames.includes("task"))).toEqual([true, true, false]);
  expect(model.requests[3].lastMessage).toContain("denied by the rule");
});

scenario(
  "an agent's own step limit ends with a warning, as user content",
  policy({ agent: { general: { steps: 2 } } }),
  async (scene) => {
    const { issue, model, settle } = scene;
    model.script(task("general", "work"), runs("echo 1"), runs("echo 2"), says("It did not finish."));
    issue.comment("/agent delegate");
    await settle();
    expect(model.requests[2].messages.at(-1)).toMatchObject({
      role: "user",
      text: expect.stringContaining("last step"),
    });
    expect(model.requests[2].toolNames).toContain("bash");
    expect(model.requests[3].lastMessage).toContain("did not finish");
  },
);

scenario(
  "subagents spend the run's one budget",
  policy({ budget: { steps: 2 }, permission: { budget: "deny" } }),
  async (scene) => {
    scene.model.script(together(task("general", "a"), task("general", "b")), runs("true"));
    scene.issue.comment("/agent delegate");
    await scene.settle();
    expect(scene.issue.replies()[0]).toMatch(/Out of budget.*2 steps/);
  },
);

for (const [how, proposes] of Object.entries({
  plan_exit: (plan) => calls("plan_exit", { plan }),
  "its answer": says,
})) {
  scenario(`a plan given by ${how} is posted, revised, approved and built`, policy({}), async (scene) => {
    const { repo, issue, model, settle } = scene;
    model.script(writes("early.txt", ""), proposes("1. Add a.txt"), proposes("1. Add b.txt"));
    issue.comment("/agent plan a new file");
    await settle();
    expect(model.requests[1].lastMessage).toContain("read-only agent plan");
    expect(issue.replies()[1]).toContain("1. Add a.txt");
    issue.comment("/agent deny: call it b.txt");
    await settle();
    expect(model.requests[2].text).toContain("call it b.txt");

    model.script(writes("b.txt", ""), reports("Add the second file"));
    issue.comment("/agent approve");
    await settle();
    expect(model.requests[3].toolNames).toContain("write");
    expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "b.txt"]);
  });
}

scenario("a plan that is simply denied ends the run", policy({}), async ({ issue, model, settle }) => {
  model.script(says("1. Rewrite everything"));
  issue.comment("/agent plan a fix");
  await settle();
  issue.comment("/agent deny");
  await settle();
  expect(issue.replies()[0]).toContain("No files changed");
});

function readOnlyScenario(env) {
  const permissive = policy({ permission: { "*": "allow", edit: "allow" } });
  scenario(
    "a read-only agent, and whoever it delegates to, cannot change the workspace",
    { ...permissive, env },
    async (scene) => {
      const { repo, issue, model, settle } = scene;
      const attempts = together(...["touch a", "echo x > b", "git diff --output=c", "cat .github/agent.yml"].map(runs));
      model.script(task("explore", "look"), attempts, says("Looked."), runs("touch own"), reports("Add my own file"));
      issue.comment("/agent look around");
      await settle();
      expect(model.requests[2].lastMessage).toContain("park_after");
      expect(repo.paths("agent/issue-1")).toEqual([".github/agent.yml", "own"]);

      model.script(task("general", "change it"), attempts, says("Tried."), runs("ls"), says("No plan."));
      repo.createIssue({ body: "/agent plan something" });
      await settle();
      expect(model.requests.at(-1).lastMessage).toBe("[Exit code 0]");
    },
  );
}

readOnlyScenario({});
for (const { name, present } of ENGINES)
  describeWith(name, present, `in ${name}`, () => readOnlyScenario(engineSettings(name)));

const small = { small_model: "openai-compatible/small", budget: { steps: 2 }, permission: { budget: "deny" } };

scenario(
  "with a small model, title names the commit and summary describes unfinished work",
  policy(small),
  async (scene) => {
    const { repo, issue, model, settle } = scene;
    model.script(writes("a.txt", ""), reports("Done."), says("Add an empty file"));
    issue.comment("/agent add a file");
    await settle();
    expect(model.requests[2]).toMatchObject({ toolNames: [], body: { model: "small" } });
    expect(repo.pullRequests()[0].title).toBe("Add an empty file");

    model.script(runs("echo one"), runs("echo two"), says("It counted to two."));
    issue.comment("/agent count");
    await settle();
    expect(issue.replies()[1]).toMatch(/Out of budget[\s\S]*It counted to two\./);
  },
);
