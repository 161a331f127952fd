import { expect } from "vitest";
import { calls, reports, says } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { serveLoopback } from "../support/loopback.ts";
import { scenario } from "../support/scenario.ts";

const config = { egress: { private: ["127.0.0.1"] } };

scenario("a fetch is asked about, approved and made", { config, ...policy({}) }, async ({ issue, model, settle }) => {
  const site = await serveLoopback((_, response) => response.setHeader("content-type", "text/html").end("<h1>Hi</h1>"));
  model.script(calls("webfetch", { url: `${site.url}/guide` }));
  issue.comment("/agent fix this");
  await settle();
  expect(issue.replies()[1]).toContain(`${site.url}/guide`);
  expect(site.requests).toEqual([]);

  model.script(says("It says hi."));
  issue.comment("/agent approve");
  await settle();
  expect(site.requests).toHaveLength(1);
  expect(model.requests.at(-1).text).toContain('trust="untrusted">\n# Hi\n</web-page>');
});

scenario("the agent looks up another issue", { config }, async ({ repo, issue, model, settle }) => {
  repo.createIssue({ title: "The farewell is wrong", body: "It says hello." });
  model.script(
    calls("github_search", { query: "farewell" }),
    ({ lastMessage }) => calls("github_read", { number: Number(lastMessage.match(/#(\d+)/)[1]) }),
    says("There is a related issue."),
  );
  issue.comment("/agent is this a duplicate?");
  await settle();
  expect(model.requests.at(-1).lastMessage).toContain("# The farewell is wrong\n\nIt says hello.");
});

scenario("the checklist is shown during a run, and what is left of it afterwards", { config }, async (scene) => {
  const { issue, model, settle, until } = scene;
  const plan = (...statuses) =>
    calls("todowrite", {
      todos: ["Read", "Fix <b>", "Port", "Test"].map((content, index) => ({ content, status: statuses[index] })),
    });
  let shown = "";
  model.script(
    plan("completed", "in_progress", "cancelled", "pending"),
    async () => {
      shown = await until(() => issue.replies().find((reply) => reply.includes("**Checklist**")));
      return plan("completed", "completed", "cancelled", "pending");
    },
    reports("Fix it", "Fixed, but not tested."),
  );
  issue.comment("/agent fix this");
  await settle();
  expect(shown).toContain("- [x] Read\n- [ ] Fix &lt;b&gt; _(in progress)_\n- [ ] ~~Port~~\n- [ ] Test\n");
  expect(issue.replies()).toEqual([expect.stringContaining("**Left undone**\n\n- Test\n\n")]);
});
