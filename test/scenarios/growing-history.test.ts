import { expect, onTestFinished, vi } from "vitest";
import { calls, reports, runs, says, writes } from "../../src/demo/model/steps.ts";
import { reference } from "../extensions/mcp-support.ts";
import { policy } from "../support/asks.ts";
import { published } from "../support/delivered.ts";
import { inProcess } from "../support/entrances.ts";
import { scenario } from "../support/scenario.ts";

const claude = (model) => (env, github) => {
  const { origin } = new URL(env.OPENAI_BASE_URL);
  const access = {
    ANTHROPIC_BASE_URL: origin,
    ANTHROPIC_API_KEY: env.OPENAI_API_KEY,
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: origin,
    AWS_BEARER_TOKEN_BEDROCK: env.OPENAI_API_KEY,
  };
  return inProcess({ ...env, ...access, COUNTERSIGN_MODEL: model }, github);
};
const anthropic = claude("anthropic/claude-sonnet-5-5");
const bedrock = claude("bedrock/us.anthropic.claude-sonnet-5-5");

/** Every request begins with the whole of the one before, thinking included. Only cache marks move. */
function expectGrowth(requests) {
  const sent = requests.map(({ body: { system, tools, toolConfig, messages } }) =>
    JSON.parse(JSON.stringify([system, tools ?? toolConfig, ...messages]), (key, value) => {
      if (key === "cache_control") return undefined;
      return Array.isArray(value) ? value.filter((block) => !block?.cachePoint) : value;
    }),
  );
  for (const [index, request] of sent.slice(1).entries()) {
    expect(request.slice(0, sent[index].length)).toEqual(sent[index]);
    expect(JSON.stringify(request).match(/"signature"/g)).toHaveLength(index + 1);
  }
}

const today = () => new Date().toISOString().slice(0, 10);

for (const [name, entrance] of Object.entries({ anthropic, bedrock })) {
  scenario(`${name}: a plan is approved the next day`, { ...policy({}), entrance }, async (scene) => {
    const { repo, issue, model, settle } = scene;
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 86_400_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    model.script(runs("ls"), calls("plan_exit", { plan: "1. Add a.txt" }));
    issue.comment("/agent plan a new file");
    await settle();

    vi.useRealTimers();
    model.script(writes("a.txt", "a\n"), says("Added."), reports("Add a file"));
    issue.comment("/agent approve");
    await settle();
    expect(repo.file("a.txt", "agent/issue-1")).toBe("a\n");
    expectGrowth(model.requests);
    const { system, messages, toolNames } = model.requests[2];
    expect(toolNames).toEqual(expect.arrayContaining(["write", "edit", "report_task"]));
    expect(system).not.toContain(today());
    for (const news of [`Date: ${today()}`, "# Method", "no longer use these tools:\n- plan_exit", "- write\n"]) {
      expect(`${messages.at(-2).text}\n`).toContain(news);
    }
    expect(model.requests.at(-1).text.match(/# Update/g)).toHaveLength(1);
  });
}

scenario(
  "a follow-up meets new instructions, a new tool and its last step",
  { files: { ...policy({}).files, "AGENTS.md": "Indent with tabs." }, entrance: bedrock },
  async ({ repo, issue, model, settle }) => {
    model.script(says("It greets."));
    issue.comment("/agent what does it do?");
    await settle();

    const mcp = { docs: { command: [process.execPath, reference("everything"), "stdio"] } };
    const settings = policy({ mcp, agent: { build: { steps: 2 } }, permission: { webfetch: "deny" } });
    repo.push({ ...settings.files, "AGENTS.md": "Indent with spaces." });
    const echo = { tool: "docs_echo", parameters: { message: "Rain" } };
    model.script(calls("batch", { tool_calls: [echo] }), says("It rains."));
    issue.comment("/agent and the weather?");
    await settle();

    expectGrowth(model.requests);
    const [note, request] = model.requests[1].messages.slice(2).map(({ text }) => text);
    expect(note).toMatch(/no longer holds:.*- The instructions in AGENTS.md.*Indent with spaces/s);
    expect(note).toMatch(/no longer use these tools:\n- webfetch.*through batch:.*"name":"docs_echo"/s);
    expect(request).toContain("and the weather?");
    expect(model.requests[2].text).toMatch(/Echo: Rain.*your last step/s);
    expect(published(repo, ".jsonl")).toContain("It rains.");
    expect(published(repo, "")).not.toMatch(/Indent with|"signature"/);
  },
);

scenario("another model gets a prompt of its own", { ...policy({}), entrance: anthropic }, async (scene) => {
  const { repo, issue, model, settle } = scene;
  for (const id of ["anthropic/claude-sonnet-5-5", "openai-compatible/gpt-6", "anthropic/claude-sonnet-5-5"]) {
    repo.push(policy({ model: id }).files);
    model.script(says("It greets."));
    issue.comment("/agent what does it do?");
    await settle();
    expect(model.requests.at(-1).system).toContain(`Model: ${id}`);
  }
  expect(model.requests.map(({ toolNames }) => toolNames.includes("apply_patch"))).toEqual([false, true, false]);
});
