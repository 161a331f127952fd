import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { calls, fails, hangs, runs, says, thinks, together, withUsage, writes } from "../../src/demo/model/steps.ts";
import { localSetting } from "../support/cli.ts";
import { startEditor } from "./editor.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const link = (folder, name) => ({ type: "resource_link", name, uri: pathToFileURL(join(folder, name)).href });

test("a prompt with enclosures is streamed, and its session goes on in a terminal, a replay and a fork", async () => {
  const setting = await localSetting({
    "my notes.txt": "one\ntwo\n",
    "private.txt": "for nobody",
    ".github/agent.yml": `
      permission: { read: { private.txt: deny } }
      command: { greet: { description: Say hello, template: "Greet $ARGUMENTS." } }`,
  });
  const { folder, data, model, run } = setting;
  const operator = join(data, "operator.yml");
  writeFileSync(
    operator,
    "models: { openai-compatible/big: { context_window: 90000, price: { input: 1, output: 2 } } }",
  );
  const editor = await startEditor({ folder, env: { ...setting.env, COUNTERSIGN_CONFIG: operator } });
  expect(editor.introduction).toMatchObject({ protocolVersion: 1, agentCapabilities: { loadSession: true } });
  const { sessionId, modes } = await editor.open();
  expect(modes.availableModes.map(({ id }) => id)).toEqual(expect.arrayContaining(["build", "plan"]));
  for (const [configId, value] of Object.entries({ model: "openai-compatible/big", effort: "high" }))
    await editor.agent.request("session/set_config_option", { sessionId, configId, value });

  const usage = { input: 1000, output: 500 };
  const todos = [{ content: "Count", status: "in_progress" }];
  const edit = calls("edit", { filePath: "my notes.txt", oldString: "two", newString: "2" });
  model.script(
    withUsage(together(thinks("Digits."), calls("todowrite", { todos }), edit, runs("echo '```![](x)'")), usage),
    withUsage(says("Counted."), usage),
  );
  const response = await editor.prompt(
    sessionId,
    "Fix ",
    link(folder, "my notes.txt"),
    link(folder, "private.txt"),
    { type: "resource", resource: { uri: "untitled:1", text: "unsaved @README.md" } },
    { type: "image", mimeType: "image/png", data: PIXEL },
  );
  expect(response).toMatchObject({ stopReason: "end_turn", usage: { inputTokens: 2000, outputTokens: 1000 } });
  const [first] = model.requests;
  expect(first.body).toMatchObject({ model: "big", reasoning_effort: "high" });
  expect(JSON.stringify(first.body)).toContain(PIXEL);
  expect(first.lastMessage).toMatch(/unsaved @README.md.*two/s);
  expect(first.text).not.toMatch(/for nobody|A project\./);
  expect([editor.text("agent_thought_chunk"), editor.text()]).toEqual(["Digits.", "Counted."]);
  const path = join(folder, "my notes.txt");
  const shown = editor.calls();
  expect(shown).toMatchObject([
    { kind: "read", status: "completed", locations: [{ path }] },
    { kind: "read", status: "failed" },
    { kind: "think" },
    { kind: "edit", content: [{ type: "diff", path, oldText: "one\ntwo\n", newText: "one\n2\n" }, {}] },
    { kind: "execute", content: [{ content: { text: expect.stringMatching(/^````text\n```!\[\]\(x\)/) } }] },
  ]);
  expect(editor.of("plan")).toMatchObject([{ entries: [{ ...todos[0], priority: "medium" }] }]);
  expect(editor.of("usage_update").at(-1)).toMatchObject({ used: 1500, size: 90000, cost: { amount: 0.004 } });
  expect(editor.of("available_commands_update")[0].availableCommands).toContainEqual(
    expect.objectContaining({ name: "greet", description: "Say hello" }),
  );

  model.script(says("From the terminal."), says("Hello."), says("Resumed."));
  expect((await run("--session", sessionId, "And here?")).exitCode).toBe(0);
  await editor.agent.request("session/close", { sessionId });
  await expect(editor.prompt(sessionId, "Hello?")).rejects.toThrow("is not open");
  const list = async (cwd) => (await editor.agent.request("session/list", { cwd })).sessions;
  expect(await list(folder)).toMatchObject([
    { sessionId, cwd: folder, title: expect.stringMatching(/^Fix \[my notes/) },
  ]);
  expect(await list(data)).toEqual([]);

  editor.updates.length = 0;
  await editor.open("session/load", { sessionId });
  expect(editor.text("user_message_chunk")).toMatch(/^Fix .*And here\?$/);
  expect(editor.text()).toBe("Counted.From the terminal.");
  expect(editor.calls()).toEqual(shown);

  const fork = await editor.open("session/fork", { sessionId });
  await editor.prompt(fork.sessionId, "/greet Ada");
  expect(model.requests.at(-1).text).toMatch(/From the terminal.*Greet Ada\./s);
  editor.updates.length = 0;
  await editor.open("session/resume", { sessionId });
  await editor.prompt(sessionId, "Again.");
  expect(editor.text()).toBe("Resumed.");
  expect(model.requests.at(-1).text).not.toContain("Greet Ada");
  await editor.quit();
});

test("asks show what would run, and plans and questions reach the person", async () => {
  const setting = await localSetting({
    ".github/agent.yml": 'permission: { bash: { "tee *": ask }, edit: { "*.cfg": ask } }',
  });
  const { folder, model } = setting;
  const editor = await startEditor(setting);
  const { sessionId } = await editor.open();
  const append = (word) => runs(`echo ${word} | tee -a log.txt`);
  model.script(...["\u202e1", 2, 3, 4, 5].map(append), writes("a.cfg", "x"), says("Done."));
  editor.picks.push("reject", "never offered", "once", "always", "once");
  await editor.prompt(sessionId, "Count.");
  expect(readFileSync(join(folder, "log.txt"), "utf8")).toBe("3\n4\n5\n");
  expect(editor.asked).toHaveLength(5);
  const [{ toolCall, options }] = editor.asked;
  expect(toolCall.toolCallId).toBe(editor.calls()[0].toolCallId);
  expect(toolCall.content[0].content.text).toBe("```text\necho ⟨U+202E⟩1 | tee -a log.txt\n```");
  expect(options.map(({ kind }) => kind)).toEqual(["allow_once", "allow_always", "reject_once"]);
  const created = { type: "diff", path: join(folder, "a.cfg"), oldText: null, newText: "x" };
  expect(editor.asked[4].toolCall.content[0]).toEqual(created);

  const question = calls("question", { questions: [{ question: "Which colour?" }] });
  model.script(question);
  expect((await editor.prompt(sessionId, "Paint.")).stopReason).toBe("end_turn");
  expect(editor.text()).toContain("Which colour?");
  await editor.agent.request("session/set_mode", { sessionId, modeId: "plan" });
  model.script(question, calls("plan_exit", { plan: "Use blue." }), writes("wall.txt", "blue"), says("Painted."));
  await editor.prompt(sessionId, "Plan it first.");
  expect(model.requests.at(-1).text).toContain('"name":"plan_exit"');
  editor.picks.push("once");
  await editor.prompt(sessionId, "Blue");
  expect(model.requests.at(-3).lastMessage).toContain("editor replied: Blue");
  expect(editor.asked[5].toolCall.content[0].content.text).toContain("Use blue.");
  expect(editor.of("current_mode_update").map(({ currentModeId }) => currentModeId)).toEqual(["plan", "build"]);
  expect(readFileSync(join(folder, "wall.txt"), "utf8")).toBe("blue");
  await editor.quit();
});

test("bad requests, failures and cancellations leave the session usable, and quitting ends its run", async () => {
  const setting = await localSetting({ ".github/agent.yml": 'permission: { bash: { "touch *": ask } }' });
  const { folder, data, model } = setting;
  const editor = await startEditor(setting);
  const { sessionId } = await editor.open();
  await expect(editor.open("session/new", { cwd: "here" })).rejects.toThrow("absolute path");
  await expect(editor.open("session/load", { sessionId: "absent" })).rejects.toMatchObject({ code: -32002 });
  await expect(editor.open("session/load", { sessionId: "../sessions" })).rejects.toMatchObject({ code: -32602 });
  await expect(editor.agent.request("session/set_mode", { sessionId, modeId: "explore" })).rejects.toThrow("one of");
  await expect(editor.prompt(sessionId, " ")).rejects.toThrow("empty");
  await expect(editor.prompt(sessionId, { type: "image", mimeType: "image/png", data: "AAAA" })).rejects.toThrow("PNG");
  model.script(fails(400, "No such model."));
  await expect(editor.prompt(sessionId, "Go.")).rejects.toThrow("No such model.");

  model.script(runs("touch late.txt"));
  editor.picks.push(async () => {
    await expect(editor.prompt(sessionId, "And this.")).rejects.toThrow("at work");
    await editor.agent.notify("session/cancel", { sessionId });
    return new Promise(() => {});
  });
  expect((await editor.prompt(sessionId, "Go.")).stopReason).toBe("cancelled");
  expect(editor.calls()).toMatchObject([{ status: "failed" }]);
  expect(existsSync(join(folder, "late.txt"))).toBe(false);

  await new Promise((reached) => {
    model.script(() => {
      reached();
      return hangs();
    });
    editor.prompt(sessionId, "Think.").catch(() => {});
  });
  await editor.quit();
  const lines = readFileSync(join(data, "sessions", sessionId, "journal.jsonl"), "utf8").trim();
  expect(JSON.parse(lines.split("\n").at(-2)).outcome).toEqual({ kind: "cancelled", by: "editor" });
});
