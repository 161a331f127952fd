// An outage that does not pass must still end in a receipt.
import { expect, test } from "vitest";
import { reports, writes } from "../../src/demo/model/steps.ts";
import { play } from "../support/scenario.ts";
import { gitmodules, tipOf } from "../support/submodules.ts";
import { scriptOutages } from "./outages.ts";

test.each([
  [
    "the model",
    ({ service, stage }) => service === "model" && stage === "step 1",
    /Failed.*The service is down.*a patch/s,
  ],
  ["pushes", ({ name }) => name.includes("receive-pack"), /The push failed.*503.*\+a\n/s],
  [
    "a submodule's server",
    ({ name }) => name.includes("/lib.git/"),
    /Done.*lacks the submodule "lib"\. Its server does not answer/s,
  ],
])("a lasting outage of %s is named in the receipt", async (_, fails, receipt) => {
  // Each call that fails is an outage of its own, too short to reach another.
  const reach = scriptOutages((call) => (fails(call) ? 0 : undefined));
  await play({ env: { LOG_LEVEL: "fatal" }, owner: `lasting-${receipt.source.length}` }, async (scene) => {
    const { github, repo, issue, model, settle } = scene;
    const lib = github.createRepository({ owner: repo.owner, name: "lib" });
    repo.push({ ".gitmodules": gitmodules({ lib: "../lib.git" }), lib: tipOf(lib) });
    const end = reach(scene);
    model.always(({ messages }) =>
      messages.some(({ role }) => role === "assistant") ? reports("Add it") : writes("a.txt", "a\n"),
    );
    issue.comment("/agent fix this");
    await settle();
    end();
    expect(issue.replies()).toEqual([expect.stringMatching(receipt)]);
  });
});
