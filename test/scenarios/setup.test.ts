import { expect, test } from "vitest";
import { stringify } from "yaml";
import { calls, reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { askIds, policy } from "../support/asks.ts";
import { ENGINES, engineSettings } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { play, scenario } from "../support/scenario.ts";

const FILE = ".github/agent.yml";
const files = {
  "check.sh": 'test "$(cat ~/installed)" = "$MODE" && echo all good\n',
  "install.sh": "echo fast > ~/installed\n",
};
const working = { variables: { MODE: "fast" }, setup: ["echo fast > ~/installed"], verify: ["sh check.sh"] };
const recipe = (config) => writes(FILE, stringify(config));
const done = reports("Describe how the project is tested", "It installs, and then runs check.sh.");

scenario("/agent setup opens a pull request with a recipe that was proved afresh", { files }, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(
    runs("sh install.sh"),
    recipe({ ...working, setup: [] }),
    calls("try_environment", {}),
    recipe(working),
    done,
  );
  issue.comment("/agent setup");
  await settle();

  // What the model had installed by hand is not in the trial's sandbox.
  expect(model.requests[3].lastMessage).toMatch(/No such file[\s\S]*does not work yet/);
  const [pull] = repo.pullRequests();
  expect([pull.file(FILE), pull.draft]).toEqual([stringify(working), false]);
  expect(pull.body).toMatch(/Verified[\s\S]*sh check\.sh/);
  expect(pull.body).not.toMatch(/Closes/);
  expect(repo.checkRuns().map(({ conclusion }) => conclusion)).toEqual(["success"]);
  expect(askIds(issue.replies())).toEqual([]);
});

scenario("a recipe that fails is sent back, and is never called verified", { files }, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(recipe({ ...working, setup: ["echo slow > ~/installed"] }), done, done);
  issue.comment("/agent setup: we use check.sh");
  await settle();

  expect(JSON.stringify(model.requests[0].messages)).toContain("we use check.sh");
  expect(JSON.stringify(model.requests[2].messages.slice(-2))).toMatch(/failed-check[^>]*sh check\.sh/);
  expect(repo.pullRequests().map(({ draft }) => draft)).toEqual([true]);
  expect(repo.checkRuns().map(({ conclusion }) => conclusion)).toEqual(["failure"]);
});

const guarded = { files: { ...files, [FILE]: "permission: { bash: { 'rm *': deny } }\n" } };
const rules = { permission: { bash: { "rm *": "deny" } } };

for (const [what, steps, words] of [
  ["loosens a rule", [recipe({ ...working, permission: "allow" })], "may change only these keys"],
  ["changes the tests", [recipe({ ...rules, ...working }), runs("echo true > check.sh")], "changes only"],
  ["has a wrong key", [recipe({ ...rules, verify: ["true"], service: {} })], 'Did you mean \\"services\\"'],
  ["has no check", [recipe({ ...rules, setup: ["true"] })], "It has no check"],
  ["names an outside image", [recipe({ ...rules, ...working, image: "images.example.com/a" })], "need an approval"],
]) {
  scenario(`a recipe that ${what} is not pushed`, guarded, async ({ repo, issue, model, settle }) => {
    model.script(...steps, done, done);
    issue.comment("/agent setup");
    await settle();
    expect(JSON.stringify(model.requests.at(-1).messages.slice(-2))).toContain(words);
    expect(repo.pullRequests()).toEqual([]);
  });
}

describeWith("bubblewrap", ENGINES.find(({ name }) => name === "bwrap").present, "in a sandbox", () => {
  test("the model's recipe reaches no host without an approval", () =>
    play({ ...policy({}), env: engineSettings("bwrap") }, async ({ issue, model, settle }) => {
      const fetch = "git ls-remote http://packages.example.com/a";
      model.script(recipe({ asks: { park_after: 0 }, ...working, setup: [fetch] }), calls("try_environment", {}));
      issue.comment("/agent setup");
      await settle();
      expect(issue.replies().at(-1)).toMatch(/packages\.example\.com[\s\S]*\/agent approve/);
    }));
});

scenario("words after setup make it a task", { files }, async ({ issue, model, settle }) => {
  model.script(says("There is no database."));
  issue.comment("/agent setup the database for me");
  await settle();
  expect(JSON.stringify(model.requests[0])).not.toContain("try_environment");
});
