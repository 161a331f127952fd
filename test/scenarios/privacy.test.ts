// Each conversation plants a marker, and searches all that the repository's readers can get for it.
import { describe, expect } from "vitest";
import { stringify } from "yaml";
import { calls, reports, runs, says, thinks, together, writes } from "../../src/demo/model/steps.ts";
import { reference } from "../extensions/mcp-support.ts";
import { operator, TOKEN, watch } from "../stream/reader.ts";
import { published } from "../support/delivered.ts";
import { inProcess, workflow } from "../support/entrances.ts";
import { scenario } from "../support/scenario.ts";

const MARKER = "hunter2-hunter2";
const KEY = `ghp_${"a1B2".repeat(9)}`;
const LINK = /agent\.example\.com(\/sessions\/[\w-]+)(\?link=[\w.-]+)/;

const product = {
  env: { COUNTERSIGN_API_TOKEN: TOKEN, COUNTERSIGN_PUBLIC_URL: "https://agent.example.com", DATABASE: MARKER },
  config: { env: ["DATABASE"], mcp: { docs: { command: [process.execPath, reference("everything"), "stdio"] } } },
};
const configured = (settings, files) => ({
  files: {
    ".github/agent.yml": stringify({ mcp: { docs: { enabled: false } }, asks: { park_after: 0 }, ...settings }),
    ...files,
  },
});
/** Makes `.env`, with a content that the repository does not show. */
const withEnv = { ".gitignore": ".env\n", "env.sh": `echo ${[...MARKER].reverse().join("")} | rev > .env\n` };
const done = reports("Add a file", "It has the file.");

/** Has the script's first step wait until a reader follows the link. Gives the way to read every surface. */
function observe({ github, repo, issue, model, entrance, until }, first, ...rest) {
  const since = github.requests.length;
  let [events, live] = [];
  model.script(
    async () => {
      if (entrance.jobs) return first;
      const [, page, link] = await until(() => issue.replies().join().match(LINK));
      events = `${entrance.url}/api${page}/events${link}`;
      live = await watch(events);
      return first;
    },
    ...rest,
  );

  return async () => {
    const shown = {
      git: repo.git("cat-file", "--batch-all-objects", "--batch"),
      // Every version of every comment, description and check run.
      github: JSON.stringify(github.requests.slice(since).map(({ body }) => body)),
    };
    if (entrance.jobs) return { ...shown, later: JSON.stringify(entrance.jobs) };
    const [later, whole] = [await watch(events), await watch(events, operator)];
    const id = /sessions\/([\w-]+)/.exec(events)[1];
    const { position } = await (await fetch(`${entrance.url}/api/sessions/${id}`, { headers: operator })).json();
    await until(() => [live, later, whole].every(({ ids }) => ids.at(-1) === position));
    return Object.defineProperty({ ...shown, live: live.raw, later: later.raw }, "operator", { value: whole.raw });
  };
}

function holding(surfaces, text = MARKER) {
  return Object.keys(surfaces).filter((name) => surfaces[name].includes(text));
}

describe.each([
  ["the App", inProcess],
  ["the Action", workflow],
])("through %s", (_, entrance) => {
  // What restricts a session is the same for both, so the Action has only the cases that try its own surfaces.
  const once = entrance === inProcess ? scenario : () => {};
  const options = (settings, files) => ({ ...product, entrance, ...configured(settings, files) });

  scenario("a session that touches nothing private is published in full, after the gate", options(), async (scene) => {
    const read = observe(scene, together(says("Thinking aloud."), runs(`touch a; echo ${MARKER}`)), done);
    scene.issue.comment("/agent add a file");
    await scene.settle();
    const surfaces = await read();
    expect(holding(surfaces)).toEqual(["git", "github", "later"]);
    expect(holding(surfaces, "Thinking aloud.")).toEqual(["git", "later"]);
  });

  scenario(
    "a file that the gate withholds is nowhere, nor in the run that mends it",
    options({ permission: { edit: { "locked/**": "deny" } } }, { "save.sh": "mkdir locked; echo $1 > locked/a\n" }),
    async (scene) => {
      const { repo, issue, model, settle } = scene;
      const saving = together(
        thinks(MARKER),
        says(MARKER),
        runs(`sh save.sh ${MARKER}; cat locked/a; echo public > a`),
      );
      const read = observe(scene, saving, done, done);
      issue.comment("/agent add a file");
      await settle();
      model.script(runs(`rm -r locked # ${MARKER}`), done);
      issue.comment("/agent leave that out");
      await settle();
      expect(issue.replies()).toEqual([expect.stringContaining("not pushed"), expect.stringContaining("Pushed")]);

      const surfaces = await read();
      expect(holding(surfaces)).toEqual([]);
      expect(surfaces.operator ?? MARKER).toContain(MARKER);
      expect(published(repo, ".md")).toMatch(/This is an outline.*Step 1.*locked\/a.*It has the file\..*\+public/s);
      expect(repo.pullRequests()[0].body).toMatch(/It has the file\..*touched a file that was withheld/s);
    },
  );

  scenario(
    "a password beside a token is nowhere, even where calls stream as they are made",
    { ...options(), private: true },
    async (scene) => {
      const content = `${MARKER}\n${KEY}\n`;
      const read = observe(scene, writes("a", content), runs(`echo '${content}' > b; cat b`), done, done);
      scene.issue.comment("/agent add a file");
      await scene.settle();
      expect(holding(await read())).toEqual([]);
    },
  );

  once(
    "a guarded file is asked for by name, and neither the model nor a failing check repeats it",
    {
      ...options({ setup: "sh env.sh", verify: "test ! -e a || ! cat .env", proof: { repairs: 0 } }, withEnv),
      private: true,
    },
    async (scene) => {
      const { repo, issue, model, settle } = scene;
      const read = observe(scene, calls("read", { filePath: ".env" }));
      issue.comment("/agent add a file");
      await settle();
      expect(issue.replies()[1]).toContain('"filePath": ".env"');
      const todos = [{ content: MARKER, status: "pending" }];
      model.script(together(says(MARKER), calls("todowrite", { todos }), writes("a", "")), done);
      issue.comment("/agent approve");
      await settle();

      expect(model.requests.at(-2).text).toContain(MARKER);
      expect(repo.checkRuns()).toMatchObject([{ conclusion: "failure" }]);
      expect(holding(await read())).toEqual([]);
    },
  );

  once(
    "the operator's variable is nowhere, however it is spelt",
    options({ variables: { DB: "{env:DATABASE}" } }),
    async (scene) => {
      const read = observe(scene, runs("echo $DB | tr a-z A-Z"), says("It is set."));
      scene.issue.comment("/agent is it set?");
      await scene.settle();
      expect(scene.model.requests.at(-1).text).toContain(MARKER.toUpperCase());
      expect(holding(await read(), MARKER.toUpperCase())).toEqual([]);
    },
  );

  once(
    "what the operator's MCP server says is nowhere",
    { ...options({ mcp: {}, permission: { docs_echo: "allow" } }), private: true },
    async (scene) => {
      const read = observe(scene, calls("docs_echo", { message: "Rain" }), says("It answers."));
      scene.issue.comment("/agent try it");
      await scene.settle();
      expect(scene.model.requests.at(-1).text).toContain("Echo: Rain");
      expect(holding(await read(), "Echo: Rain")).toEqual([]);
    },
  );

  scenario("a comment is linked, and once deleted leaves the history and the pages", options(), async (scene) => {
    const { github, repo, issue, model, settle } = scene;
    const read = observe(scene, calls("github_read", { number: issue.number }), says("I have read it."));
    const comments = [issue.comment(`It is ${MARKER}`, { by: "reader" }), issue.comment(`/agent use ${MARKER}`)];
    issue.comment("This one stays.");
    await settle();
    expect(model.requests[0].text).toContain(`It is ${MARKER}`);
    expect(holding(await read())).not.toContain("git");
    for (const { id } of comments) expect(published(repo, ".md")).toContain(`${issue.url}#issuecomment-${id}`);

    // The workflow does not listen for deletions.
    if (scene.entrance.jobs) github.webhooks.hold();
    for (const comment of comments) issue.deleteComment(comment);
    github.webhooks.release(scene.entrance.jobs && (() => []));
    await settle();
    const surfaces = await read();
    const overview = scene.entrance.url && (await fetch(`${scene.entrance.url}/api/overview`, { headers: operator }));
    expect(surfaces.later + surfaces.operator + (await overview?.text())).not.toContain(MARKER);

    model.script(says("It is gone."));
    issue.comment("/agent go on");
    await settle();
    expect(model.requests.at(-1).text).not.toContain(MARKER);
    expect(model.requests.at(-1).text).toContain("This one stays.");
  });

  once("the triage of a stranger's issue commits none of its text", options(), async (scene) => {
    const { repo, model, settle } = scene;
    const issue = repo.createIssue({ title: MARKER, body: MARKER, by: "reader" });
    const report = calls("report_triage", { summary: `About ${MARKER}.`, risk: "low", labels: [] });
    model.script(together(says(MARKER), calls("grep", { pattern: MARKER })), report);
    issue.comment("/agent triage");
    await settle();
    expect(issue.replies()[0]).toContain(MARKER);
    expect(published(repo, ".md")).toContain("Step 2");
    expect(repo.git("cat-file", "--batch-all-objects", "--batch")).not.toContain(MARKER);
  });
});

scenario(
  "a fork is restricted like its original, from wherever it parts",
  { ...product, entrance: inProcess, ...configured() },
  async (scene) => {
    const { repo, issue, model, entrance, settle } = scene;
    const api = async (path, body) => {
      const init = body && { method: "POST", body: JSON.stringify(body) };
      const headers = { ...operator, "content-type": "application/json" };
      return (await fetch(`${entrance.url}/api/sessions${path}`, { headers, ...init })).json();
    };
    model.script(runs(`echo ${MARKER}`), runs(`echo ${KEY}`), says("Done."));
    issue.comment("/agent look");
    await settle();
    const [{ id }] = (await api("")).sessions;
    const { position } = (await api(`/${id}/messages`)).messages.find(({ role }) => role === "tool");
    const fork = await api(`/${id}/fork`, { position });
    model.script(runs(`echo ${MARKER}`), says("Done."));
    await api(`/${fork.id}/prompt`, { text: "again" });
    await settle();
    expect(repo.paths("agent/transcripts")).toHaveLength(4);
    expect(published(repo, "")).not.toContain(MARKER);
  },
);
