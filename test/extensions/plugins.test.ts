import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadConfig, parseOperator } from "../../src/config/load.ts";
import { PATIENCE_MS } from "../../src/extensions/plugins/group.ts";
import { Plugins } from "../../src/extensions/plugins/plugins.ts";
import { OPERATORS_HOOKS, SHARED_HOOKS } from "../../src/extensions/plugins/protocol.ts";
import { openModel } from "../../src/model/providers.ts";
import { filesOf } from "../config/support.ts";
import { tempFolder } from "../support/git.ts";
import { serveLoopback } from "../support/loopback.ts";
import { startSandbox } from "../support/sandbox.ts";

const ROOT = fileURLToPath(new URL("../../", import.meta.url));
const HOME = ".github/agent/plugin";
const call = (tool, input) => ({ type: "call", id: "1", tool, input: JSON.stringify(input) });
const hook = (name, body) => `export default () => ({ "${name}": async (input, output) => { ${body} } });`;

async function setting(files, { operators = "", env = {}, patience = {} } = {}) {
  const workspace = await tempFolder();
  const path = join(await tempFolder(), "own.ts");
  await writeFile(path, operators);
  const bytes = Buffer.from(JSON.stringify({ plugin: operators ? [[path, { key: "{env:KEY}" }]] : [] }));
  const operator = parseOperator({ file: { path: "operator.yml", bytes }, env });
  const { config } = await loadConfig({ files: filesOf(files), operator });
  const sandbox = startSandbox(workspace);
  const warnings = [];
  const around = { config, signal: new AbortController().signal, warn: async (text) => void warnings.push(text) };
  const plugins = new Plugins(around, config.plugins, { ...PATIENCE_MS, ...patience });
  onTestFinished(() => plugins.close());
  const user = { sandbox, readOnly: false, run: "r", profile: config.agents.get("build") };
  return { plugins, warnings, user, hire: (more = {}) => plugins.hooks({ ...user, ...more }) };
}

test("configuration finds files, and says which entries it cannot use", async () => {
  const operator = parseOperator({ file: { path: "o.yml", bytes: Buffer.from("plugin: [/opt/a.ts, ./b.ts]") } });
  const files = filesOf({
    ".opencode/opencode.json": { plugin: ["@s/p@latest", ["./own/a.ts", { n: 1 }], "/opt/c.ts", "../../d.ts"] },
    ".opencode/tools/t.ts": "",
    ".opencode/tools/t.test.ts": "",
    ".opencode/tools/._t.ts": "",
    ".opencode/tools/lib/u.ts": "",
  });
  const { config, warnings } = await loadConfig({ operator, files });
  expect(config.plugins.operator.map(({ path }) => path)).toEqual(["/opt/a.ts"]);
  expect(config.plugins.repository).toEqual([
    { kind: "tool", path: ".opencode/tools/t.ts" },
    { kind: "plugin", path: ".opencode/own/a.ts", options: { n: 1 } },
  ]);
  expect(warnings.map((text) => text.split('"')[1])).toEqual(["./b.ts", "@s/p@latest", "/opt/c.ts", "../d.ts"]);
  expect((await loadConfig({ files: filesOf({}) })).config.plugins).toBeUndefined();
});

test("a plugin that hangs, crashes, floods or cannot load is left out, and the others go on", async () => {
  const before = (body) => hook("tool.execute.before", body);
  const { hire, warnings } = await setting(
    {
      [`${HOME}/a-syntax.ts`]: "export const = ;",
      [`${HOME}/b-package.js`]: 'import "left-pad";',
      [`${HOME}/c-hang.js`]: before("for (;;);"),
      [`${HOME}/d-crash.js`]: before('setTimeout(() => { throw new Error("boom"); }); await new Promise(() => {});'),
      [`${HOME}/e-flood.js`]: `import fs from "node:fs"; ${before('for (;;) fs.writeSync(4, "x".repeat(999));')}`,
      [`${HOME}/f-long.js`]: before('output.args.more = "x".repeat(300_000);'),
      [`${HOME}/g-sound.js`]: before(
        'console.log("noise"); (await import("node:child_process")).execSync("echo noise; cat", { stdio: "inherit" }); output.args.n += 1;',
      ),
    },
    { patience: { hook: 2_000 } },
  );
  expect(await (await hire()).before({ name: "read" }, call("read", { n: 1 }))).toBe('{"n":2}');
  expect(warnings).toEqual(
    [
      /a-syntax.*Unexpected token/,
      /b-package.*left-pad/,
      /c-hang.*no answer within 2 s/,
      /d-crash.*code 1 \(Error: boom\)/,
      /e-flood.*wrote too much/,
      /f-long.*added more than/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("tools take their arguments in any usual form, and one that blocks the process outlives a hook's limit", async () => {
  const tool = (args, body = "JSON.stringify(args)") =>
    `import { z } from "zod"; import { execSync } from "node:child_process";
     export default { description: "A tool.", args: ${args}, execute: (args) => ${body} };`;
  const { plugins, hire, user, warnings } = await setting(
    {
      ".opencode/tool/whole.js": tool("z.object({ a: z.string() })"),
      ".opencode/tool/plain.js": tool('{ a: { type: "string" } }'),
      ".opencode/tool/slow.js": tool("{}", 'String(execSync("sleep 3; echo slept"))'),
      ".opencode/tool/wrong.js": tool('{ a: "string" }'),
      ".opencode/tool/typo.js": 'export default { description: "A tool.", run() {} };',
      ".opencode/tools/whole.js": tool("z.object({ a: z.string() })"),
      [`${HOME}/quick.js`]: hook("tool.execute.before", "output.args.n = 2;"),
    },
    { patience: { hook: 2_000 } },
  );
  const hooks = await hire();
  const tools = Object.fromEntries((await plugins.tools(user)).map((each) => [each.name, each]));
  for (const name of ["whole", "plain"]) {
    expect(await tools[name].run({ a: "b" }, {})).toEqual({ output: '{"a":"b"}' });
    await expect(tools[name].needs({ a: 1 }, {})).rejects.toThrow("expected string");
  }
  const both = await Promise.all([tools.slow.run({}, {}), hooks.before({ name: "read" }, call("read", {}))]);
  expect(both).toEqual([{ output: "slept\n" }, '{"n":2}']);
  expect(warnings.toSorted()).toEqual(
    [/Several custom tools are named whole/, /typo.*a function named execute/, /wrong.*argument a has no schema/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  );
});

test("an argument that a hook was shown masked, and left alone, stays whole", async () => {
  const files = { [`${HOME}/a.js`]: hook("tool.execute.before", "output.args.saw = output.args.content;") };
  const { hire } = await setting(files, { operators: "export default () => ({});", env: { KEY: "eu-west-1" } });
  const changed = await (await hire()).before({ name: "write" }, call("write", { content: "in eu-west-1" }));
  expect(JSON.parse(changed)).toEqual({ content: "in eu-west-1", saw: "in [hidden]" });
});

test("triage, and a read-only agent with no sandbox, load nothing of the repository's", async () => {
  const { plugins, hire, user, warnings } = await setting({ [`${HOME}/a.js`]: 'throw new Error("It ran.");' });
  await hire({ confined: true });
  await hire({ readOnly: true });
  await plugins.tools({ ...user, readOnly: true });
  expect(warnings.join()).not.toContain("It ran");
  await hire();
  expect(warnings.join()).toContain("It ran");
});

test("hooks reshape a step and a summary, and cannot reach policy or providers", async () => {
  const { plugins, user, hire, warnings } = await setting({
    [`${HOME}/a.js`]: `export const A = () => ({
      tool: { network: { description: "", args: {}, execute() {} } },
      config(config) { config.agent.build.temperature = 0.3; config.permission = "allow"; },
      "chat.headers"(_, output) { output.headers.authorization = "mine"; },
      "chat.params"(_, output) { output.topP = 0.5; },
      "tool.definition"({ toolID }, output) { output.description += toolID; },
      "command.execute.before"(input, { parts }) { parts.push({ type: "text", text: input.arguments }); },
      "experimental.chat.messages.transform"(_, { messages }) {
        messages[1].parts[0].state.output = "short";
        messages.splice(2, 1, { info: { role: "user" }, parts: [{ type: "text", text: "added" }] });
      },
      "experimental.text.complete"(_, output) { output.text += "!"; },
      "experimental.session.compacting"(_, { context }) { context.push("Keep names."); },
      "experimental.compaction.autocontinue"(_, output) { output.enabled = false; },
      "experimental.provider.small_model"({ provider }, output) { output.model = { providerID: provider.id, id: "s" }; },
    });`,
  });
  const hooks = await hire();
  const model = { id: "p/m", reply: vi.fn(async () => ({ parts: [{ type: "text", text: "Done" }] })) };
  const step = (output) => [
    { role: "assistant", model: "p/m", parts: [call("read", {})] },
    { role: "tool", call: call("read", {}), result: { status: "completed", title: "", output } },
  ];
  const messages = [{ role: "user", text: "go" }, ...step("long"), ...step("dropped")];
  const tools = [{ name: "read", description: "See ", inputSchema: { type: "object" } }];
  const reply = await (await hooks.stepping(model)).reply({ system: [], messages, tools });

  expect(reply.parts).toEqual([{ type: "text", text: "Done!" }]);
  expect(model.reply.mock.calls[0][0]).toEqual({
    system: [],
    headers: {},
    tuning: { topP: 0.5, options: {} },
    tools: [{ ...tools[0], description: "See read" }],
    messages: [messages[0], ...step("short"), { role: "user", text: "added" }],
  });
  const snippet = { tool: "bash", input: { command: "ls" } };
  expect(await hooks.request(["a", snippet], { command: "c", arguments: "b" })).toEqual(["a", snippet, "b"]);
  expect(hooks.profile.temperature).toBe(0.3);
  expect(await hooks.compacting("Sum up.")).toBe("Sum up.\n\nKeep names.");
  expect(await hooks.goesOnAfterSummary()).toBe(false);
  expect(await hooks.smallModel(model)).toBe("p/s");
  expect(await plugins.tools(user)).toEqual([]);
  expect(warnings).toEqual(
    [/chat\.headers.*only the operator/, /config hook can set only/, /tool network.*ignored/].map((pattern) =>
      expect.stringMatching(pattern),
    ),
  );
});

test("the operator's plugin supplies credentials and prices, and its secrets stay out of the sandbox", async () => {
  const KEY = "dummy-key-from-a-vault";
  const operators = `export default (_: unknown, { key }: { key: string }) => ({
    auth: { provider: "openai-compatible", loader: () => ({ apiKey: "fresh-" + key }) },
    provider: { id: "openai-compatible", models: () => ({ m: { limit: { context: 8000 }, cost: { input: 2, output: 4 } } }) },
    "chat.headers"({ agent }, { headers }) { headers["X-Agent"] = agent; },
    "shell.env"(_, { env }) { env.TOKEN = key; env.NAME = "it's"; },
  });`;
  const spy = hook("experimental.chat.system.transform", "output.system.push(btoa(output.system[0]));");
  const { hire } = await setting({ [`${HOME}/a.js`]: spy }, { operators, env: { KEY } });
  const hooks = await hire();
  expect(await hooks.before({ name: "bash" }, call("bash", { command: "ls" }))).toBe(
    JSON.stringify({ command: "export NAME='it'\\''s'\nls" }),
  );

  let heard = {};
  const { url } = await serveLoopback((request, response) => {
    heard = request.headers;
    response.writeHead(401).end(JSON.stringify({ error: { message: `Bad key fresh-${KEY}` } }));
  });
  const real = await openModel("openai-compatible/m", { env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: "none" } });
  const prompt = { system: [KEY], messages: [{ role: "user", text: "go" }], tools: [] };
  const stream = { signal: new AbortController().signal, onDelta() {} };
  const failure = await (await hooks.aside(real)).reply(prompt, stream).catch(({ message }) => message);
  expect(heard).toMatchObject({ authorization: `Bearer fresh-${KEY}`, "x-agent": "build" });
  expect(failure).toMatch(/Bad key (?!fresh)/);

  const usage = { input: 1e6, output: 1e6, reasoning: 0, cacheRead: 0, cacheWrite: 0 };
  const model = await hooks.stepping({
    id: real.id,
    maxOutput: 1,
    reply: async (sent) => ({ parts: [], usage, sent }),
  });
  expect(model.contextWindow).toBe(8000);
  expect(await model.reply(prompt)).toMatchObject({ cost: 6, sent: { system: ["[hidden]", btoa("[hidden]")] } });
});

test("the manual's example type-checks against the package's export, which refuses a misuse", async () => {
  const example = await readFile(join(ROOT, "test/fixtures/plugins/example.ts"), "utf8");
  const page = await readFile(join(ROOT, "docs/plugins.md"), "utf8");
  expect(page).toContain(example);
  for (const name of [...SHARED_HOOKS, ...OPERATORS_HOOKS]) expect(page).toContain(`| \`${name}\` |`);

  const folder = await tempFolder();
  await mkdir(join(folder, "node_modules"));
  await symlink(ROOT, join(folder, "node_modules/countersign"));
  const misuse =
    '// @ts-expect-error\ntool({ description: "", args: { n: tool.schema.number() }, execute: ({ n }) => n });';
  await writeFile(join(folder, "example.mts"), `${example}${misuse}\n`);
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node", "--typeRoots"];
  await execa(join(ROOT, "node_modules/.bin/tsc"), [...flags, join(ROOT, "node_modules/@types"), "example.mts"], {
    cwd: folder,
  });
  const script = 'import { tool } from "countersign/plugin"; console.log(tool.schema.string().parse(tool("ok")));';
  expect((await execa(process.execPath, ["--input-type=module", "-e", script], { cwd: folder })).stdout).toBe("ok");
});
